package fileformat

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/anchore/go-lzo"
	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// Codec is one of Hadoop's compression codecs, or "" for none.
type Codec string

// The codecs.
const (
	Gzip    Codec = "gzip"
	Deflate Codec = "deflate"
	Bzip2   Codec = "bzip2"
	Snappy  Codec = "snappy"
	LZ4     Codec = "lz4"
	Zstd    Codec = "zstd"
	LZO     Codec = "lzo"
	Lzop    Codec = "lzop"
)

// A compressor writes one compressed stream between Reset and Close.
type compressor interface {
	io.WriteCloser
	Reset(dst io.Writer)
}

// A decompressor reads any number of concatenated compressed streams.
type decompressor interface {
	io.Reader
	Reset(src io.Reader) error
}

type codecSpec struct {
	// javaClasses are the Java class names. A SequenceFile header contains the first.
	javaClasses     []string
	extension       string
	magics          []string
	compressors     *sync.Pool
	newDecompressor func() decompressor
}

const (
	hadoopPackage    = "org.apache.hadoop.io.compress."
	hadoopLZOPackage = "com.hadoop.compression.lzo."
)

var codecs = map[Codec]codecSpec{
	Gzip: {
		javaClasses: []string{hadoopPackage + "GzipCodec"}, extension: ".gz", magics: []string{"\x1f\x8b\x08"},
		compressors:     newCompressorPool(func() compressor { return gzip.NewWriter(nil) }),
		newDecompressor: func() decompressor { return new(gzip.Reader) },
	},
	Deflate: {
		javaClasses: []string{hadoopPackage + "DefaultCodec", hadoopPackage + "DeflateCodec"}, extension: ".deflate",
		magics:          []string{"\x78\x9c"}, // only the default level, since other zlib headers could be text
		compressors:     newCompressorPool(func() compressor { return zlib.NewWriter(nil) }),
		newDecompressor: func() decompressor { return new(zlibReader) },
	},
	Bzip2: {
		javaClasses: []string{hadoopPackage + "BZip2Codec"}, extension: ".bz2",
		magics:          []string{"BZh1", "BZh2", "BZh3", "BZh4", "BZh5", "BZh6", "BZh7", "BZh8", "BZh9"},
		compressors:     newCompressorPool(func() compressor { return bzip2Writer{mustConstruct(bzip2.NewWriter(nil, nil))} }),
		newDecompressor: func() decompressor { return new(bzip2Reader) },
	},
	Zstd: {
		javaClasses: []string{hadoopPackage + "ZStandardCodec"}, extension: ".zst", magics: []string{"\x28\xb5\x2f\xfd"},
		compressors: newCompressorPool(func() compressor {
			return mustConstruct(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20)))
		}),
		newDecompressor: func() decompressor { // with a concurrency of 1 it starts no goroutine and needs no Close
			return mustConstruct(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxBlockBytes), zstd.WithDecoderMaxMemory(maxBlockBytes)))
		},
	},
	Snappy: {
		javaClasses: []string{hadoopPackage + "SnappyCodec"}, extension: ".snappy",
		compressors:     newCompressorPool(func() compressor { return &blockWriter{compressBlock: compressSnappy, maxChunkBytes: chunkBytes} }),
		newDecompressor: func() decompressor { return &blockReader{decompressChunk: decompressSnappy} },
	},
	LZ4: {
		javaClasses: []string{hadoopPackage + "Lz4Codec"}, extension: ".lz4",
		compressors: newCompressorPool(func() compressor {
			return &blockWriter{compressBlock: new(lz4Compressor).compressChunk, maxChunkBytes: chunkBytes}
		}),
		newDecompressor: func() decompressor { return &blockReader{decompressChunk: lz4.UncompressBlock} },
	},
	LZO: {
		javaClasses: []string{hadoopLZOPackage + "LzoCodec"}, extension: ".lzo_deflate",
		compressors: newCompressorPool(func() compressor {
			return &blockWriter{compressBlock: new(lzoCompressor).compressChunk, maxChunkBytes: lzoChunkBytes}
		}),
		newDecompressor: func() decompressor { return &blockReader{decompressChunk: lzo.Decompress} },
	},
	Lzop: {
		javaClasses: []string{hadoopLZOPackage + "LzopCodec"}, extension: ".lzo", magics: []string{lzopMagic},
		compressors: newCompressorPool(func() compressor {
			return &blockWriter{compressBlock: new(lzoCompressor).compressOrStoreChunk, maxChunkBytes: lzoChunkBytes}
		}),
		newDecompressor: func() decompressor { return new(lzopReader) },
	},
}

func newCompressorPool(newCompressor func() compressor) *sync.Pool {
	return &sync.Pool{New: func() any { return newCompressor() }}
}

// mustConstruct returns value, and panics if err is not nil. It is for constructors that fail
// only on invalid options, which are constants here.
func mustConstruct[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// UnmarshalText implements encoding.TextUnmarshaler with ParseCodec.
func (c *Codec) UnmarshalText(text []byte) (err error) {
	*c, err = ParseCodec(string(text))
	return err
}

// ParseCodec parses a codec name or the name of its Hadoop class, with or without the
// package and the suffix "Codec". It ignores case.
func ParseCodec(text string) (Codec, error) {
	for name, spec := range codecs {
		spellings := []string{string(name)}
		for _, class := range spec.javaClasses {
			simpleName := class[strings.LastIndexByte(class, '.')+1:]
			spellings = append(spellings, class, simpleName, strings.TrimSuffix(simpleName, "Codec"))
		}
		if slices.ContainsFunc(spellings, func(s string) bool { return strings.EqualFold(s, text) }) {
			return name, nil
		}
	}
	return "", fmt.Errorf("%q is none of gzip, deflate, bzip2, snappy, lz4, zstd, lzo and lzop", text)
}

// Extension returns the file extension, with its dot, that Hadoop associates with the codec.
func (c Codec) Extension() string { return codecs[c].extension }

// compressingWriter writes a sequence of compressed streams. It holds a pooled compressor only
// while a stream is open.
type compressingWriter struct {
	dst        io.Writer
	codec      Codec
	compressor compressor
	buffer     *bufio.Writer // since compressors write a few hundred bytes at a time
}

func newCompressingWriter(dst io.Writer, codec Codec) (*compressingWriter, error) {
	c := &compressingWriter{dst: dst, codec: codec}
	if codec == Lzop {
		_, err := dst.Write(encodeLzopHeader())
		return c, err
	}
	return c, nil
}

func (c *compressingWriter) Write(p []byte) (int, error) {
	if c.codec == "" {
		return c.dst.Write(p)
	}
	if c.compressor == nil {
		c.compressor, c.buffer = codecs[c.codec].compressors.Get().(compressor), bufferPool.Get().(*bufio.Writer)
		c.buffer.Reset(c.dst)
		c.compressor.Reset(c.buffer)
	}
	return c.compressor.Write(p)
}

func (c *compressingWriter) finishStream() error {
	if c.compressor == nil {
		return nil
	}
	if err := c.compressor.Close(); err != nil {
		return err
	}
	err := c.buffer.Flush()
	codecs[c.codec].compressors.Put(c.compressor)
	bufferPool.Put(c.buffer)
	c.compressor, c.buffer = nil, nil
	return err
}

func (c *compressingWriter) writeTrailer() (err error) {
	if c.codec == Lzop {
		_, err = io.WriteString(c.dst, lzopTrailer)
	}
	return err
}

// compressBytes writes raw to dst as one compressed stream, with a compressor from compressors.
func compressBytes(compressors *sync.Pool, dst io.Writer, raw []byte) error {
	encoder := compressors.Get().(compressor)
	defer compressors.Put(encoder)
	encoder.Reset(dst)
	if _, err := encoder.Write(raw); err != nil {
		return err
	}
	return encoder.Close()
}

type bzip2Writer struct{ *bzip2.Writer }

func (w bzip2Writer) Reset(dst io.Writer) { _ = w.Writer.Reset(dst) } // Reset cannot fail

// zlibReader reads concatenated zlib streams, as gzip.Reader does for gzip members.
type zlibReader struct {
	src      bufio.Reader // an io.ByteReader, so that zlib does not read past the end of a stream
	stream   io.ReadCloser
	inStream bool
}

func (z *zlibReader) Reset(src io.Reader) error {
	z.src.Reset(src)
	z.inStream = false
	return nil
}

func (z *zlibReader) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if !z.inStream {
			if err := z.openNextStream(); err != nil {
				return 0, err
			}
		}
		n, err = z.stream.Read(p)
		z.inStream, err = err == nil, ignoreEOF(err)
	}
	return n, err
}

func (z *zlibReader) openNextStream() (err error) {
	if _, err := z.src.Peek(1); err != nil {
		return err
	}
	if z.stream == nil {
		z.stream, err = zlib.NewReader(&z.src)
		return rejectEOF(err)
	}
	return rejectEOF(z.stream.(zlib.Resetter).Reset(&z.src, nil))
}
