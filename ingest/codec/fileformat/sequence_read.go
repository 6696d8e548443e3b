package fileformat

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
)

var (
	errCorruptSequenceFile = errors.New("the SequenceFile is corrupt")
	errIterationStopped    = errors.New("iteration stopped")
)

type sequenceReader struct {
	src                              *bufio.Reader
	yield                            func(Record, error) bool
	hasTextValues, isBlockCompressed bool
	syncMarker                       [syncMarkerBytes]byte
	decompressor                     decompressor // nil if the file is uncompressed
	section                          io.LimitedReader
	values                           bufio.Reader
	field                            bytes.Buffer
}

func readSequence(src *bufio.Reader, yield func(Record, error) bool) error {
	r := &sequenceReader{src: src, yield: yield}
	err := r.readHeader()
	for err == nil {
		if _, err := src.Peek(1); err != nil {
			return ignoreEOF(err)
		}
		err = r.readNextEntry()
	}
	if errors.Is(err, errIterationStopped) {
		return nil
	}
	return rejectEOF(err)
}

func (r *sequenceReader) readHeader() error {
	if err := skipBytes(r.src, int64(len(sequenceMagic))); err != nil {
		return err
	}
	if err := r.skipTexts(1); err != nil { // the key class
		return err
	}
	class, err := r.readText()
	if err != nil {
		return err
	}
	r.hasTextValues = class == textClass
	if !r.hasTextValues && class != bytesClass {
		return fmt.Errorf("the SequenceFile's values are %.100q, not Text or BytesWritable", class)
	}
	var flags [2]byte
	if _, err := io.ReadFull(r.src, flags[:]); err != nil {
		return err
	}
	r.isBlockCompressed = flags[1] != 0
	if isCompressed := flags[0] != 0; isCompressed {
		class, err = r.readText()
		if err != nil {
			return err
		}
		codec, err := ParseCodec(class)
		if err != nil {
			return fmt.Errorf("the SequenceFile has the unknown codec %.100q", class)
		}
		r.decompressor = codecs[codec].newDecompressor()
	}
	metadataCount, err := readUint32(r.src)
	if err != nil {
		return err
	}
	if err := r.skipTexts(2 * metadataCount); err != nil {
		return err
	}
	_, err = io.ReadFull(r.src, r.syncMarker[:])
	return err
}

// readNextEntry reads a record, or a sync point with the block that may follow it.
func (r *sequenceReader) readNextEntry() error {
	length, err := readUint32(r.src)
	switch {
	case err != nil:
		return err
	case length != syncEscape && !r.isBlockCompressed:
		return r.readRecord(length)
	}
	if err := readExactBytes(&r.field, r.src, syncMarkerBytes); err != nil {
		return err
	}
	if length != syncEscape || !bytes.Equal(r.field.Bytes(), r.syncMarker[:]) {
		return errCorruptSequenceFile
	}
	if r.isBlockCompressed {
		return r.readBlock()
	}
	return nil
}

func (r *sequenceReader) readRecord(length int64) error {
	keyLength, err := readUint32(r.src)
	if err != nil {
		return err
	}
	if keyLength > length {
		return errCorruptSequenceFile
	}
	if err := skipBytes(r.src, keyLength); err != nil {
		return err
	}
	return r.yieldValues(1, length-keyLength)
}

func (r *sequenceReader) readBlock() error {
	recordCount, err := readVint(r.src)
	if err != nil {
		return err
	}
	// Skip the key lengths, the keys and the value lengths: each value has a length prefix.
	if err := r.skipTexts(3); err != nil {
		return err
	}
	size, err := readVint(r.src)
	if err != nil {
		return err
	}
	return r.yieldValues(recordCount, size)
}

// yieldValues yields count values, which must occupy exactly the next size bytes of the file.
func (r *sequenceReader) yieldValues(count, size int64) error {
	r.section = io.LimitedReader{R: r.src, N: size}
	r.values.Reset(&r.section)
	if r.decompressor != nil {
		if err := r.decompressor.Reset(&r.section); err != nil {
			return err
		}
		r.values.Reset(r.decompressor)
	}
	for range count {
		if err := r.readValue(&r.values, r.hasTextValues); err != nil {
			return err
		}
		if !r.yield(Record{Body: r.field.Bytes()}, nil) {
			return errIterationStopped
		}
	}
	_, err := r.values.ReadByte() // reading to the end also makes the codec verify its checksum
	switch {
	case err == nil:
		return errCorruptSequenceFile
	case r.section.N > 0:
		return err
	default:
		return ignoreEOF(err)
	}
}

// readValue fills r.field with a Text or a BytesWritable.
func (r *sequenceReader) readValue(src *bufio.Reader, isText bool) (err error) {
	var size int64
	if isText {
		size, err = readVint(src)
	} else {
		size, err = readUint32(src)
	}
	if err != nil {
		return err
	}
	return readExactBytes(&r.field, src, size)
}

func (r *sequenceReader) readText() (string, error) {
	err := r.readValue(r.src, true)
	return r.field.String(), err
}

func (r *sequenceReader) skipTexts(count int64) error {
	for range count {
		size, err := readVint(r.src)
		if err != nil {
			return err
		}
		if err := skipBytes(r.src, size); err != nil {
			return err
		}
	}
	return nil
}

// readVint reads the encoding of appendVint. It rejects negative values and those above math.MaxInt32.
func readVint(src *bufio.Reader) (n int64, err error) {
	first, err := src.ReadByte()
	if err != nil || first < 0x80 {
		return int64(first), err
	}
	if first < 0x8c || first > 0x8f {
		return 0, errCorruptSequenceFile
	}
	for range 0x90 - first {
		next, err := src.ReadByte()
		if err != nil {
			return 0, err
		}
		n = n<<8 | int64(next)
	}
	if n > math.MaxInt32 {
		return 0, errCorruptSequenceFile
	}
	return n, nil
}
