package hdfs

import (
	"io/fs"
	"slices"
	"sync"
	"time"

	hdfsrpc "github.com/colinmarc/hdfs/v2"

	"weir/internal/backoff"
)

const (
	// maxSessionAge is how long a session accepts new calls. The next session logs in
	// to Kerberos again.
	maxSessionAge = time.Hour

	initialRetryDelay = 100 * time.Millisecond
	maxRetryDelay     = time.Second
)

// session is a reference-counted connection to a namenode. It stays open while a file uses it.
type session struct {
	*hdfsrpc.Client
	logout    func()
	defaults  hdfsrpc.ServerDefaults
	startedAt time.Time
	refCount  int // guarded by Client.mu; Client.currentSession holds one reference
}

// acquireSession returns a reference to the current session, and connects if there is
// none or it has expired.
func (c *Client) acquireSession() (*session, error) {
	requestedAt := time.Now()
	c.connectMu.Lock()
	defer c.connectMu.Unlock()
	if c.connectFailedAt.After(requestedAt) {
		return nil, c.connectErr // callers that waited for a failed attempt share its error
	}
	c.mu.Lock()
	s, addresses := c.currentSession, c.addresses
	if s != nil {
		s.refCount++
	}
	c.mu.Unlock()
	switch {
	case c.lifetime.Err() != nil:
		return nil, fs.ErrClosed
	case s != nil && time.Since(s.startedAt) < maxSessionAge:
		return s, nil
	case s != nil:
		c.retireSession(s)
		c.releaseSession(s)
	}
	s, err := c.openSession(addresses)
	if err != nil {
		c.rotateNamenodes()
		c.connectErr, c.connectFailedAt = err, time.Now()
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s.refCount = 1
	if c.lifetime.Err() == nil {
		c.currentSession = s
		s.refCount++
	}
	return s, nil
}

func (c *Client) openSession(addresses []string) (*session, error) {
	s := &session{logout: func() {}, startedAt: time.Now()}
	options := c.rpcOptions
	options.Addresses, options.NamenodeDialFunc = addresses, c.newNamenodeDialer()
	if c.useKerberos {
		krb5Client, err := c.credentials.Login()
		if err != nil {
			return nil, loginError(err.Error())
		}
		if c.proxyUser != "" {
			// The namenode treats a user name that differs from the ticket's as impersonation.
			krb5Client.Credentials.SetUserName(c.proxyUser)
		}
		options.KerberosClient, s.logout = krb5Client, krb5Client.Destroy
	}
	var err error
	s.Client, err = hdfsrpc.NewClient(options)
	if err != nil {
		s.logout()
		return nil, err
	}
	s.defaults, err = s.ServerDefaults()
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *session) close() {
	s.Close()
	s.logout()
}

// retainSession adds a reference to s, which keeps it open until release is called.
func (c *Client) retainSession(s *session) (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s.refCount++
	return sync.OnceFunc(func() { c.releaseSession(s) })
}

// releaseSession drops a reference to s, and closes s if it was the last.
func (c *Client) releaseSession(s *session) {
	c.mu.Lock()
	s.refCount--
	isUnused := s.refCount == 0
	c.mu.Unlock()
	if isUnused {
		go s.close() // in the background, since it waits for a lease renewal that may block
	}
}

// retireSession stops new calls from using s, and reports whether s was the current session.
func (c *Client) retireSession(s *session) bool {
	c.mu.Lock()
	wasCurrent := c.currentSession == s
	if wasCurrent {
		c.currentSession = nil
	}
	c.mu.Unlock()
	if wasCurrent {
		c.releaseSession(s)
	}
	return wasCurrent
}

// rotateNamenodes makes the next connection try another namenode first, in case the
// first one is unresponsive.
func (c *Client) rotateNamenodes() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addresses = slices.Concat(c.addresses[1:], c.addresses[:1])
}

// Values for isIdempotent: whether a request may be resent after its reply was lost.
const (
	idempotent    = true
	nonIdempotent = false
)

// callNamenode runs request on a session. During a failover or safe mode it retries
// until c.timeout has elapsed. With a single namenode it retries once on a new
// connection. op and path label the error.
func (c *Client) callNamenode(op, path string, isIdempotent bool, request func(*session) error) error {
	deadline := time.Now().Add(c.timeout)
	retryBackoff := backoff.New(initialRetryDelay, maxRetryDelay)
	for attempt := 0; ; attempt++ {
		wasSent, err := c.sendRequest(request)
		if err == nil {
			return nil
		}
		shouldRetry := time.Now().Before(deadline)
		switch {
		case isDefinitive(err):
			shouldRetry = shouldRetry && isRetryLater(err)
		case wasSent && !isIdempotent && !isUndelivered(err):
			shouldRetry = false
		case attempt == 0:
			shouldRetry = shouldRetry || wasSent || c.canFailOver
		default:
			shouldRetry = shouldRetry && c.canFailOver
		}
		if !shouldRetry {
			return c.wrapError(op, path, err)
		}
		if attempt > 0 { // the first retry is immediate
			time.Sleep(retryBackoff.NextDelay())
		}
	}
}

// sendRequest runs request once, and retires the session after a transport failure.
// wasSent is false if no session could be opened.
func (c *Client) sendRequest(request func(*session) error) (wasSent bool, err error) {
	s, err := c.acquireSession()
	if err != nil {
		return false, err
	}
	defer c.releaseSession(s)
	err = request(s)
	if err != nil && !isDefinitive(err) {
		wasCurrent := c.retireSession(s)
		if wasCurrent {
			c.rotateNamenodes()
		}
	}
	return true, err
}
