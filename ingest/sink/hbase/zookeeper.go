package hbase

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/proto"
)

const (
	defaultPort    = "2181"
	sessionTimeout = 10 * time.Second
)

// zookeeper is the ensemble and parent znode that hold the location of hbase:meta.
type zookeeper struct {
	hosts  []string
	parent string
}

var errNoQuorum = errors.New("no ZooKeeper quorum is configured: set it, or put hbase-site.xml in the --conf directory, $HBASE_CONF_DIR or $HBASE_HOME/conf")

// resolveEnsemble combines c with hbase-site.xml, and gives c precedence.
func (c *Config) resolveEnsemble(confDir string) (z zookeeper, err error) {
	file, site, err := readSiteConfig(confDir)
	switch {
	case err != nil:
		return z, fmt.Errorf("cannot read %s: %w", file, err)
	case file == "" && len(c.Quorum) == 0:
		return z, errNoQuorum
	case strings.EqualFold(site["hbase.security.authentication"], "kerberos"):
		return z, fmt.Errorf("%s requires Kerberos: %s", file, noKerberosMessage)
	case strings.EqualFold(site["hbase.client.netty.tls.enabled"], "true"):
		return z, fmt.Errorf("%s requires TLS, which weir does not support for HBase; send the events by Avro to a Flume agent that has this sink", file)
	}
	hosts := c.Quorum
	if len(hosts) == 0 {
		hosts = strings.Fields(strings.ReplaceAll(cmp.Or(site["hbase.zookeeper.quorum"], "127.0.0.1"), ",", " "))
	}
	z.parent = cmp.Or(c.ZnodeParent, site["zookeeper.znode.parent"], "/hbase")
	z.hosts, err = addDefaultPorts(hosts, cmp.Or(site["hbase.zookeeper.property.clientPort"], defaultPort))
	if err != nil {
		return z, fmt.Errorf("%s: %w; set zookeeperQuorum", file, err)
	}
	return z, nil
}

// readSiteConfig returns the path and properties of the first hbase-site.xml found. file is ""
// if there is none.
func readSiteConfig(confDir string) (file string, site map[string]string, err error) {
	dirs := []string{confDir, os.Getenv("HBASE_CONF_DIR")}
	if home := os.Getenv("HBASE_HOME"); home != "" {
		dirs = append(dirs, filepath.Join(home, "conf"))
	}
	for _, dir := range dirs {
		if dir == "" {
			continue
		}
		file = filepath.Join(dir, "hbase-site.xml")
		text, err := os.ReadFile(file)
		if errors.Is(err, os.ErrNotExist) {
			continue
		} else if err != nil {
			return file, nil, err
		}
		var parsed struct {
			Properties []struct {
				Name  string `xml:"name"`
				Value string `xml:"value"`
			} `xml:"property"`
		}
		err = xml.Unmarshal(text, &parsed)
		site = map[string]string{}
		for _, p := range parsed.Properties {
			site[strings.TrimSpace(p.Name)] = strings.TrimSpace(p.Value)
		}
		return file, site, err
	}
	return "", nil, nil
}

// addDefaultPorts returns HOST:PORT for each of hosts. A host without a port gets the last
// port given in hosts, or else fallbackPort.
func addDefaultPorts(hosts []string, fallbackPort string) (addresses []string, err error) {
	for _, host := range hosts {
		if _, port, err := net.SplitHostPort(host); err == nil {
			fallbackPort = port
		}
	}
	for _, entry := range hosts {
		host, port, err := net.SplitHostPort(entry)
		if err != nil {
			host, port = strings.Trim(entry, "[]"), fallbackPort
		}
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" || strings.ContainsAny(host, "/$") {
			return nil, fmt.Errorf("%q is not HOST or HOST:PORT", entry)
		}
		addresses = append(addresses, net.JoinHostPort(host, port))
	}
	return addresses, nil
}

// lookUpMetaServer returns the address of the server of hbase:meta. gohbase's own lookup takes
// no context, and exits the process on an empty znode.
func (z zookeeper) lookUpMetaServer(ctx context.Context) (string, error) {
	node := path.Join(z.parent, "meta-region-server")
	var data []byte
	done := make(chan error, 1)
	go func() {
		conn, _, err := zk.Connect(z.filterResolvableHosts(ctx), sessionTimeout, zk.WithLogger(log.New(io.Discard, "", 0)))
		if err == nil {
			defer conn.Close()
			defer context.AfterFunc(ctx, conn.Close)()
			data, _, err = conn.Get(node)
		}
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if errors.Is(err, zk.ErrNoNode) {
		return "", fmt.Errorf("ZooKeeper has no %s; start HBase, or correct znodeParent", node)
	} else if err != nil {
		return "", fmt.Errorf("cannot query ZooKeeper at %s: %w", strings.Join(z.hosts, ","), err)
	}
	// A magic byte and the writer's length-prefixed name precede the message.
	var meta pb.MetaRegionServer
	if len(data) > 5 {
		data = data[min(5+uint64(binary.BigEndian.Uint32(data[1:])), uint64(len(data))):]
	}
	message, hasMagic := bytes.CutPrefix(data, []byte("PBUF"))
	err = proto.Unmarshal(message, &meta)
	if !hasMagic || err != nil {
		return "", fmt.Errorf("%s in ZooKeeper names no server", node)
	}
	return net.JoinHostPort(meta.GetServer().GetHostName(), fmt.Sprint(meta.GetServer().GetPort())), nil
}

// filterResolvableHosts omits the hosts that do not resolve, unless none resolves. The
// ZooKeeper client tries no host if any one is unresolvable.
func (z zookeeper) filterResolvableHosts(ctx context.Context) (resolvable []string) {
	for _, address := range z.hosts {
		host, _, _ := net.SplitHostPort(address)
		if _, err := net.DefaultResolver.LookupHost(ctx, host); err == nil {
			resolvable = append(resolvable, address)
		}
	}
	if resolvable == nil {
		return z.hosts
	}
	return resolvable
}
