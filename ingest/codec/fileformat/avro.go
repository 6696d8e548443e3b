package fileformat

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"weir/ingest"
	"weir/ingest/codec/avroevent"
)

const avroMagic = "Obj\x01"

var getEventSchema = sync.OnceValue(func() *avro.Schema {
	return avro.MustParse(`{"type":"record","name":"Event","fields":[` +
		`{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}`)
})

type avroWriter struct {
	file    *ocf.Writer
	headers HeaderSorter
	datum   []byte
}

func newAvroWriter(dst io.Writer, s Serializer) (*avroWriter, error) {
	var codec ocf.Codec
	switch s.AvroCodec {
	case "deflate":
		codec = pooledDeflate{ocf.DeflateCodec(flate.DefaultCompression)}
	case "snappy":
		codec = ocf.SnappyCodec()
	}
	file, err := ocf.NewWriter(dst, getEventSchema(), ocf.WithCodec(codec), ocf.WithBlockBytes(min(cmp.Or(s.AvroBlockBytes, blockBytes), maxBlockBytes/4)))
	return &avroWriter{file: file}, err
}

func (w *avroWriter) writeBatch(b *ingest.Batch) error {
	w.headers.Reset(b)
	for e := range b.All() {
		w.datum = avroevent.Append(w.datum[:0], w.headers.SortHeaders(&e), e.Body)
		if _, err := w.file.Write(w.datum); err != nil {
			return err
		}
	}
	return nil
}

func (w *avroWriter) flush() error { return w.file.Flush() }

// pooledDeflate reuses compressors instead of allocating one per block.
type pooledDeflate struct{ ocf.Codec }

var deflatePool = sync.Pool{New: func() any { return mustConstruct(flate.NewWriter(nil, flate.DefaultCompression)) }}

func (pooledDeflate) Compress(raw []byte) ([]byte, error) {
	var compressedData bytes.Buffer
	err := compressBytes(&deflatePool, &compressedData, raw)
	return compressedData.Bytes(), err
}

func readAvro(r io.Reader, yield func(Record, error) bool) error {
	file, err := ocf.NewReader(r, ocf.WithMaxBlockBytes(maxBlockBytes), ocf.WithMaxDecompressedBlockBytes(maxBlockBytes))
	if err != nil {
		return err
	}
	defer file.Close()
	if !bytes.Equal(file.Schema().Canonical(), getEventSchema().Canonical()) {
		return errors.New("the schema of the Avro file is not that of Flume's events")
	}
	var e struct {
		Headers map[string]string `avro:"headers"`
		Body    []byte            `avro:"body"`
	}
	for {
		clear(e.Headers)
		if err := file.Decode(&e); err != nil {
			return ignoreEOF(err)
		}
		if !yield(Record{Body: e.Body}, nil) {
			return nil
		}
	}
}
