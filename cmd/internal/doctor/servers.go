package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"weir/cmd/internal/datadir"
	"weir/ingest/kafka"
	"weir/internal/storage"
)

// serverTimeout bounds the wait for a server's response.
const serverTimeout = 5 * time.Second

// Server is a remote service that the user configured.
type Server struct {
	Topic string
	// Hint is the fix that is suggested if Probe fails.
	Hint string
	// Probe contacts the server, and returns the finding to print.
	Probe func(ctx context.Context) (finding string, err error)
}

// CheckServers probes all servers concurrently.
func (r *Report) CheckServers(ctx context.Context, servers []Server) {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	type probeResult struct {
		finding string
		err     error
	}
	results := make([]chan probeResult, len(servers))
	for i, s := range servers {
		results[i] = make(chan probeResult, 2)
		go func() {
			finding, err := s.Probe(ctx)
			results[i] <- probeResult{finding, err}
		}()
		// Some clients ignore ctx.
		defer time.AfterFunc(serverTimeout+time.Second, func() { results[i] <- probeResult{err: fmt.Errorf("no response within %s", serverTimeout)} }).Stop()
	}
	for i, s := range servers {
		result := <-results[i]
		if result.err != nil {
			r.PrintFailure(s.Topic, fmt.Errorf("%w: %s", result.err, s.Hint))
		} else {
			r.PrintOK(s.Topic, "%s", result.finding)
		}
	}
}

// NewKafkaServer returns a Server that queries the brokers of client for topic.
func NewKafkaServer(client kafka.ClientConfig, topic string) Server {
	brokers := strings.Join(client.Brokers, ",")
	return Server{"kafka", "check the brokers, and --kafka-config", func(ctx context.Context) (string, error) {
		partitionCount, err := client.CountPartitions(ctx, topic, serverTimeout)
		if partitionCount == 0 {
			return fmt.Sprintf("%s responds, and has no topic %s yet: create it, unless the brokers do", brokers, topic), err
		}
		return fmt.Sprintf("%s responds, and the topic %s has %d partitions", brokers, topic, partitionCount), err
	}}
}

// NewStorageServer returns a Server that checks that the directory at url, on HDFS or a
// local disk, is writable. flag is the option that sets url.
func NewStorageServer(flag, url string, access storage.Options) Server {
	return Server{strings.TrimPrefix(flag, "--"), "check " + flag + ", and that weir's user may write there", func(context.Context) (string, error) {
		access.Timeout = serverTimeout
		fsys, dir, err := storage.Resolve(url, access)
		if err != nil {
			return "", err
		}
		defer fsys.Close()
		_, err = checkWritable(fsys, dir)
		return url + " can be written to", err
	}}
}

// CheckPortOwner checks that address, which is in use, belongs to a healthy weir run on dir.
// flag is the option that sets address.
func (r *Report) CheckPortOwner(ctx context.Context, topic, address, flag string, dir datadir.Dir) {
	state, errorMessages, _ := strings.Cut(strings.TrimSpace(fetchHealth(ctx, address)), "\n")
	switch {
	case !dir.IsInUse() || state != "ok" && state != "stuck":
		r.PrintFailure(topic, fmt.Errorf("%s is in use by a process other than a weir run on this data directory: stop that process, or choose another port with %s", address, flag))
	case state == "ok":
		r.PrintOK(topic, "weir is serving at http://%s/, and is healthy", address)
	case errorMessages == "":
		r.PrintFailure(topic, fmt.Errorf("weir is serving at http://%s/, but a component is unhealthy: see its log", address))
	default:
		r.PrintFailure(topic, errors.New("weir is unhealthy: "+errorMessages))
	}
}

// fetchHealth returns the body of /healthz at address, or "" on any error. It sends no
// password, since an unknown process may own the port.
func fetchHealth(ctx context.Context, address string) string {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/healthz", nil)
	if err != nil {
		return ""
	}
	response, err := new(http.Transport).RoundTrip(request) // no proxy, and no redirect
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
	return string(body)
}
