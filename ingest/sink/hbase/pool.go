package hbase

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tsuna/gohbase/hrpc"
	"github.com/tsuna/gohbase/region"
	"google.golang.org/protobuf/proto"

	"weir/internal/storage"
)

// connectionPool holds gohbase's connections to region servers. gohbase's high-level client is
// not used: it needs a goroutine per row, and hides failures behind retries that continue
// after Close, whereas the pipeline needs each error.
type connectionPool struct {
	timeout     time.Duration
	connections map[string]hrpc.RegionClient
}

func newConnectionPool(timeout time.Duration) *connectionPool {
	return &connectionPool{timeout, map[string]hrpc.RegionClient{}}
}

func (p *connectionPool) connect(ctx context.Context, address string) (hrpc.RegionClient, error) {
	if conn := p.connections[address]; conn != nil {
		return conn, nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	// A queue size of 1 disables gohbase's batching. Its read timeout is effectively disabled,
	// because it can fire on an idle connection.
	const queueSize, readTimeout = 1, 10 * 365 * 24 * time.Hour
	conn := region.NewClient(address, region.RegionClient, queueSize, 0, storage.GetHadoopUserName(), readTimeout, nil)
	if err := conn.Dial(ctx); err != nil {
		return nil, fmt.Errorf("cannot connect to the region server %s; is it up, and does its name resolve here?", address)
	}
	p.connections[address] = conn
	return conn, nil
}

// sendRequest sends request on conn and waits for the response. It is safe for concurrent use.
func (p *connectionPool) sendRequest(ctx context.Context, conn hrpc.RegionClient, request hrpc.Call) (proto.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	defer context.AfterFunc(ctx, conn.Close)() // closing interrupts a blocked write and completes the request
	conn.QueueRPC(request)
	var response hrpc.RPCResult
	select {
	case response = <-request.ResultChan():
	case <-ctx.Done():
	}
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("no response from the region server %s: %w", conn.Addr(), ctx.Err())
	case errors.Is(response.Error, region.ErrClientClosed):
		return nil, fmt.Errorf("the region server %s closed the connection; it has stopped, or requires Kerberos or TLS", conn.Addr())
	case response.Error != nil:
		return nil, newServerException(conn.Addr(), response.Error.Error())
	}
	return response.Msg, nil
}

func (p *connectionPool) close() {
	for _, conn := range p.connections {
		conn.Close()
	}
	clear(p.connections)
}

// serverException is a region server's Java exception, without its stack trace.
type serverException struct{ server, message string }

func (e *serverException) Error() string {
	return fmt.Sprintf("the region server %s returned %.500s", e.server, e.message)
}

var stackTracePattern = regexp.MustCompile(`(?s)^.*?HBase Java exception \S+\n|\n\s+at .*|\b(org|java)(\.[a-z0-9]+)+\.`)

func newServerException(server, trace string) *serverException {
	return &serverException{server, strings.Join(strings.Fields(stackTracePattern.ReplaceAllString(trace, "")), " ")}
}
