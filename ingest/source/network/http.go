package network

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"weir/ingest"
	"weir/ingest/javacompat/keystore"
	"weir/ingest/source/listener"
)

const (
	// maxRequestBytes bounds one request body, and maxInFlightBytes the total of concurrent ones.
	maxRequestBytes  = 16 << 20
	maxInFlightBytes = 4 * maxRequestBytes
	maxHeaderBytes   = 64 << 10

	headerTimeout = 10 * time.Second
	bodyTimeout   = time.Minute
	// channelTimeout bounds a request's wait for free capacity in the channel.
	channelTimeout = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	// shutdownTimeout bounds the wait for in-flight requests at shutdown.
	shutdownTimeout = 4 * time.Second

	jsonHandler = "org.apache.flume.source.http.JSONHandler"
	blobHandler = "org.apache.flume.source.http.BLOBHandler"
)

// BodyFormat specifies how a request is converted to events.
type BodyFormat int

const (
	// JSONEvents parses the body as a JSON array of events.
	JSONEvents BodyFormat = iota
	// RawBody makes the body one event, with the query parameters as headers.
	RawBody
)

// HTTPConfig configures a source that receives events in HTTP requests.
type HTTPConfig struct {
	Host               string `key:"bind" default:"0.0.0.0" help:"the address to listen on"`
	Port               int    `key:"port" required:"" max:"65535" help:"the port to listen on"`
	Format             BodyFormat
	RequiredParameters []string `key:"handler.mandatoryParameters" sep:"," help:"the query parameters that BLOBHandler requires"`
	// TLS is nil for plaintext.
	TLS *tls.Config
	listener.Limit
}

// NewHTTP binds the port and returns the source, which is also an io.Closer.
func NewHTTP(config HTTPConfig, env ingest.Env) (ingest.Source, error) {
	source := &httpSource{logger: env.Logger, sequence: ingest.NewSequence()}
	switch config.Format {
	case JSONEvents:
		source.decode, source.maxBodyBytes = decodeJSON, maxRequestBytes
	case RawBody:
		source.decode, source.maxBodyBytes = config.decodeRawBody, ingest.MaxBatchBytes
	default:
		return nil, fmt.Errorf("unknown body format %d", config.Format)
	}
	l, err := listener.Open(config.Host, config.Port, listener.Options{TLS: config.TLS, MaxConnections: config.MaxConnections, Logger: env.Logger})
	if err != nil {
		return nil, err
	}
	source.Listener = l
	return source, nil
}

// HTTPSettings holds the settings of Flume's http source.
type HTTPSettings struct {
	HTTPConfig
	Handler string `key:"handler" default:"org.apache.flume.source.http.JSONHandler" help:"JSONHandler accepts a list of events of up to 16 MiB; BLOBHandler makes a request of up to 4 MiB one event, with its query parameters as headers"`
	keystore.Server
	Jetty ingest.Properties `key:"SslContextFactory." help:"rejected, because weir does not use Jetty and these keys may require client authentication"`

	_ ingest.Ignored `key:"QueuedThreadPool. HttpConfiguration. ServerConnector." help:"they tune Jetty"`
}

// Check implements ingest.Checker.
func (s *HTTPSettings) Check() error {
	if s.Handler != jsonHandler && s.Handler != blobHandler {
		return ingest.NewSettingError("handler", "weir runs no Java, and has only %s and %s", jsonHandler, blobHandler)
	}
	for key := range s.Jetty {
		return ingest.NewSettingError("SslContextFactory."+key, "weir cannot apply Jetty's TLS settings: use the source's own keys, or a proxy in front of it")
	}
	return s.Server.Check()
}

// Open implements ingest.Settings.
func (s *HTTPSettings) Open(env ingest.Env) (ingest.Source, error) {
	tlsConfig, err := s.LoadTLSConfig()
	if err != nil {
		return nil, err
	}
	config := s.HTTPConfig
	config.TLS = tlsConfig
	if s.Handler == blobHandler {
		config.Format = RawBody
	}
	return NewHTTP(config, env)
}

type httpSource struct {
	*listener.Listener
	logger        *slog.Logger
	sequence      *ingest.Sequence
	decode        func(r *http.Request, body []byte) ([]ingest.Event, error)
	maxBodyBytes  int64
	inFlightBytes atomic.Int64
}

// Run implements ingest.Source.
func (s *httpSource) Run(ctx context.Context, emit ingest.Emit) error {
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if status, err := s.handleRequest(w, r, emit); err != nil {
				s.LogWarning("request rejected", "peer", r.RemoteAddr, "status", status, "error", err)
				http.Error(w, err.Error(), status)
			}
		}),
		BaseContext:    func(net.Listener) context.Context { return ctx },
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout,
		WriteTimeout: bodyTimeout + channelTimeout + headerTimeout,
		ErrorLog:     slog.NewLogLogger(s.logger.Handler(), slog.LevelDebug), // any client can trigger these messages
	}
	serveResult := make(chan error, 1)
	go func() { serveResult <- server.Serve(s.Listener) }()
	select {
	case err := <-serveResult:
		return err
	case <-ctx.Done():
	}
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	_ = server.Shutdown(shutdownCtx) // an interrupted request gets no 200 response
	return server.Close()
}

// handleRequest emits all of a request's events or none, and returns the HTTP status.
func (s *httpSource) handleRequest(w http.ResponseWriter, r *http.Request, emit ingest.Emit) (status int, err error) {
	if r.Method != http.MethodPost && r.Method != http.MethodGet {
		w.Header().Set("Allow", "GET, POST")
		return http.StatusMethodNotAllowed, errors.New("send events with POST")
	}
	rejectTooLarge := func() (int, error) {
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the request is over %d MiB: send smaller requests", s.maxBodyBytes>>20)
	}
	if r.ContentLength > s.maxBodyBytes {
		return rejectTooLarge()
	}
	bodyReader := &countingReader{input: http.MaxBytesReader(w, r.Body, s.maxBodyBytes), inFlightBytes: &s.inFlightBytes}
	defer func() { s.inFlightBytes.Add(-bodyReader.bytesRead) }()
	body, err := io.ReadAll(bodyReader)
	var events []ingest.Event
	if err == nil {
		events, err = s.decode(r, body)
	}
	switch _, isOverLimit := errors.AsType[*http.MaxBytesError](err); {
	case isOverLimit:
		return rejectTooLarge()
	case errors.Is(err, errEventLimit):
		return http.StatusRequestEntityTooLarge, err
	case errors.Is(err, errBusy):
		return http.StatusServiceUnavailable, err
	case err != nil:
		return http.StatusBadRequest, err
	case len(events) == 0:
		return http.StatusOK, nil
	}
	ctx, cancel := context.WithTimeout(r.Context(), channelTimeout)
	defer cancel()
	if err := emit(ctx, s.splitIntoBatches(events)...); err != nil {
		return http.StatusServiceUnavailable, errors.New("the channel is full or failing, or the agent is stopping: retry later")
	}
	return http.StatusOK, nil
}

func (s *httpSource) splitIntoBatches(events []ingest.Event) (batches []*ingest.Batch) {
	var startIndex, batchBytes int
	for i := range events {
		size := measureEvents(events[i : i+1])
		batchBytes += size
		if batchBytes > ingest.MaxBatchBytes && i > startIndex {
			batches, startIndex, batchBytes = append(batches, s.sequence.NewBatch(events[startIndex:i:i])), i, size
		}
	}
	return append(batches, s.sequence.NewBatch(events[startIndex:]))
}

func measureEvents(events []ingest.Event) int { return (&ingest.Batch{Events: events}).Size() }

var errBusy = errors.New("too many request bytes are in flight: retry later")

// countingReader returns errBusy when the total of all in-flight bodies exceeds
// maxInFlightBytes.
type countingReader struct {
	input         io.Reader
	bytesRead     int64
	inFlightBytes *atomic.Int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.input.Read(p)
	r.bytesRead += int64(n)
	totalBytes := r.inFlightBytes.Add(int64(n))
	if totalBytes > maxInFlightBytes {
		return n, errBusy
	}
	return n, err
}

func (c *HTTPConfig) decodeRawBody(r *http.Request, body []byte) ([]ingest.Event, error) {
	query := r.URL.Query()
	for _, name := range c.RequiredParameters {
		if !query.Has(name) {
			return nil, fmt.Errorf("the query must have %s", strings.Join(c.RequiredParameters, ", "))
		}
	}
	e := ingest.Event{Body: body}
	for key := range query {
		e.Headers = append(e.Headers, ingest.Header{Key: key, Value: query.Get(key)})
	}
	return []ingest.Event{e}, checkEvent(e)
}
