package logfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxNestingDepth limits the layers of compression and archives around a log. Each needs
// memory, and an archive can contain itself.
const maxNestingDepth = 6

// contentReader reads a file's content, decompressed and converted to UTF-8. An archive has no
// content of its own: nextMember advances to that of each file in it.
type contentReader struct {
	raw        *rawFile
	buffered   *bufio.Reader
	encoded    bool // compressed or archived
	transcoded bool // from another character set
	verbatim   *Verbatim
	reader     io.Reader // nil before the first byte, and at the end of a compressed file
	stickyErr  error

	isArchive    bool
	openArchives []openArchive // around the current member, outermost first
	memberName   string        // its path in the file, with a leading slash; "" for the file itself
	memberNumber int           // 1-based; 0 for the file itself
}

// openArchive is an archive whose members are being read.
type openArchive struct {
	nextMember memberIterator
	name       string // its own memberName
	depth      int    // the number of layers around its members
}

func newContentReader(file *os.File, verbatim *Verbatim) *contentReader {
	info, err := file.Stat()
	raw := &rawFile{file: file, seekable: err == nil && info.Mode().IsRegular()}
	return &contentReader{raw: raw, buffered: bufio.NewReaderSize(raw, 64<<10), verbatim: verbatim}
}

// readFull reads until p is full or no more data is available.
func (r *contentReader) readFull(p []byte, sealed bool) (n int, err error) {
	if r.stickyErr != nil {
		return 0, r.stickyErr
	}
	if r.reader == nil {
		err = r.detectFormat(sealed)
	}
	for n < len(p) && err == nil {
		var readCount int
		readCount, err = r.reader.Read(p[n:])
		n += readCount
	}
	switch {
	case err == nil:
	case !errors.Is(err, io.EOF):
		r.stickyErr = r.classifyError(err)
		return n, r.stickyErr
	case r.encoded && !r.isArchive:
		r.reader = nil // nginx's gzip option appends a gzip member at each flush
	}
	return n, err
}

// classifyError wraps err in a CorruptArchiveError if a decoder caused it.
func (r *contentReader) classifyError(err error) error {
	_, isIOError := errors.AsType[*fs.PathError](err)
	_, isUnsupported := errors.AsType[UnsupportedArchiveError](err)
	if !r.encoded || isIOError || isUnsupported || errors.Is(err, ErrRewritten) {
		return err
	}
	return &CorruptArchiveError{err}
}

// nextMember advances to the next file in the archive that is not hidden, or returns io.EOF.
// After an error it continues in the enclosing archive, if there is one.
func (r *contentReader) nextMember() error {
	for len(r.openArchives) > 0 {
		archive := r.openArchives[len(r.openArchives)-1]
		name, content, err := archive.nextMember()
		if err != nil {
			r.openArchives = r.openArchives[:len(r.openArchives)-1]
			r.reader, r.stickyErr, r.memberName = strings.NewReader(""), nil, archive.name
			if errors.Is(err, io.EOF) {
				continue
			}
			return r.classifyError(err)
		}
		name = cleanMemberName(name)
		if strings.Contains(name, "/.") {
			continue
		}
		r.memberName, r.stickyErr = archive.name+name, nil
		r.memberNumber++
		if err := r.openLayers(content, archive.depth); err != nil {
			r.stickyErr = r.classifyError(err)
		}
		return nil
	}
	return io.EOF
}

// isFormatUnknown reports whether the file has too few bytes to detect its format.
func (r *contentReader) isFormatUnknown() bool {
	return r.reader == nil && !r.encoded && r.raw.offset > 0
}

// detectFormat sets r.reader from the next bytes of the file. Unless sealed is set, it returns
// io.EOF while there are too few bytes to detect the format.
func (r *contentReader) detectFormat(sealed bool) error {
	magic, err := r.buffered.Peek(magicBytes)
	acceptsShortMagic := sealed || r.verbatim != nil && !r.encoded && findDecompressor(magic) == nil
	if err != nil && (len(magic) == 0 || !acceptsShortMagic || !errors.Is(err, io.EOF)) {
		return err
	}
	decompress := findDecompressor(magic)
	switch {
	case decompress == nil && r.encoded:
		return errors.New("data follows the compressed content")
	case decompress != nil && (r.verbatim == nil || r.encoded || !isPlainText(magic)):
		return r.openCompressed(decompress, r.buffered, 0)
	}
	return r.openUncompressed(r.buffered, 0)
}

// openLayers sets r.reader to source without any compression. source is complete, and has
// depth layers around it.
func (r *contentReader) openLayers(source io.Reader, depth int) error {
	if depth > maxNestingDepth {
		return UnsupportedArchiveError{fmt.Sprintf("the archive is nested more than %d deep", maxNestingDepth), "7z x"}
	}
	content := bufio.NewReader(&stickyErrorReader{reader: source})
	magic, _ := content.Peek(magicBytes) // a read repeats the error
	if decompress := findDecompressor(magic); decompress != nil && !isPlainText(magic) {
		return r.openCompressed(decompress, content, depth)
	}
	return r.openUncompressed(content, depth)
}

func (r *contentReader) openCompressed(decompress decompressor, source *bufio.Reader, depth int) error {
	r.encoded = true
	content, err := decompress(source)
	if err != nil {
		return err
	}
	return r.openLayers(content, depth+1)
}

// openUncompressed sets r.reader to content, or if that is an archive, opens it.
func (r *contentReader) openUncompressed(content *bufio.Reader, depth int) (err error) {
	header, _ := content.Peek(tarHeaderBytes) // a read repeats the error
	magic := header[:min(magicBytes, len(header))]
	if command, ok := extractCommands[string(magic)]; ok && !isTar(header) {
		return UnsupportedArchiveError{"weir reads gzip, bzip2, xz, zstd, zip and tar, and this archive has another format", command}
	}
	if !isZip(magic) && !isTar(header) {
		return r.detectEncoding(content)
	}
	if r.verbatim != nil {
		return UnsupportedArchiveError{"this source does not read zip or tar archives", "unzip or tar"}
	}
	r.encoded, r.isArchive, r.reader = true, true, strings.NewReader("")
	var nextMember memberIterator
	switch {
	case isTar(header):
		nextMember = iterateTar(content)
	case depth == 0 && r.raw.seekable:
		nextMember, err = r.iterateZipFile()
	default:
		nextMember, err = iterateBufferedZip(content)
	}
	if err == nil {
		r.openArchives = append(r.openArchives, openArchive{nextMember, r.memberName, depth + 1})
	}
	return err
}

func (r *contentReader) iterateZipFile() (memberIterator, error) {
	info, err := r.raw.file.Stat()
	if err != nil {
		return nil, err
	}
	return iterateZip(r.raw, info.Size())
}

// detectEncoding sets r.reader to content, wrapped in any conversion of encoding or line endings.
func (r *contentReader) detectEncoding(content *bufio.Reader) error {
	byteOrderMark, err := content.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	r.reader = content
	if r.verbatim != nil {
		r.transcoded = r.verbatim.NewDecoder != nil
		if r.transcoded {
			r.reader = transform.NewReader(content, r.verbatim.NewDecoder())
		}
		return nil
	}
	// Windows tools save UTF-16 with a byte order mark.
	r.transcoded = string(byteOrderMark) == "\xff\xfe" || string(byteOrderMark) == "\xfe\xff"
	if r.transcoded {
		r.reader = transform.NewReader(content, unicode.BOMOverride(transform.Nop))
	} else if prefix, _ := content.Peek(content.Buffered()); crLineEndingPattern.Match(prefix) {
		r.reader = crToLFReader{content}
	}
	return nil
}

// crLineEndingPattern matches the start of a file that an editor saved with CR line
// endings (classic Mac OS), which would otherwise be parsed as one long line.
var crLineEndingPattern = regexp.MustCompile(`^[^\r\n]*\r+[^\r\n][^\n]*$`)

type crToLFReader struct{ io.Reader }

func (r crToLFReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}
