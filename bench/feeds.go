package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/apache/thrift/lib/go/thrift"
)

func (h *harness) feedSource(agent *backgroundProcess, v variant) error {
	address, err := agent.waitForListener(sourceIP)
	if err != nil {
		return err
	}
	log, err := os.Open(filepath.Join(h.dir, "access.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	return v.feed(log, address.String())
}

func newLineSender(prefix string) func(io.Reader, string) error {
	return func(log io.Reader, address string) error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		defer conn.Close()
		out, lines := bufio.NewWriterSize(conn, 1<<20), bufio.NewScanner(log)
		for lines.Scan() {
			_, _ = out.Write(append(append(append(out.AvailableBuffer(), prefix...), lines.Bytes()...), '\n')) // Flush returns the error
		}
		if err := lines.Err(); err != nil {
			return err
		}
		return out.Flush()
	}
}

// postLines sends log to an HTTP source, with a thousand events per request.
func postLines(log io.Reader, address string) error {
	type event struct {
		Body string `json:"body"`
	}
	return sendInBatches(log, func(lines []string) error {
		events := make([]event, len(lines))
		for i, line := range lines {
			events[i].Body = line
		}
		body, _ := json.Marshal(events) // cannot fail for strings
		response, err := http.Post("http://"+address, "application/json", bytes.NewReader(body))
		if err != nil {
			return err
		}
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	})
}

// sendThriftBatches sends log to a Thrift source, with a thousand events per call. Like
// Flume's client, it uses the framed transport and the compact protocol.
func sendThriftBatches(log io.Reader, address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, p := context.Background(), thrift.NewTCompactProtocolConf(thrift.NewTFramedTransportConf(thrift.NewStreamTransportRW(conn), nil), nil)
	return sendInBatches(log, func(lines []string) error {
		writeErrors := []error{
			p.WriteMessageBegin(ctx, "appendBatch", thrift.CALL, 1), p.WriteStructBegin(ctx, "args"),
			p.WriteFieldBegin(ctx, "events", thrift.LIST, 1), p.WriteListBegin(ctx, thrift.STRUCT, len(lines)),
		}
		for _, line := range lines {
			writeErrors = append(writeErrors, p.WriteStructBegin(ctx, "event"), p.WriteFieldBegin(ctx, "headers", thrift.MAP, 1),
				p.WriteMapBegin(ctx, thrift.STRING, thrift.STRING, 0), p.WriteFieldBegin(ctx, "body", thrift.STRING, 2),
				p.WriteString(ctx, line), p.WriteFieldStop(ctx), p.WriteStructEnd(ctx))
		}
		writeErrors = append(writeErrors, p.WriteFieldStop(ctx), p.WriteStructEnd(ctx), p.Flush(ctx))
		if err := errors.Join(writeErrors...); err != nil {
			return err
		}
		if _, _, _, err := p.ReadMessageBegin(ctx); err != nil {
			return err
		}
		return p.Skip(ctx, thrift.STRUCT)
	})
}

func sendInBatches(log io.Reader, send func(lines []string) error) error {
	for scanner := bufio.NewScanner(log); ; {
		var lines []string
		for len(lines) < 1000 && scanner.Scan() {
			lines = append(lines, scanner.Text())
		}
		if len(lines) == 0 {
			return scanner.Err()
		}
		if err := send(lines); err != nil {
			return err
		}
	}
}
