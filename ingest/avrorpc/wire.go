// Package avrorpc implements Flume's avro source and sink: Avro RPC in Netty's framing.
//
// Two weir agents detect each other in the handshake. They then transfer whole batches,
// with their lines' identity, in a weir-specific message. The receiver sends heartbeats,
// so that the sender can distinguish a busy receiver from a failed one.
package avrorpc

import (
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"weir/ingest/codec/avroevent"
)

const (
	protocolJSON = `{"protocol":"AvroSourceProtocol","namespace":"org.apache.flume.source.avro","types":[` +
		`{"type":"enum","name":"Status","symbols":["OK","FAILED","UNKNOWN"]},` +
		`{"type":"record","name":"AvroFlumeEvent","fields":[{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}],` +
		`"messages":{"append":{"request":[{"name":"event","type":"AvroFlumeEvent"}],"response":"Status"},` +
		`"appendBatch":{"request":[{"name":"events","type":{"type":"array","items":"AvroFlumeEvent"}}],"response":"Status"}}}`
		// flumeHash is the MD5 hash of Flume 1.x's protocol text, which also has a license notice.
	flumeHash = "\x86\xaa\xda\xe2\xc4\x54\x74\xc0\xfe\x93\xff\xd0\xf2\x35\x0a\x65"
)

// The message names. The parameters of messageWeir are a boolean, true if any of the batch
// is a retry, and then the output of ingest.Encode up to the end of the frame.
const (
	messagePing   = ""
	messageAppend = "append"
	messageBatch  = "appendBatch"
	messageWeir   = "weir.batch"
)

// The keys of the handshake's meta map. Numbers are decimal text.
const (
	metaSession   = "weir.session"          // the sink's ID, which is the same on each connection
	metaHeartbeat = "weir.heartbeat-millis" // the heartbeat interval that the sink requests
	metaFrameSize = "weir.max-frame-size"   // the source's frame size limit
)

const (
	matchBoth, matchClient = 0, 1
	statusOK, statusFailed = 0, 1
	// heartbeatSerial is the serial number of a heartbeat frame, which responds to no call.
	heartbeatSerial = 0
)

var errNotAvro = errors.New("the peer's data is not valid Avro RPC; check that ssl and compression-type match")

// appendFrameHeader appends the header of a frame that has one buffer of size bytes.
func appendFrameHeader(destination []byte, serial uint32, size int) []byte {
	be := binary.BigEndian
	return be.AppendUint32(be.AppendUint32(be.AppendUint32(destination, serial), 1), uint32(size))
}

// frameBuffer concatenates the buffers of a frame.
type frameBuffer interface {
	ReadFull(r io.Reader, part []byte) error
	Read(r io.Reader, n uint32) error
}

// readFrame reads a frame into destination. maxBytes limits the buffer count: all but the
// first few of Java's buffers hold 8 KiB.
func readFrame(r io.Reader, destination frameBuffer, maxBytes int) (serial uint32, err error) {
	var header [8]byte
	if err := destination.ReadFull(r, header[:]); err != nil {
		return 0, err
	}
	serial, bufferCount := binary.BigEndian.Uint32(header[:]), binary.BigEndian.Uint32(header[4:])
	if bufferCount > uint32(64+maxBytes>>10) {
		return 0, errNotAvro
	}
	for range bufferCount {
		if err := destination.ReadFull(r, header[:4]); err != nil {
			return 0, err
		}
		if err := destination.Read(r, binary.BigEndian.Uint32(header[:])); err != nil {
			return 0, err
		}
	}
	return serial, nil
}

// appendMeta appends an optional map, given as alternating keys and values.
func appendMeta(destination []byte, pairs ...string) []byte {
	if len(pairs) == 0 {
		return append(destination, 0)
	}
	destination = binary.AppendVarint(binary.AppendVarint(destination, 1), int64(len(pairs)/2))
	for _, text := range pairs {
		destination = avroevent.AppendBytes(destination, text)
	}
	return append(destination, 0)
}

// readMeta reads an optional map, and returns only weir's keys.
func readMeta(r *avroevent.Reader) map[string]string {
	meta := map[string]string{}
	if !readUnionPresence(r) {
		return meta
	}
	for range r.IterateItems {
		switch key, value := r.ReadBytes(), r.ReadBytes(); string(key) {
		case metaSession, metaHeartbeat, metaFrameSize:
			meta[string(key)] = string(value[:min(len(value), 64)])
		}
	}
	return meta
}

// readUnionPresence reads the index of a union of null and a value, and reports whether the value follows.
func readUnionPresence(r *avroevent.Reader) bool {
	index := r.ReadLong()
	if index != 0 && index != 1 {
		r.SetError(avroevent.ErrMalformed)
	}
	return index == 1
}

// skipMetadata skips the map at the start of each request and response.
func skipMetadata(r *avroevent.Reader) {
	for range r.IterateItems {
		r.ReadBytes()
		r.ReadBytes()
	}
}

// appendHandshakeRequest includes the protocol text in the first request, which saves a round trip.
func appendHandshakeRequest(destination []byte, meta ...string) []byte {
	hash := md5.Sum([]byte(protocolJSON))
	destination = avroevent.AppendBytes(binary.AppendVarint(append(destination, hash[:]...), 1), protocolJSON)
	return appendMeta(append(destination, flumeHash...), meta...)
}

func readHandshakeRequest(r *avroevent.Reader) (meta map[string]string) {
	r.ReadFixed(md5.Size)
	if readUnionPresence(r) {
		r.ReadBytes()
	}
	r.ReadFixed(md5.Size)
	return readMeta(r)
}

// appendHandshakeResponse accepts any protocol: Flume's has changed only in its names, and
// an unknown message is rejected when it is called.
func appendHandshakeResponse(meta ...string) []byte {
	return appendMeta([]byte{matchBoth, 0, 0}, meta...)
}

func readHandshakeResponse(payload []byte) (meta map[string]string, err error) {
	r := &avroevent.Reader{Unread: payload}
	match := r.ReadLong()
	if readUnionPresence(r) {
		r.ReadBytes()
	}
	if readUnionPresence(r) {
		r.ReadFixed(md5.Size)
	}
	meta = readMeta(r)
	if r.Err != nil || match != matchBoth && match != matchClient {
		return nil, errNotAvro
	}
	return meta, nil
}

func appendRequest(destination []byte, message string) []byte {
	return avroevent.AppendBytes(append(destination, 0), message)
}

func appendStatus(destination []byte, status int64) []byte {
	return binary.AppendVarint(append(destination, 0, 0), status)
}

func appendError(destination []byte, err error) []byte {
	return avroevent.AppendBytes(append(destination, 0, 1, 0), err.Error())
}

var errStatusFailed = errors.New("the receiver's channel did not accept the events; see the receiver's log")

// readStatus returns nil for OK.
func readStatus(payload []byte) error {
	r := &avroevent.Reader{Unread: payload}
	skipMetadata(r)
	isError, status := r.ReadLong() != 0, r.ReadLong()
	switch {
	case r.Err != nil:
		return errNotAvro
	case isError:
		return fmt.Errorf("the receiver rejected the call: %.300q", r.ReadBytes())
	case status != statusOK:
		return errStatusFailed
	}
	return nil
}
