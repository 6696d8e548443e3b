//go:build cluster

package fileformat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/ingest"
	"weir/ingest/codec/escape"
	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

// Hadoop has no decoder for LZO, which is an add-on, nor for zstd without its native
// library. It does not look for an Avro file within a compressed one.
func TestHadoopReadsWriterOutput(t *testing.T) {
	dir, lines := t.TempDir(), generateLogLines(7000)
	args, expected := []string{"-text"}, [][]string{}
	addFile := func(name string, file []byte, lines []string) {
		must.Succeed(t, os.WriteFile(filepath.Join(dir, name), file, 0o600))
		args, expected = append(args, "file://"+filepath.Join(dir, name)), append(expected, lines)
	}
	for name, f := range listFormats() {
		if !slices.Contains([]Codec{Zstd, LZO, Lzop}, f.Codec) && name != "avro-stream.gz" {
			file, _ := encodeFile(t, f, newBatch(lines[:6900]), newBatch(lines[6900:]))
			addFile(name, file, lines)
		}
	}
	for _, codec := range []Codec{Deflate, Snappy} {
		addFile("seq-text-records-"+string(codec), encodeRecordCompressedFile(t, codec, lines[:5]), lines[:5])
	}
	got := strings.Split(clustertest.StartHDFS(t).RunDFS(args...), "\n")
	for i, lines := range expected {
		name := filepath.Base(args[i+1])
		for n, line := range lines {
			if len(got) == 0 || !matchesHadoopOutput(name, got[0], line) {
				t.Fatalf("line %d of %s: got %q, expected %q", n, name, got[:min(len(got), 1)], line)
			}
			got = got[1:]
		}
	}
}

func matchesHadoopOutput(name, printed, line string) bool {
	switch {
	case strings.HasPrefix(name, "seq-text"):
		return printed == "1572725106789\t"+line
	case strings.HasPrefix(name, "seq-writable"):
		return printed == fmt.Sprintf("1572725106789\t% x", line)
	case strings.HasPrefix(name, "headers"):
		return printed == "{timestamp=1572725106789} "+line
	case strings.HasPrefix(name, "avro"):
		var e struct {
			Headers map[string]string
			Body    string
		}
		var body []byte
		err := json.Unmarshal([]byte(printed), &e)
		for _, r := range e.Body { // a character for each byte
			body = append(body, byte(r))
		}
		return err == nil && string(body) == line && e.Headers["timestamp"] == "1572725106789"
	}
	return printed == line
}

func runCommand(t *testing.T, input []byte, command string) []byte {
	t.Helper()
	args := strings.Fields(command)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	must.Succeed(t, err)
	return output
}

func TestCodecsInteroperateWithCommandLineTools(t *testing.T) {
	first, second := generateLogLines(9000), generateEdgeCaseLines()
	text := slices.Concat(newBatch(first).Data, newBatch(second).Data)
	for codec, command := range map[Codec]string{Lzop: "lzop -d", Zstd: "zstd -d"} {
		if file, _ := encodeFile(t, Format{Codec: codec}, newBatch(first), newBatch(second)); !bytes.Equal(runCommand(t, file, command), text) {
			t.Errorf("the output of %s differs from the input", command)
		}
	}
	for _, command := range []string{"lzop", "lzop -1 --crc32", "lzop -7 -C", "lzop -F", "zstd -9"} {
		file := append(runCommand(t, newBatch(first).Data, command), runCommand(t, newBatch(second).Data, command)...)
		assertBodies(t, file, command, slices.Concat(first, second))
		file[len(file)-1000]++
		if _, err := readAllBodies(file, ""); err == nil && command != "lzop -F" {
			t.Errorf("got no error for corrupted output of %s", command)
		}
	}
}

func TestFormatsMatchFlumeOutput(t *testing.T) {
	const escapes = "%Y%y%m%n%d%e%j_%H%k%I%l%M%S%p%z_%a%A%b%B/%D/%s_%t_%%_%q_%{host}%{absent}"
	sinks := map[string][]string{
		"text":    {"hdfs.fileType=DataStream"},
		"headers": {"hdfs.fileType=DataStream", "serializer=HEADER_AND_TEXT"},
		"escapes": {"hdfs.timeZone=GMT-3:30", "hdfs.round=true", "hdfs.roundUnit=minute", "hdfs.roundValue=7", "hdfs.filePrefix=" + escapes + "/f"},
		"seqtext": {"hdfs.writeFormat=Text"},
	}
	for _, codec := range []string{"null", "deflate", "snappy"} {
		sinks["avro"+codec] = []string{"hdfs.fileType=DataStream", "serializer=AVRO_EVENT", "serializer.compressionCodec=" + codec}
	}
	for _, codec := range []string{"gzip", "deflate", "bzip2", "snappy"} {
		sinks[codec] = []string{"hdfs.fileType=CompressedStream", "hdfs.codeC=" + codec}
		sinks["seq"+codec] = []string{"hdfs.codeC=" + codec}
	}
	// The last line also makes Hadoop randomize a bzip2 block.
	lines := append(generateLogLines(299), strings.Repeat("longer than a buffer ", 13_000))
	b := newBatch(lines)
	maps.Copy(b.Headers, map[string]string{"host": "web1", "topic": "t", "basename": "a.log", "key": "k"})
	dir := runFlume(t, b, sinks)

	for name := range sinks {
		path := findFirstFile(t, filepath.Join(dir, name))
		file, err := os.ReadFile(path)
		must.Succeed(t, err)
		assertBodies(t, file, path, lines)
		if f, isComparable := listFormats()[name]; isComparable {
			if weirOutput, _ := encodeFile(t, f, b); !bytes.Equal(weirOutput, file) {
				t.Errorf("%s: got %.200q, expected Flume's %.200q", name, weirOutput, file)
			}
		}
	}
	zone, err := escape.LoadZone("GMT-3:30")
	must.Succeed(t, err)
	template, err := escape.Compile(dir+"/escapes/"+escapes, escape.Options{Zone: zone, RoundUnit: time.Minute, RoundValue: 7, Path: true})
	must.Succeed(t, err)
	weirOutput := template.Append(nil, escape.GetEventTime(b, &ingest.Event{}), func(key string) string { return b.Headers[key] })
	if flumeDir := filepath.Dir(findFirstFile(t, dir+"/escapes")); flumeDir != string(weirOutput) {
		t.Errorf("got the expansion %s, expected Flume's %s", weirOutput, flumeDir)
	}
}

// runFlume sends b to Flume's HDFS sinks, each of which writes to a subdirectory of dir with its name.
func runFlume(t *testing.T, b *ingest.Batch, sinks map[string][]string) (dir string) {
	dir = t.TempDir()
	names := strings.Join(slices.Collect(maps.Keys(sinks)), " ")
	keys := []string{
		"sources=r", "channels=" + names, "sinks=" + names, "sources.r.channels=" + names,
		"sources.r.type=exec", "sources.r.command=cat " + dir + "/input", "sources.r.charset=UTF-8",
		"sources.r.interceptors=" + strings.Join(slices.Collect(maps.Keys(b.Headers)), " "),
	}
	for key, value := range b.Headers {
		prefix := "sources.r.interceptors." + key
		keys = append(keys, prefix+".type=static", prefix+".key="+key, prefix+".value="+value)
	}
	for name, sinkSettings := range sinks {
		keys = append(keys, "channels."+name+".type=memory", "channels."+name+".capacity=1000")
		for _, key := range append(sinkSettings, "type=hdfs", "channel="+name, "hdfs.path=file://"+dir+"/"+name,
			"hdfs.useRawLocalFileSystem=true", "hdfs.callTimeout=120000", "hdfs.rollSize=0", "hdfs.rollInterval=0", fmt.Sprint("hdfs.rollCount=", b.Len())) {
			keys = append(keys, "sinks."+name+"."+key)
		}
	}
	// An event beyond hdfs.rollCount makes Flume close the file.
	must.Succeed(t, os.WriteFile(dir+"/input", append(slices.Clip(b.Data), "next\n"...), 0o600))
	must.Succeed(t, os.WriteFile(dir+"/conf", []byte("a."+strings.Join(keys, "\na.")), 0o600))
	flume := clustertest.StartFlume(t, dir+"/conf", "a")
	for name := range sinks {
		flume.WaitForLog(".tmp to file:" + dir + "/" + name + "/")
	}
	flume.Stop()
	return dir
}

func findFirstFile(t *testing.T, dir string) (first string) {
	must.Succeed(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && first == "" && !entry.IsDir() && entry.Name()[0] != '.' {
			first = path
		}
		return err
	}))
	return first
}
