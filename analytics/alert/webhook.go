package alert

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"
)

const postTimeout = 10 * time.Second

// errPermanent marks a delivery failure that a retry cannot fix.
var errPermanent = errors.New("not retrying")

// Webhook posts events. Its URL is a secret, so no error includes it.
type Webhook struct {
	url      string
	template *Template
	client   *http.Client
}

// NewWebhook returns a Webhook for address, which must be an absolute HTTP or HTTPS URL.
func NewWebhook(address string, template *Template) (*Webhook, error) {
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("expected an absolute URL that starts with https:// or http://")
	}
	return &Webhook{address, template, &http.Client{
		Timeout: postTimeout,
		// Following a redirect would turn the POST into a GET, and silently lose the event.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (w *Webhook) postEvent(ctx context.Context, e Event) error {
	body, err := w.template.render(e)
	if err != nil {
		return fmt.Errorf("the template failed: %w; %w", err, errPermanent)
	}
	if len(body) == 0 {
		return nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(body))
	if err != nil {
		return redactError(err)
	}
	request.Close = true // events are hours apart
	request.Header.Set("Content-Type", w.template.contentType())
	request.Header.Set("User-Agent", "weir")
	response, err := w.client.Do(request)
	if err != nil {
		return redactError(err)
	}
	response.Body.Close()
	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge,
		status == http.StatusUnsupportedMediaType, status == http.StatusUnprocessableEntity:
		return fmt.Errorf("the request body was rejected with status %d: check --webhook-template; %w", status, errPermanent)
	default:
		return fmt.Errorf("unexpected status %d %s", status, http.StatusText(status))
	}
}

// redactError replaces err with a new error, since any error in its chain may quote part of the URL.
func redactError(err error) error {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return errors.New("the request timed out")
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("cannot resolve the host name")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the TLS certificate is untrusted or does not match the host name")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return errors.New("the connection closed without an HTTP response")
}
