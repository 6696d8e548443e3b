// Package fileformat writes and reads the files of Flume's sinks: text, Avro
// containers and SequenceFiles, plain or through Hadoop's codecs.
package fileformat

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"sync"

	"weir/ingest"
)

// Format describes a file, and can be stored as JSON. Its zero value is plain text.
type Format struct {
	Serializer Serializer `json:"serializer,omitzero"`
	// SequenceValueClass is the value class of a SequenceFile, Writable or Text, and "" for other
	// formats. A SequenceFile does not use Serializer.
	SequenceValueClass string `json:"sequence,omitempty"`
	Codec              Codec  `json:"codec,omitempty"`
}

// The value classes of a SequenceFile, spelled as in hdfs.writeFormat.
const (
	Writable = "Writable"
	Text     = "Text"
)

// Serializer contains Flume's serializer settings. A sink's settings embed it.
type Serializer struct {
	Name SerializerName `json:"name,omitempty" key:"serializer" default:"TEXT" help:"how events are written: TEXT, HEADER_AND_TEXT or AVRO_EVENT"`
	// AppendNewline is a string instead of a bool so that the zero Serializer appends newlines.
	AppendNewline  string `json:"append_newline,omitempty" key:"serializer.appendNewline" default:"true" oneof:"true false" help:"end each event of TEXT and HEADER_AND_TEXT with a newline"`
	AvroCodec      string `json:"avro_codec,omitempty" key:"serializer.compressionCodec" default:"null" oneof:"null deflate snappy" help:"how AVRO_EVENT compresses its blocks"`
	AvroBlockBytes int    `json:"avro_block,omitempty" key:"serializer.syncIntervalBytes" default:"2048000" min:"32" help:"the approximate size in bytes of a block of AVRO_EVENT, at most 16 MiB"`
}

// SerializerName selects the encoding of events.
type SerializerName string

// The serializers.
const (
	BodyText      SerializerName = "TEXT"
	HeaderAndText SerializerName = "HEADER_AND_TEXT"
	AvroEvent     SerializerName = "AVRO_EVENT"
)

// UnmarshalText parses a case-insensitive alias or the name of Flume's class.
func (n *SerializerName) UnmarshalText(text []byte) error {
	for name, class := range map[SerializerName]string{BodyText: "BodyText", HeaderAndText: "HeaderAndBodyText", AvroEvent: "FlumeEventAvro"} {
		if strings.EqualFold(string(text), string(name)) || string(text) == "org.apache.flume.serialization."+class+"EventSerializer$Builder" {
			*n = name
			return nil
		}
	}
	return fmt.Errorf("%q is none of TEXT, HEADER_AND_TEXT and AVRO_EVENT, and weir runs no Java classes", text)
}

// Writer writes one file. After an error it must be discarded, and needs no Close.
type Writer struct {
	events eventWriter
	stream *compressingWriter
}

// eventWriter encodes events in one file format.
type eventWriter interface {
	writeBatch(b *ingest.Batch) error
	flush() error
}

// Validate returns an error if Codec is unknown.
func (f Format) Validate() error {
	if _, known := codecs[f.Codec]; !known && f.Codec != "" {
		return fmt.Errorf("unknown codec %q", f.Codec)
	}
	return nil
}

// NewWriter starts a file in format f on w. The Writer buffers its own output.
func (f Format) NewWriter(w io.Writer) (*Writer, error) {
	if err := f.Validate(); err != nil {
		return nil, err
	}
	if f.SequenceValueClass != "" {
		events, err := newSequenceWriter(w, f.SequenceValueClass, f.Codec)
		return &Writer{events, &compressingWriter{}}, err
	}
	stream, err := newCompressingWriter(w, f.Codec)
	if err != nil {
		return nil, err
	}
	if f.Serializer.Name == AvroEvent {
		events, err := newAvroWriter(stream, f.Serializer)
		return &Writer{events, stream}, err
	}
	return &Writer{newTextWriter(stream, f.Serializer), stream}, nil
}

// Write appends the events of b, and retains no reference to b.
func (w *Writer) Write(b *ingest.Batch) error { return w.events.writeBatch(b) }

// Flush makes all written events readable. It ends the current compressed stream, as
// Flume does after each batch, and returns the compressor to its pool.
func (w *Writer) Flush() error {
	if err := w.events.flush(); err != nil {
		return err
	}
	return w.stream.finishStream()
}

// Close completes the file. It does not close the underlying writer.
func (w *Writer) Close() error {
	if err := w.Flush(); err != nil {
		return err
	}
	return w.stream.writeTrailer()
}

var bufferPool = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// writeBuffered calls writeContent with a pooled buffer for w, so that an idle file has no
// buffer. It returns the first write error, which writeContent may therefore ignore.
func writeBuffered(w io.Writer, writeContent func(out *bufio.Writer)) error {
	out := bufferPool.Get().(*bufio.Writer)
	out.Reset(w)
	writeContent(out)
	err := out.Flush()
	out.Reset(nil)
	bufferPool.Put(out)
	return err
}
