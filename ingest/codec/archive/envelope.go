package archive

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
)

// Hadoop's glob patterns also match hidden names, so "fs -text DIR/*" opens the sidecars.
// A sidecar is therefore a gzip file that decompresses to zero bytes. Its content is in
// the extra fields of the gzip member headers.

const (
	// subfieldID identifies the content in an extra field. A two-byte length follows it.
	subfieldID          = "WR"
	subfieldHeaderBytes = len(subfieldID) + 2
	maxSubfieldBytes    = 60_000
)

func encodeEnvelope(content []byte) []byte {
	var file bytes.Buffer
	member, _ := gzip.NewWriterLevel(nil, gzip.StatelessCompression) // the level is valid
	for chunk := range slices.Chunk(content, maxSubfieldBytes) {
		member.Reset(&file)
		member.Extra = append(append([]byte(subfieldID), byte(len(chunk)), byte(len(chunk)>>8)), chunk...)
		member.Close()
	}
	return file.Bytes()
}

func decodeEnvelope(envelope []byte) (content []byte, err error) {
	var member gzip.Reader
	for file := bytes.NewReader(envelope); file.Len() > 0; {
		if err := member.Reset(file); err != nil {
			return nil, err
		}
		member.Multistream(false)
		if _, err := member.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || len(member.Extra) < subfieldHeaderBytes {
			return nil, errSidecarCorrupt
		}
		content = append(content, member.Extra[subfieldHeaderBytes:]...)
	}
	return content, nil
}
