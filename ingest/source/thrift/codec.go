package thrift

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"

	"weir/ingest"
	"weir/ingest/codec/avroevent"
)

const (
	statusOK, statusFailed = 0, 1
	// maxMethodNameBytes bounds the method name, which the reply repeats.
	maxMethodNameBytes = 256
)

var errMalformed = errors.New("a call is truncated, or its events lack their headers or body")

// call is a decoded request.
type call struct {
	method     string
	sequenceID int32
	events     []ingest.Event
	exception  thrift.TApplicationException
}

// codec reads or writes messages in memory.
type codec struct {
	thrift.TProtocol
	compact      bool
	buffer       *bytes.Buffer
	headers      avroevent.Decoder
	reserveItems func(items int) error
}

func newCodec(compact bool) *codec {
	c := &codec{compact: compact}
	c.reset(nil)
	return c
}

// reset creates a new protocol over message, because a protocol that failed retains its struct
// nesting state.
func (c *codec) reset(message []byte) {
	c.buffer = bytes.NewBuffer(message)
	transport, config := &thrift.TMemoryBuffer{Buffer: c.buffer}, &thrift.TConfiguration{MaxMessageSize: int32(len(message))}
	if c.compact {
		c.TProtocol = thrift.NewTCompactProtocolConf(transport, config)
	} else {
		c.TProtocol = thrift.NewTBinaryProtocolConf(transport, config)
	}
}

// isValidPrefix reports whether the first byte of prefix can start a message. In the binary
// protocol that byte belongs to the version or, from old clients, to the method name's length.
func (c *codec) isValidPrefix(prefix []byte) bool {
	if c.compact {
		return len(prefix) > 0 && prefix[0] == thrift.COMPACT_PROTOCOL_ID
	}
	return len(prefix) > 0 && (prefix[0] == thrift.VERSION_1>>24 || prefix[0] == 0)
}

// readCall decodes message. The events' bodies reference its memory.
func (c *codec) readCall(ctx context.Context, message []byte, reserveItems func(items int) error) (*call, error) {
	c.reset(message)
	defer func() { *c.buffer, c.reserveItems = bytes.Buffer{}, nil }() // an idle connection must not retain a frame
	c.reserveItems = reserveItems
	method, wireType, sequence, err := c.ReadMessageBegin(ctx)
	if err != nil || wireType != thrift.CALL || len(method) > maxMethodNameBytes {
		return nil, errNotThrift
	}
	request := &call{method: method, sequenceID: sequence}
	if method != "append" && method != "appendBatch" {
		request.exception = thrift.NewTApplicationException(thrift.UNKNOWN_METHOD, fmt.Sprintf("there is no method %.40q", method))
		return request, nil
	}
	err = c.readStruct(ctx, func(id int16, wireType thrift.TType) error {
		switch {
		case id != 1:
			return c.Skip(ctx, wireType)
		case method == "append" && wireType == thrift.STRUCT:
			return c.readEvent(ctx, request)
		case method == "appendBatch" && wireType == thrift.LIST:
			return c.readEvents(ctx, request)
		}
		return errMalformed
	})
	if err != nil {
		c.headers.TakeHeaders() // discards the headers of the failed event
		request.exception = thrift.NewTApplicationException(thrift.PROTOCOL_ERROR, err.Error())
	}
	return request, nil
}

func (c *codec) readStruct(ctx context.Context, readField func(id int16, wireType thrift.TType) error) error {
	if _, err := c.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, wireType, id, err := c.ReadFieldBegin(ctx)
		if err != nil {
			return err
		} else if wireType == thrift.STOP {
			return c.ReadStructEnd(ctx)
		}
		if err := readField(id, wireType); err != nil {
			return err
		}
	}
}

func (c *codec) readEvents(ctx context.Context, request *call) error {
	wireType, n, err := c.ReadListBegin(ctx)
	if err == nil && n > 0 && wireType != thrift.STRUCT {
		return errMalformed
	}
	for ; n > 0 && err == nil; n-- {
		err = c.readEvent(ctx, request)
	}
	return err
}

func (c *codec) readEvent(ctx context.Context, request *call) error {
	var e ingest.Event
	var hasHeaders, hasBody bool
	err := c.readStruct(ctx, func(id int16, wireType thrift.TType) (err error) {
		switch {
		case id == 1 && wireType == thrift.MAP:
			hasHeaders = true
			return c.readHeaders(ctx)
		case id == 2 && wireType == thrift.STRING:
			hasBody = true
			e.Body, err = c.readBytes(ctx)
			return err
		}
		return c.Skip(ctx, wireType)
	})
	if err != nil {
		return err
	} else if !hasHeaders || !hasBody {
		return errMalformed
	}
	e.Headers = c.headers.TakeHeaders()
	request.events = append(request.events, e)
	return c.reserveItems(1 + len(e.Headers))
}

func (c *codec) readHeaders(ctx context.Context) error {
	keyType, valueType, n, err := c.ReadMapBegin(ctx)
	if err != nil {
		return err
	} else if n > 0 && (keyType != thrift.STRING || valueType != thrift.STRING) {
		return errMalformed
	}
	for range n {
		key, keyErr := c.readBytes(ctx)
		value, valueErr := c.readBytes(ctx)
		if keyErr != nil || valueErr != nil {
			return errMalformed
		}
		if err := c.headers.AddHeader(key, value); err != nil {
			return err
		}
	}
	return nil
}

// readBytes is ReadBinary without the copy.
func (c *codec) readBytes(ctx context.Context) ([]byte, error) {
	var n uint64
	var err error
	if c.compact {
		n, err = binary.ReadUvarint(c.buffer)
	} else {
		var signed int32
		signed, err = c.ReadI32(ctx)
		n = uint64(signed)
	}
	if err != nil || n > uint64(c.buffer.Len()) {
		return nil, errMalformed
	}
	return c.buffer.Next(int(n))[:n:n], nil
}

// appendReply appends the framed reply to request.
func (c *codec) appendReply(ctx context.Context, dst []byte, request *call, status int32) []byte {
	c.buffer.Reset()
	// Writing to memory cannot fail.
	if request.exception != nil {
		_ = c.WriteMessageBegin(ctx, request.method, thrift.EXCEPTION, request.sequenceID)
		_ = request.exception.Write(ctx, c)
	} else {
		_ = c.WriteMessageBegin(ctx, request.method, thrift.REPLY, request.sequenceID)
		_ = c.WriteStructBegin(ctx, "result")
		_ = c.WriteFieldBegin(ctx, "success", thrift.I32, 0)
		_ = c.WriteI32(ctx, status)
		_ = c.WriteFieldStop(ctx)
		_ = c.WriteStructEnd(ctx)
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(c.buffer.Len())), c.buffer.Bytes()...)
}
