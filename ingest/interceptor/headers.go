package interceptor

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"weir/ingest"
	"weir/ingest/javacompat/javaregex"
	"weir/internal/machine"
)

// TimestampConfig configures NewTimestamp.
type TimestampConfig struct {
	Header           string `key:"headerName" default:"timestamp" help:"the header to set"`
	PreserveExisting bool   `key:"preserveExisting" default:"false" help:"keep a header that is already set"`
}

// NewTimestamp returns an interceptor that sets a header to the time of collection, in
// Unix milliseconds.
func NewTimestamp(config TimestampConfig) (ingest.Interceptor, error) {
	if config.Header == "" {
		return nil, errNoHeader
	}
	return interceptorFunc(func(b *ingest.Batch) {
		b.SetHeader(config.Header, strconv.FormatInt(time.Now().UnixMilli(), 10), config.PreserveExisting)
	}), nil
}

// TimestampSettings are the properties of Flume's timestamp interceptor.
type TimestampSettings TimestampConfig

// Open implements ingest.Settings.
func (s *TimestampSettings) Open(ingest.Env) (ingest.Interceptor, error) {
	return NewTimestamp(TimestampConfig(*s))
}

// HostIdentifier selects the value that identifies this machine.
type HostIdentifier int

// The values of HostIdentifier.
const (
	// Hostname is the kernel's host name, which does not depend on a resolver.
	Hostname HostIdentifier = iota
	// FullyQualifiedName is the name that the resolver returns for this machine.
	FullyQualifiedName
	// IPAddress is the address of this machine.
	IPAddress
)

// HostConfig configures NewHost.
type HostConfig struct {
	Header           string `key:"hostHeader" default:"host" help:"the header to set"`
	PreserveExisting bool   `key:"preserveExisting" default:"false" help:"keep a header that is already set"`
	Identifier       HostIdentifier
}

// NewHost returns an interceptor that sets a header to this machine's name or address.
func NewHost(config HostConfig) (ingest.Interceptor, error) {
	var host string
	switch config.Identifier {
	case Hostname:
		host = machine.GetHostname()
	case FullyQualifiedName:
		host = machine.LookupFQDN()
	case IPAddress:
		host = machine.LookupAddress()
	default:
		return nil, fmt.Errorf("unknown host identifier %d", config.Identifier)
	}
	return NewStatic(StaticConfig{Header: config.Header, Value: host, PreserveExisting: config.PreserveExisting})
}

// HostSettings are the properties of Flume's host interceptor.
type HostSettings struct {
	HostConfig
	UseIP bool `key:"useIP" default:"true" help:"use the machine's IP address instead of its fully qualified name"`
}

// Open implements ingest.Settings.
func (s *HostSettings) Open(ingest.Env) (ingest.Interceptor, error) {
	config := s.HostConfig
	config.Identifier = FullyQualifiedName
	if s.UseIP {
		config.Identifier = IPAddress
	}
	return NewHost(config)
}

// StaticConfig configures NewStatic.
type StaticConfig struct {
	Header           string `key:"key" default:"key" help:"the header to set"`
	Value            string `key:"value" default:"value" help:"its value"`
	PreserveExisting bool   `key:"preserveExisting" default:"true" help:"keep a header that is already set"`
}

// NewStatic returns an interceptor that sets a header of every event to a constant.
func NewStatic(config StaticConfig) (ingest.Interceptor, error) {
	if config.Header == "" {
		return nil, errNoHeader
	}
	return interceptorFunc(func(b *ingest.Batch) { b.SetHeader(config.Header, config.Value, config.PreserveExisting) }), nil
}

// StaticSettings are the properties of Flume's static interceptor.
type StaticSettings StaticConfig

// Open implements ingest.Settings.
func (s *StaticSettings) Open(ingest.Env) (ingest.Interceptor, error) {
	return NewStatic(StaticConfig(*s))
}

// RemoveHeaderConfig configures NewRemoveHeader.
type RemoveHeaderConfig struct {
	Names []string
	// NamePattern, if set, selects further headers by name.
	NamePattern javaregex.Whole
}

// NewRemoveHeader returns an interceptor that removes the selected headers from every event.
func NewRemoveHeader(config RemoveHeaderConfig, env ingest.Env) ingest.Interceptor {
	reporter := newErrorReporter(env, "remove_header kept a header because matching its name failed")
	return interceptorFunc(func(b *ingest.Batch) {
		shouldRemoveByKey := map[string]bool{}
		b.RemoveHeaders(func(key string) bool {
			shouldRemove, isCached := shouldRemoveByKey[key]
			if !isCached {
				matches, err := config.NamePattern.MatchString(key)
				reporter.reportError(err)
				shouldRemove = matches || slices.Contains(config.Names, key)
				shouldRemoveByKey[key] = shouldRemove
			}
			return shouldRemove
		})
	})
}

// RemoveHeaderSettings are the properties of Flume's remove_header interceptor.
type RemoveHeaderSettings struct {
	Name      string            `key:"withName" help:"a header to remove"`
	List      string            `key:"fromList" help:"several headers to remove"`
	Separator javaregex.Pattern `key:"fromListSeparator" default:"\\s*,\\s*" help:"the pattern that separates the names of fromList"`
	Matching  javaregex.Whole   `key:"matching" help:"remove the headers whose whole name matches this pattern"`
}

// Warnings implements ingest.Warner.
func (s *RemoveHeaderSettings) Warnings() []error {
	if s.Name == "" && s.List == "" && !s.Matching.IsSet() {
		return []error{ingest.NewSettingError("withName", "none of withName, fromList and matching is set, so nothing is removed")}
	}
	return nil
}

// Open implements ingest.Settings.
func (s *RemoveHeaderSettings) Open(env ingest.Env) (ingest.Interceptor, error) {
	separators, err := s.Separator.FindAllSubmatchIndex([]byte(s.List))
	if err != nil {
		return nil, &ingest.SettingError{Key: "fromListSeparator", Err: err}
	}
	names, nameStart := []string{s.Name}, 0
	for _, separator := range separators {
		names = append(names, s.List[nameStart:separator[0]])
		nameStart = separator[1]
	}
	names = append(names, s.List[nameStart:])
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" })
	return NewRemoveHeader(RemoveHeaderConfig{Names: names, NamePattern: s.Matching}, env), nil
}
