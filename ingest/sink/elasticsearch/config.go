// Package elasticsearch is the sink for Elasticsearch and OpenSearch. It creates each
// document under its event's ID, so that a redelivered event is stored once.
package elasticsearch

import (
	"cmp"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"weir/ingest"
	"weir/ingest/deadletter"
	"weir/ingest/sink/replay"
)

// Config configures an Elasticsearch or OpenSearch sink.
type Config struct {
	// URLs are the http or https base URLs of the hosts of one cluster.
	URLs      []*url.URL
	IndexName string `key:"indexName" default:"flume" help:"the index or data stream, before the date; it may contain escapes"`
	// DateSuffix is appended to IndexName, and holds time escapes such as -%Y-%m-%d.
	DateSuffix string
	// DateZone is the time zone of DateSuffix, or nil for UTC.
	DateZone  *time.Location
	Layout    Layout
	BatchSize int `key:"batchSize" min:"1" help:"the maximum number of documents in a request, which is also limited to 4 MiB"`

	Username string `key:"username" help:"the user, for basic authentication"`
	Password string `key:"password" help:"that user's password"`
	APIKey   string `key:"apiKey" help:"an API key, encoded or as ID:SECRET"`
	// TLS is nil for the system's defaults.
	TLS *tls.Config
}

// New returns the sink, which is also an io.Closer. It does not contact the cluster.
func New(config Config, env ingest.Env) (ingest.Sink, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	namer, err := newIndexNamer(config)
	if err != nil {
		return nil, fmt.Errorf("invalid index name: %w", err)
	}
	clock, err := replay.OpenClock(env)
	if err != nil {
		return nil, err
	}
	return &sink{
		cluster:     newCluster(config.URLs, cmp.Or(config.TLS, &tls.Config{}), config.buildAuthorization()),
		encoder:     encoder{layout: config.Layout, indexNamer: *namer},
		deadLetters: deadletter.New(env), clock: clock,
		maxDocuments: cmp.Or(config.BatchSize, defaultMaxDocuments), maxBytes: maxRequestBytes,
	}, nil
}

func (c *Config) validate() error {
	for i, u := range c.URLs {
		if u.Hostname() == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https" {
			return fmt.Errorf("the host at index %d is not an http or https URL without credentials", i)
		}
	}
	switch {
	case len(c.URLs) == 0:
		return errors.New("no host is configured")
	case c.APIKey != "" && c.Username != "":
		return errors.New("an API key and a user name are mutually exclusive")
	case (c.Username == "") != (c.Password == ""):
		return errors.New("basic authentication needs both a user name and a password")
	case c.BatchSize < 0:
		return fmt.Errorf("the batch size %d is negative", c.BatchSize)
	}
	return nil
}

// buildAuthorization returns the Authorization header, or "" if there are no credentials.
func (c *Config) buildAuthorization() string {
	encode := base64.StdEncoding.EncodeToString
	switch {
	case c.Username != "":
		return "Basic " + encode([]byte(c.Username+":"+c.Password))
	case strings.Contains(c.APIKey, ":"):
		return "ApiKey " + encode([]byte(c.APIKey))
	case c.APIKey != "":
		return "ApiKey " + c.APIKey
	}
	return ""
}
