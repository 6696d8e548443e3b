package archive

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"

	"weir/internal/testutil/must"
)

func TestEnvelopeDecompressesToZeroBytes(t *testing.T) {
	for _, size := range []int{1, maxSubfieldBytes, 3*maxSubfieldBytes + 1} {
		content := bytes.Repeat([]byte{0, 'x', 0xff}, size)[:size]
		envelope := encodeEnvelope(content)
		if got, err := decodeEnvelope(envelope); err != nil || !bytes.Equal(got, content) {
			t.Errorf("got %d bytes and error %v, expected the %d encoded bytes", len(got), err, size)
		}
		r, err := gzip.NewReader(bytes.NewReader(envelope))
		must.Succeed(t, err)
		if text, err := io.ReadAll(r); err != nil || len(text) > 0 {
			t.Errorf("got decompressed output %.40q and error %v, expected neither", text, err)
		}
	}
}
