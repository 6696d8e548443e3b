package elasticsearch

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	connectTimeout = 10 * time.Second
	// requestTimeout exceeds the minute for which a server waits for a shard.
	requestTimeout = 90 * time.Second
	// hostPenalty is how long a failed host is skipped.
	hostPenalty = 30 * time.Second
	// maxResponseBytes allows an error for each document of a request.
	maxResponseBytes = 64 << 20
	// Requests over expectContinueBytes use Expect: 100-continue, so that the server can reject
	// them before the body is sent. Some servers close the connection during a large body, which
	// loses the status.
	expectContinueBytes = 256 << 10

	bulkQuery = "filter_path=items.*.status,items.*.error,error"
)

var (
	errTooLarge = errors.New("the request exceeds the server's size limit (status 413)")
	errBusy     = errors.New("the server is too busy")
)

type host struct {
	name, bulkURL string
	retryTime     time.Time
}

// cluster sends bulk requests to its hosts in round-robin order.
type cluster struct {
	hosts         []host
	hostIndex     int
	transport     *http.Transport // follows no redirect, so credentials are sent only to the hosts
	authorization string
}

func newCluster(urls []*url.URL, config *tls.Config, authorization string) *cluster {
	c := &cluster{authorization: authorization, transport: &http.Transport{
		DialContext:     (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig: config, TLSHandshakeTimeout: connectTimeout,
		ExpectContinueTimeout: time.Second, IdleConnTimeout: time.Minute, DisableCompression: true,
	}}
	for _, u := range urls {
		bulk := u.JoinPath("_bulk")
		bulk.RawQuery = bulkQuery
		c.hosts = append(c.hosts, host{name: u.Host, bulkURL: bulk.String()})
	}
	return c
}

// sendBulk returns a result for each of the documentCount documents in body.
func (c *cluster) sendBulk(ctx context.Context, body []byte, documentCount int) ([]result, error) {
	var failures []string
	for range c.hosts {
		c.hostIndex = (c.hostIndex + 1) % len(c.hosts)
		h := &c.hosts[c.hostIndex]
		if time.Now().Before(h.retryTime) {
			continue
		}
		results, err := c.postBulk(ctx, h.bulkURL, body, documentCount)
		if err == nil || errors.Is(err, errTooLarge) || errors.Is(err, errBusy) || ctx.Err() != nil {
			return results, err
		}
		h.retryTime, failures = time.Now().Add(hostPenalty), append(failures, h.name+": "+err.Error())
	}
	for i := range c.hosts {
		c.hosts[i].retryTime = time.Time{}
	}
	return nil, errors.New(strings.Join(failures, "; "))
}

func (c *cluster) postBulk(ctx context.Context, bulkURL string, body []byte, documentCount int) ([]result, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, bulkURL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-ndjson")
	request.Header["Idempotency-Key"] = nil // not sent; lets the transport replace a connection that has gone stale
	if c.authorization != "" {
		request.Header.Set("Authorization", c.authorization)
	}
	if len(body) > expectContinueBytes {
		request.Header.Set("Expect", "100-continue")
		request.Close = true // otherwise net/http sends a rejected body anyway, to reuse the connection
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		if errors.Is(err, io.EOF) || strings.Contains(err.Error(), "malformed HTTP") {
			err = fmt.Errorf("%w; is this the server's HTTP port, and does it require https?", err)
		}
		return nil, err
	}
	defer response.Body.Close()
	var decoded struct {
		Items []struct{ Create result }
		Error *serverError
	}
	decoded.Items = make([]struct{ Create result }, 0, documentCount)
	responseBody, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	if err == nil {
		err = json.Unmarshal(responseBody, &decoded)
	}
	switch {
	case response.StatusCode != http.StatusOK:
		return nil, newStatusError(result{response.StatusCode, decoded.Error})
	case err != nil:
		return nil, fmt.Errorf("cannot parse the response as a bulk API response: %w", err)
	case len(decoded.Items) != documentCount:
		return nil, fmt.Errorf("the response has %d results for %d documents; is this Elasticsearch or OpenSearch?", len(decoded.Items), documentCount)
	}
	results := make([]result, documentCount)
	for i, item := range decoded.Items {
		results[i] = item.Create
	}
	return results, nil
}

// newStatusError returns the error for the HTTP status of a whole request.
func newStatusError(r result) error {
	switch {
	case r.Status == http.StatusRequestEntityTooLarge:
		return errTooLarge
	case r.isBusy():
		return fmt.Errorf("%w: %v", errBusy, r)
	case r.Status == http.StatusUnauthorized:
		return errors.New("status 401: check username and password, or apiKey") // the reason may quote them
	case r.Status/100 == 3:
		return fmt.Errorf("%v: weir follows no redirect; put the final address in hostNames", r)
	}
	return errors.New(r.String())
}
