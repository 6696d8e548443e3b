package avrorpc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
)

// Compression is the compression of a connection. Both ends must use the same.
type Compression int

// The values of Compression.
const (
	CompressionNone Compression = iota
	CompressionDeflate
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Compression) UnmarshalText(text []byte) error {
	switch string(text) {
	case "none":
		*c = CompressionNone
	case "deflate":
		*c = CompressionDeflate
	default:
		return fmt.Errorf("unknown compression %q", text)
	}
	return nil
}

// flushPadding is an empty Huffman block and an empty stored block. Flume 1.11's inflater
// buffers up to 32 KiB of output, and so never responds, unless its input ends with these.
const flushPadding = "\x02\x00\x00\x00\xff\xff"

// zlibConn is a connection that carries one zlib stream in each direction. Each Write flushes.
type zlibConn struct {
	net.Conn
	compressedReader io.Reader
	decompressor     io.Reader // nil until the zlib header has been read

	// compressor is nil at level 0, which is for data that barely compresses, such as a
	// source's short responses: a compressor's tables use a megabyte.
	compressor      *zlib.Writer
	isHeaderWritten bool
	outputBuffer    bytes.Buffer
}

// newZlibConn wraps c. level is 1 to 9, or 0 for stateless compression.
func newZlibConn(c net.Conn, level int) net.Conn {
	z := &zlibConn{Conn: c, compressedReader: bufio.NewReaderSize(c, 16<<10)}
	if level > 0 {
		z.compressor, _ = zlib.NewWriterLevel(&z.outputBuffer, level) // NewSink validates the level.
	}
	return z
}

func (z *zlibConn) Read(p []byte) (int, error) {
	if z.decompressor == nil {
		decompressor, err := zlib.NewReader(z.compressedReader)
		if errors.Is(err, zlib.ErrHeader) {
			return 0, errNotAvro
		} else if err != nil {
			return 0, err
		}
		z.decompressor = decompressor
	}
	return z.decompressor.Read(p)
}

func (z *zlibConn) Write(p []byte) (int, error) {
	if err := z.compress(p); err != nil {
		return 0, err
	}
	z.outputBuffer.WriteString(flushPadding)
	if _, err := z.outputBuffer.WriteTo(z.Conn); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (z *zlibConn) compress(p []byte) error {
	if z.compressor != nil {
		if _, err := z.compressor.Write(p); err != nil {
			return err
		}
		return z.compressor.Flush()
	}
	if !z.isHeaderWritten {
		z.outputBuffer.WriteString("\x78\x01") // zlib's header
		z.isHeaderWritten = true
	}
	return flate.StatelessDeflate(&z.outputBuffer, p, false, nil)
}

// peekedConn is a connection that replays its first byte, which was already read.
type peekedConn struct {
	net.Conn
	reader io.Reader
}

func (p peekedConn) Read(destination []byte) (int, error) { return p.reader.Read(destination) }
