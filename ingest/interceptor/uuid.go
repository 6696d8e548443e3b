package interceptor

import (
	cryptorand "crypto/rand"
	"encoding/hex"
	"math/rand/v2"
	"strings"

	"weir/ingest"
)

// UUIDConfig configures NewUUID.
type UUIDConfig struct {
	Header           string `key:"headerName" default:"id" help:"the header to set"`
	PreserveExisting bool   `key:"preserveExisting" default:"true" help:"keep a header that is already set"`
	Prefix           string `key:"prefix" help:"a string to prepend to the UUID"`
}

// NewUUID returns an interceptor that sets a header of each event to a random UUID.
func NewUUID(config UUIDConfig) (ingest.Interceptor, error) {
	if config.Header == "" {
		return nil, errNoHeader
	}
	return interceptorFunc(config.assignUUIDs), nil
}

// UUIDSettings are the properties of Flume's UUID interceptor.
type UUIDSettings UUIDConfig

// Open implements ingest.Settings.
func (s *UUIDSettings) Open(ingest.Env) (ingest.Interceptor, error) { return NewUUID(UUIDConfig(*s)) }

func (c UUIDConfig) assignUUIDs(b *ingest.Batch) {
	var seed [32]byte
	cryptorand.Read(seed[:])
	random := rand.NewChaCha8(seed)
	var headers headerSetter
	var ids strings.Builder // one allocation, of which each header value is a substring
	var id [36]byte
	ids.Grow(b.Len() * (len(c.Prefix) + len(id)))
	b.EditEvents(func(e *ingest.Event) bool {
		if _, exists := b.GetHeader(e, c.Header); !exists || !c.PreserveExisting {
			start := ids.Len()
			ids.WriteString(c.Prefix)
			ids.Write(appendUUID(id[:0], random))
			headers.set(e, c.Header, ids.String()[start:])
		}
		return true
	})
}

func appendUUID(dst []byte, random *rand.ChaCha8) []byte {
	var id [16]byte
	_, _ = random.Read(id[:])                       // ChaCha8.Read never fails
	id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80 // version 4, RFC 4122 variant
	for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, id[10:])
}
