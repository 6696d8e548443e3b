package hbase

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tsuna/gohbase/region"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/ingest/sink/replay"
	"weir/internal/testutil/must"
)

const regexSerializerProperty = " serializer=org.apache.flume.sink.hbase2.RegexHBase2EventSerializer "

// parseProperties parses space-separated key=value pairs, in which "s." abbreviates
// "serializer.".
func parseProperties(pairs string) ingest.Properties {
	p := ingest.Properties{"table": "t", "columnFamily": "cf"}
	for pair := range strings.FieldsSeq(strings.ReplaceAll(" "+pairs, " s.", " serializer.")) {
		key, value, _ := strings.Cut(pair, "=")
		p[key] = value
	}
	return p
}

func expectOneLineError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got the error %v, expected one line with %q", err, text)
	}
}

func TestSettingsRejectInvalidValues(t *testing.T) {
	for pairs, expected := range map[string]string{
		"kerberosPrincipal=flume":                                      "Kerberos",
		"kerberosKeytab=/k":                                            "Kerberos",
		"table=logs_%Y":                                                "no escapes",
		"columnFamily=a:b":                                             "one family",
		"zookeeperQuorum=a:b":                                          "HOST:PORT",
		"znodeParent=hbase":                                            "slash",
		"serializer=com.example.Mine":                                  "cannot load",
		regexSerializerProperty + "s.regex=(":                          "not a regular expression",
		regexSerializerProperty + "s.regex=(a)(b)":                     "1 names, and the regex has 2 groups",
		regexSerializerProperty + "s.regex=(a)(b) s.colNames=a,a":      "twice",
		regexSerializerProperty + "s.rowKeyIndex=0":                    "must be ROW_KEY",
		regexSerializerProperty + "s.rowKeyIndex=1":                    "must be ROW_KEY",
		regexSerializerProperty + "s.rowKeyIndex=0 s.colNames=ROW_KEY": "apart from its key",
	} {
		expectOneLineError(t, parseProperties(pairs).Decode(&Settings{}), expected)
	}
	var s Settings
	must.Succeed(t, parseProperties("serializer=org.apache.flume.sink.hbase.SimpleAsyncHbaseEventSerializer enableWal=false s.regex=a").Decode(&s))
	if len(s.Warnings()) != 2 {
		t.Errorf("the warnings are %v", s.Warnings())
	}
}

func TestNewRejectsInvalidConfig(t *testing.T) {
	for expected, invalidate := range map[string]func(*Config){
		"NAMESPACE:NAME": func(c *Config) { c.Table = "" },
		"one family":     func(c *Config) { c.Family = "" },
		"not positive":   func(c *Config) { c.Timeout = 0 },
		"has 0 names":    func(c *Config) { c.Regex = new(ingest.NewDefaultConfig[RegexConfig]()) },
	} {
		config := ingest.NewDefaultConfig[Config]()
		config.Table, config.Family, config.Quorum = "t", "cf", []string{startUnresponsiveServer(t)}
		invalidate(&config)
		_, err := New(config, contracttest.NewEnv(t))
		expectOneLineError(t, err, expected)
	}
}

func writeSiteConfig(t *testing.T, dir string, pairs ...string) string {
	text := `<?xml version="1.0"?><?xml-stylesheet type="text/xsl" href="configuration.xsl"?><configuration>`
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		text += "<property><name>" + name + "</name><value> " + value + "\n</value></property>"
	}
	must.Succeed(t, os.MkdirAll(dir, 0o700))
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "hbase-site.xml"), []byte(text+"</configuration>"), 0o600))
	return dir
}

func TestResolveEnsembleMergesSettingsAndSiteConfig(t *testing.T) {
	expectEnsemble := func(pairs, confDir, expected string) {
		t.Helper()
		var s Settings
		must.Succeed(t, parseProperties(pairs).Decode(&s))
		if z, err := s.resolveEnsemble(confDir); err != nil {
			expectOneLineError(t, err, expected)
		} else if got := strings.Join(z.hosts, ",") + z.parent; got != expected {
			t.Errorf("got %s, expected %s", got, expected)
		}
	}
	home := t.TempDir()
	t.Setenv("HBASE_HOME", home)
	t.Setenv("HBASE_CONF_DIR", "")
	_, err := ingest.Open(&Settings{}, parseProperties(""), contracttest.NewEnv(t))
	expectOneLineError(t, err, "zookeeperQuorum: no ZooKeeper quorum is configured: set it")
	expectEnsemble("zookeeperQuorum=a,[::1],c:7", "", "a:7,[::1]:7,c:7/hbase")
	writeSiteConfig(t, home+"/conf", "hbase.zookeeper.quorum=a, b", "zookeeper.znode.parent=/h")
	expectEnsemble("", t.TempDir(), "a:2181,b:2181/h")
	expectEnsemble("zookeeperQuorum=c znodeParent=/own", "", "c:2181/own")
	t.Setenv("HBASE_CONF_DIR", writeSiteConfig(t, t.TempDir(), "hbase.zookeeper.property.clientPort=9"))
	expectEnsemble("", "", "127.0.0.1:9/hbase")
	expectEnsemble("", writeSiteConfig(t, t.TempDir(), "hbase.security.authentication=kerberos"), "requires Kerberos")
	expectEnsemble("", writeSiteConfig(t, t.TempDir(), "hbase.zookeeper.quorum=${hosts}"), "set zookeeperQuorum")
}

// formatCells decodes a row's cells as "KEY COLUMN=VALUE ...".
func formatCells(cells []byte) (text string) {
	for be := binary.BigEndian; len(cells) > 0; cells = cells[4+be.Uint32(cells):] {
		name, value := cells[12:][:be.Uint32(cells[4:])], cells[12+be.Uint32(cells[4:]):4+be.Uint32(cells)]
		key := name[2:][:be.Uint16(name)]
		if text == "" {
			text = string(key)
		}
		text += " " + string(name[2+len(key)+len("\x02cf"):len(name)-9]) + "=" + string(value)
	}
	return text
}

func TestRegexSerializerMapsGroupsToColumns(t *testing.T) {
	idPrefix := replay.NewIDPrefix("abc")
	for _, c := range []struct{ pairs, body, expected string }{
		{"", "a\n\xffb", "ID payload=a\n\xffb"},
		{`s.regex=(\w+)-(.*) s.colNames=a,b`, "x-y\n\xff", "ID a=x b=y\n\xff"},
		{`s.regex=(x)`, "xy", "it does not match serializer.regex"},
		{`s.regex=(x)(y)?() s.colNames=a,b,c s.regexIgnoreCase=true`, "X", "ID a=X c="},
		{`s.regex=(x)?`, "", "no group of serializer.regex gives it a column"},
		{`s.regex=(.)(.*) s.colNames=a,ROW_KEY s.rowKeyIndex=1`, "xkey", "key a=x"},
		{`s.regex=(.)(.*) s.colNames=a,ROW_KEY s.rowKeyIndex=1`, "x", "its row key has 0 bytes, and must have from 1 to 32255"},
		{`s.depositHeaders=true`, "x", "ID h=é payload=x"},
		{`s.depositHeaders=true s.colNames=h`, "x", "ID header.h=é h=x"},
		{`s.depositHeaders=true s.charset=ISO-8859-1 s.regex=é(.) s.colNames=ü`, "\xe9\xe0", "ID h=\xe9 \xfc=\xe0"},
	} {
		var s Settings
		must.Succeed(t, parseProperties(regexSerializerProperty+c.pairs).Decode(&s))
		r, got := rowBuffer{family: "cf"}, ""
		if err := newRegexSerializer(*s.Regex).serializeEvent(&r, &ingest.Batch{Headers: map[string]string{"h": "é"}}, idPrefix, &ingest.Event{Offset: 5, Body: []byte(c.body)}); err != nil {
			got = err.Error()
		}
		got += strings.Replace(formatCells(r.cells), string(idPrefix.AppendID(nil, 5)), "ID", 1)
		if diff := cmp.Diff(c.expected, got); diff != "" {
			t.Errorf("%s: %s", c.pairs, diff)
		}
	}
}

// startUnresponsiveServer returns the address of a listener that never reads or responds.
func startUnresponsiveServer(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	t.Cleanup(func() { l.Close() })
	return l.Addr().String()
}

func TestPutRowsHonorsDeadlineWithUnresponsiveServer(t *testing.T) {
	newShortContext := func() context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		t.Cleanup(cancel)
		return ctx
	}
	testTable := &table{name: "t", zookeeper: zookeeper{[]string{startUnresponsiveServer(t)}, "/hbase"}, pool: newConnectionPool(time.Hour)}
	defer testTable.closeConnections()
	r := rowBuffer{family: "cf"}
	appendCell(&r, true, []byte("key"), "c", make([]byte, 32<<20)) // larger than the socket buffers
	if err := testTable.putRows(newShortContext(), &r); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("ZooKeeper: got %v", err)
	}
	conn, err := testTable.pool.connect(t.Context(), startUnresponsiveServer(t))
	must.Succeed(t, err)
	testTable.regions = []regionLocation{{region.NewInfo(1, nil, []byte("t"), []byte("t,,1"), nil, nil), conn}}
	if err := testTable.putRows(newShortContext(), &r); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the region server: got %v", err)
	}
}

func TestSinkOpensWhileHBaseIsDown(t *testing.T) {
	s, err := ingest.Open(&Settings{}, parseProperties("timeout=100 zookeeperQuorum="+startUnresponsiveServer(t)), contracttest.NewEnv(t))
	must.Succeed(t, err)
	expectOneLineError(t, s.Write(t.Context(), contracttest.NewTextBatch(0, 1)), "cannot query ZooKeeper at 127.0.0.1")
	contracttest.Close(t, s)
}
