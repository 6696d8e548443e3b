package accesslog

import (
	"bytes"
	"io"
	"os"
	"slices"

	"weir/etl/logformat"
	"weir/ingest"
	"weir/internal/logname"
)

// Only the end of a log is sampled, since it is in the current format.
const (
	maxSampleBytes = 256 << 10
	maxSampleLines = 1000
)

// ReadLastLines returns the last complete lines of a file. isPlainText is false if the file
// is compressed or in UTF-16, and no lines are returned then.
func ReadLastLines(path string) (lines [][]byte, isPlainText bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	var byteOrderMark [2]byte
	_, _ = file.ReadAt(byteOrderMark[:], 0) // a shorter file has no byte order mark
	if logname.IsCompressedOrCompleted(path) || string(byteOrderMark[:]) == "\xff\xfe" || string(byteOrderMark[:]) == "\xfe\xff" {
		return nil, false, nil
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, false, err
	}
	content, err := io.ReadAll(io.NewSectionReader(file, max(0, size-maxSampleBytes), maxSampleBytes))
	content = content[:bytes.LastIndexAny(content, "\r\n")+1]
	lines = bytes.FieldsFunc(bytes.TrimPrefix(content, []byte("\ufeff")), func(c rune) bool { return c == '\n' || c == '\r' || c == 0 })
	if size > maxSampleBytes && len(lines) > 0 {
		lines = lines[1:]
	}
	lines = slices.DeleteFunc(lines, func(line []byte) bool { return len(bytes.TrimSpace(line)) == 0 })
	return lines[max(0, len(lines)-maxSampleLines):], true, err
}

// ParseSample parses lines, which are the last of the file at path, and calls handleLine with the
// record or the rejection reason of each. A record is valid only during the call.
func (log *Log) ParseSample(path string, lines [][]byte, handleLine func(*logformat.Record, error)) {
	log.ScanDirectives(readFirstLines(path))
	parser := log.NewParser()
	parser.StartBatch(func(yield func(int64, []byte) bool) {
		for _, line := range lines {
			if !yield(0, line) {
				return
			}
		}
	})
	var rec logformat.Record
	for _, line := range lines {
		handleLine(&rec, parser.ParseMore(line, &rec))
		parser.Release()
	}
}

// readFirstLines returns the complete lines in the first few KiB of the file at path, or nil.
func readFirstLines(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	content, _ := io.ReadAll(io.LimitReader(file, 8<<10))
	return content[:bytes.LastIndexByte(content, '\n')+1]
}

// InferFormats infers the formats of the live logs at paths from their last lines, so that the first
// new line is read as those were. It ignores I/O errors, which the source that follows the files reports.
func (c *Catalog) InferFormats(paths []string) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		lines, _, _ := ReadLastLines(path)
		log := c.DescribeBatch(&ingest.Batch{File: path, Log: c.DescribeFile(path).encoded})
		log.ParseSample(path, lines, func(*logformat.Record, error) {})
	}
}
