package fileformat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"weir/ingest"
	"weir/internal/testutil/must"
)

// listFormats returns every format, keyed by a file name from which Hadoop detects its codec.
func listFormats() map[string]Format {
	formatsByName := map[string]Format{
		"headers":        {Serializer: Serializer{Name: HeaderAndText}},
		"avro-stream.gz": {Serializer: Serializer{Name: AvroEvent}, Codec: Gzip},
	}
	for _, codec := range []string{"null", "deflate", "snappy"} {
		formatsByName["avro-"+codec] = Format{Serializer: Serializer{Name: AvroEvent, AvroCodec: codec}}
	}
	for _, codec := range append(slices.Collect(maps.Keys(codecs)), "") {
		formatsByName["text"+codec.Extension()] = Format{Codec: codec}
		formatsByName["seq-writable-"+string(codec)] = Format{SequenceValueClass: Writable, Codec: codec}
		formatsByName["seq-text-"+string(codec)] = Format{SequenceValueClass: Text, Codec: codec}
	}
	return formatsByName
}

func generateLogLines(n int) (lines []string) {
	r := rand.New(rand.NewPCG(1, uint64(n)))
	for i := range n {
		lines = append(lines, fmt.Sprintf(`10.0.%d.%d - - [03/Nov/2019:04:%02d:%02d +0800] "GET /页/%x HTTP/1.1" 200 %d "-" "Mozilla/5.0 (X11; Linux x86_64) Firefox/%d.0"`,
			r.IntN(9), r.IntN(255), i/60%60, i%60, r.IntN(5000), r.IntN(99999), r.IntN(130)))
	}
	return lines
}

func newBatch(lines []string) *ingest.Batch {
	return &ingest.Batch{Data: []byte(strings.Join(lines, "\n") + "\n"), Headers: map[string]string{"timestamp": "1572725106789"}}
}

// encodeFile returns a file with batches, and its length after the header and after each batch.
func encodeFile(t testing.TB, f Format, batches ...*ingest.Batch) (file []byte, flushOffsets []int) {
	t.Helper()
	var out bytes.Buffer
	w, err := f.NewWriter(&out)
	must.Succeed(t, err)
	flushOffsets = append(flushOffsets, out.Len())
	for _, b := range batches {
		must.Succeed(t, w.Write(b))
		must.Succeed(t, w.Flush())
		flushOffsets = append(flushOffsets, out.Len())
	}
	must.Succeed(t, w.Close())
	return out.Bytes(), flushOffsets
}

func readAllBodies(file []byte, name string) (bodies []string, err error) {
	for body, err := range ReadBodies(bytes.NewReader(file), name) {
		if err != nil {
			return bodies, err
		}
		bodies = append(bodies, string(body))
	}
	return bodies, nil
}

func assertBodies(t *testing.T, file []byte, name string, expected []string) {
	t.Helper()
	if got, err := readAllBodies(file, name); err != nil || !slices.Equal(got, expected) {
		t.Errorf("%s: got %d bodies and the error %v, expected the %d that were written", name, len(got), err, len(expected))
	}
}

// generateEdgeCaseLines returns lines that are empty, long, repetitive or incompressible.
func generateEdgeCaseLines() []string {
	randomBytes := make([]byte, 400_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(randomBytes)
	text := strings.NewReplacer("\n", "", "\r", "").Replace(string(randomBytes))
	return []string{"", "a", text, strings.Repeat("z", 70_000), text[:20_000] + text[:40_000] + text[:9], strings.Repeat("x", 128)}
}

func TestEveryFormatRoundTrips(t *testing.T) {
	lines, edgeCases := generateLogLines(9000), generateEdgeCaseLines()
	for name, f := range listFormats() {
		stored, err := json.Marshal(f)
		must.Succeed(t, err)
		var loaded Format
		must.Succeed(t, json.Unmarshal(stored, &loaded))
		if loaded != f {
			t.Errorf("%s: got %+v, expected %+v", stored, loaded, f)
		}
		file, _ := encodeFile(t, f, newBatch(lines), &ingest.Batch{}, newBatch(edgeCases), newBatch([]string{"x"}))
		assertBodies(t, file, name+".tmp", slices.Concat(lines, edgeCases, []string{"x"}))
		for _, err := range ReadBodies(bytes.NewReader(file), name) {
			must.Succeed(t, err)
			break
		}
		file, _ = encodeFile(t, f)
		assertBodies(t, file, name, nil)
	}
}

func TestCodecsCompress(t *testing.T) {
	b := newBatch(generateLogLines(2000))
	for codec := range codecs {
		if file, _ := encodeFile(t, Format{Codec: codec}, b); len(file) > len(b.Data)/3 {
			t.Errorf("%s: got %d bytes, expected at most a third of %d", codec, len(file), len(b.Data))
		}
	}
}

func TestIOErrorsPropagate(t *testing.T) {
	injectedErr := errors.New("injected I/O error")
	for name, f := range listFormats() {
		file, flushOffsets := encodeFile(t, f, newBatch(generateLogLines(9)), newBatch(generateLogLines(9)))
		var lastErr error
		for _, lastErr = range ReadBodies(io.MultiReader(bytes.NewReader(file[:flushOffsets[1]]), iotest.ErrReader(injectedErr)), name) {
			continue
		}
		if !errors.Is(lastErr, injectedErr) {
			t.Errorf("reading %s: got %v, expected the injected error", name, lastErr)
		}
		w, err := f.NewWriter(&limitedWriter{capacityBytes: flushOffsets[1] - 1, err: injectedErr})
		must.Succeed(t, err)
		err = w.Write(newBatch(generateLogLines(50)))
		if err == nil {
			err = w.Flush()
		}
		if !errors.Is(err, injectedErr) {
			t.Errorf("writing %s: got %v, expected the injected error", name, err)
		}
	}
}

type limitedWriter struct {
	capacityBytes, writeCount int
	err                       error
}

func (w *limitedWriter) Write(p []byte) (int, error) {
	w.writeCount++
	if len(p) > w.capacityBytes {
		return 0, w.err
	}
	w.capacityBytes -= len(p)
	return len(p), nil
}

func TestWriterWritesPlainTextInOneCall(t *testing.T) {
	disk := &limitedWriter{capacityBytes: 1 << 30}
	w, err := Format{}.NewWriter(disk)
	must.Succeed(t, err)
	must.Succeed(t, w.Write(newBatch(generateLogLines(9000))))
	must.Succeed(t, w.Close())
	if disk.writeCount != 1 {
		t.Errorf("got %d writes, expected 1", disk.writeCount)
	}
}

func TestSerializersMatchFlumeOutput(t *testing.T) {
	lines := &ingest.Batch{Data: []byte("a\r\n\nb"), Headers: map[string]string{"timestamp": "1", "host": "h"}}
	events := &ingest.Batch{Headers: map[string]string{"host": "h"}, Events: []ingest.Event{
		{Body: []byte("c"), Headers: []ingest.Header{{Key: "host", Value: "own"}, {Key: "file", Value: "f"}}}, {Body: []byte("d")},
	}}
	for expected, p := range map[string]ingest.Properties{
		"a\n\nb\nc\nd\n": nil,
		"abcd":           {"sink.serializer": "org.apache.flume.serialization.BodyTextEventSerializer$Builder", "sink.serializer.appendNewline": "FALSE"},
		"{host=h, timestamp=1} a\n{host=h, timestamp=1} \n{host=h, timestamp=1} b\n{file=f, host=own} c\n{host=h} d\n": {"sink.serializer": "header_and_text"},
	} {
		var settings struct {
			Serializer `prefix:"sink."`
		}
		must.Succeed(t, p.Decode(&settings))
		if got, _ := encodeFile(t, Format{Serializer: settings.Serializer}, lines, events); string(got) != expected {
			t.Errorf("%v: got %q, expected %q", p, got, expected)
		}
	}
	if (ingest.Properties{"serializer": "com.example.Mine$Builder"}).Decode(new(Serializer)) == nil {
		t.Error("got no error for a custom Java serializer class")
	}
}

func TestCodecAcceptsHadoopSpellings(t *testing.T) {
	for text, expected := range map[string]Codec{
		"GZIP": Gzip, "gzipcodec": Gzip, "default": Deflate, "DeflateCodec": Deflate, "zstandard": Zstd, "zstd": Zstd, "BZip2": Bzip2,
		"org.apache.hadoop.io.compress.Lz4Codec": LZ4, "com.hadoop.compression.lzo.LzopCodec": Lzop, "lzo": LZO, "xz": "",
	} {
		var got Codec
		if err := got.UnmarshalText([]byte(text)); got != expected || (err != nil) != (expected == "") {
			t.Errorf("%s: got %q and error %v, expected %q", text, got, err, expected)
		}
	}
}

func TestLZORoundTripsRepeatedAndRandomData(t *testing.T) {
	r, decoder := rand.New(rand.NewPCG(5, 6)), codecs[LZO].newDecompressor()
	for range 300 {
		raw := []byte{0}
		for range r.IntN(60) {
			matchOffset, n := r.IntN(len(raw)), 1+r.IntN(1<<r.IntN(14))
			for i, isRandom := 0, r.IntN(2) == 0; i < n; i++ {
				raw = append(raw, raw[matchOffset+i])
				if isRandom {
					raw[len(raw)-1] = byte(r.Uint32())
				}
			}
		}
		var compressedData bytes.Buffer
		must.Succeed(t, compressBytes(codecs[LZO].compressors, &compressedData, raw))
		must.Succeed(t, decoder.Reset(&compressedData))
		if got, err := io.ReadAll(decoder); err != nil || !bytes.Equal(got, raw) {
			t.Fatalf("got %d bytes and error %v, expected the %d original bytes", len(got), err, len(raw))
		}
	}
}

func BenchmarkFormats(b *testing.B) {
	formatsByName, batch := listFormats(), newBatch(generateLogLines(25_000))
	for _, name := range slices.Sorted(maps.Keys(formatsByName)) {
		b.Run("write/"+name, func(b *testing.B) {
			b.SetBytes(int64(len(batch.Data)))
			b.ReportAllocs()
			for b.Loop() {
				w, err := formatsByName[name].NewWriter(io.Discard)
				must.Succeed(b, err)
				must.Succeed(b, w.Write(batch))
				must.Succeed(b, w.Close())
			}
		})
		b.Run("read/"+name, func(b *testing.B) {
			file, _ := encodeFile(b, formatsByName[name], batch)
			b.SetBytes(int64(len(batch.Data)))
			b.ReportAllocs()
			for b.Loop() {
				for _, err := range ReadBodies(bytes.NewReader(file), name) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
