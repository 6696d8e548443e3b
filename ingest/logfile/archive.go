package logfile

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	// tarHeaderBytes is the size of the header that identifies a tar archive.
	tarHeaderBytes = 512
	// maxBufferedZipBytes limits a zip archive that is not a seekable file. Its index is at its
	// end, so it is held in memory.
	maxBufferedZipBytes = 64 << 20
	// maxMemberNameBytes limits a member's name, which is stored with its lines and may name their site.
	maxMemberNameBytes = 1024
)

// A memberIterator returns the name and the content of the next regular file in an archive, or
// io.EOF. The content is valid until the next call.
type memberIterator func() (name string, content io.Reader, err error)

// isTar reports whether header is that of a tar archive, by its checksum, since the oldest format
// has no magic number.
func isTar(header []byte) bool {
	const checksumStart, checksumEnd = 148, 156
	if len(header) < tarHeaderBytes || bytes.IndexByte(header, 0) < 0 {
		return false
	}
	sum := uint64(checksumEnd-checksumStart) * ' '
	for _, c := range slices.Concat(header[:checksumStart], header[checksumEnd:tarHeaderBytes]) {
		sum += uint64(c)
	}
	checksum, err := strconv.ParseUint(strings.Trim(string(header[checksumStart:checksumEnd]), " \x00"), 8, 64)
	return err == nil && checksum == sum
}

// isZip reports whether magic starts a zip archive, which may be empty.
func isZip(magic []byte) bool { return string(magic) == "PK\x03\x04" || string(magic) == "PK\x05\x06" }

// iterateTar reads source to its end, which verifies the checksum of any compression around it
// and includes archives that were concatenated to the first.
func iterateTar(source *bufio.Reader) memberIterator {
	archive := tar.NewReader(source)
	return func() (string, io.Reader, error) {
		for {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				archive, err = tar.NewReader(source), skipNULs(source)
			}
			if err != nil {
				return "", nil, err
			}
			if header != nil && header.FileInfo().Mode().IsRegular() {
				return header.Name, archive, nil
			}
		}
	}
}

// skipNULs advances source to its next byte that is not NUL. It returns io.EOF if there is none.
func skipNULs(source *bufio.Reader) error {
	for {
		c, err := source.ReadByte()
		if err != nil {
			return err
		}
		if c != 0 {
			return source.UnreadByte()
		}
	}
}

// zipMethods maps the zip compression methods that archive/zip lacks to their decompressors.
var zipMethods = map[uint16]decompressor{12: newBzip2Reader, 93: newZstdReader, 95: newXZReader}

// iterateZip reads the archive in the first size bytes of source. The content of a member that
// cannot be opened returns the error, so that the other members are still read.
func iterateZip(source io.ReaderAt, size int64) (memberIterator, error) {
	archive, err := zip.NewReader(source, size)
	if err != nil {
		return nil, err
	}
	for method, decompress := range zipMethods {
		archive.RegisterDecompressor(method, func(compressed io.Reader) io.ReadCloser {
			content, err := decompress(bufio.NewReader(compressed))
			return io.NopCloser(&stickyErrorReader{content, err})
		})
	}
	files := archive.File
	return func() (string, io.Reader, error) {
		for len(files) > 0 {
			file := files[0]
			files = files[1:]
			if file.Mode().IsRegular() {
				content, err := openZipMember(file)
				// Some Windows tools separate directories with backslashes.
				return strings.ReplaceAll(file.Name, `\`, "/"), &stickyErrorReader{content, err}, nil
			}
		}
		return "", nil, io.EOF
	}, nil
}

// openZipMember returns the content of file, which holds no resource that needs Close.
func openZipMember(file *zip.File) (io.Reader, error) {
	const encryptedFlag = 1
	if file.Flags&encryptedFlag != 0 {
		return nil, UnsupportedArchiveError{"the zip archive is encrypted", "unzip"}
	}
	content, err := file.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, UnsupportedArchiveError{fmt.Sprintf("zip compression method %d is not supported", file.Method), "7z x"}
	}
	return content, err
}

// iterateBufferedZip is iterateZip for a source that is not seekable.
func iterateBufferedZip(source io.Reader) (memberIterator, error) {
	content, err := io.ReadAll(io.LimitReader(source, maxBufferedZipBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxBufferedZipBytes {
		return nil, UnsupportedArchiveError{fmt.Sprintf("a zip archive of over %d MiB must be a file of its own", maxBufferedZipBytes>>20), "unzip"}
	}
	return iterateZip(bytes.NewReader(content), int64(len(content)))
}

// cleanMemberName returns name as a printable path that starts with a slash and has no "..".
// It retains only the end of a long name.
func cleanMemberName(name string) string {
	if len(name) > maxMemberNameBytes {
		name = "…" + name[len(name)-maxMemberNameBytes:]
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, path.Clean("/"+name))
}
