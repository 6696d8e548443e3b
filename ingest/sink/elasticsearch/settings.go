package elasticsearch

import (
	"crypto/tls"
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"weir/ingest"
	"weir/ingest/codec/escape"
	"weir/ingest/javacompat/keystore"
)

// Settings holds the settings of Flume's elasticsearch sink.
type Settings struct {
	HostNames []string `key:"hostNames" required:"" sep:"," help:"the HTTP addresses of one cluster, each HOST:PORT or an http or https URL"`
	Client    string   `key:"client" default:"transport" oneof:"transport rest" help:"weir always uses HTTP; rest allows a host without a port, which defaults to 80 or 443"`
	// Check sets the fields of Config that have no key, except TLS.
	Config
	Builder    string `key:"indexNameBuilder" default:"TimeBasedIndexNameBuilder" help:"SimpleIndexNameBuilder omits the date; either name may include its Java package"`
	DateFormat string `key:"indexNameBuilder.dateFormat" default:"yyyy-MM-dd" help:"the date in the index name, made of yyyy, yy, MM, dd and HH"`
	TimeZone   string `key:"indexNameBuilder.timeZone" default:"UTC" help:"the time zone of that date"`
	Serializer string `key:"serializer" default:"ElasticSearchLogStashEventSerializer" help:"or ElasticSearchDynamicSerializer; either name may include its Java package"`
	TTL        string `key:"ttl" help:"only causes a warning, because servers no longer support per-document expiry"`

	SSL                bool   `key:"ssl" default:"false" help:"whether a HOST:PORT means https"`
	Truststore         string `key:"truststore" help:"the JKS, PKCS12 or PEM file of certificates to trust, else the system's; the certificate must name the host"`
	TruststorePassword string `key:"truststore-password" help:"the password of that file"`
	Keystore           string `key:"keystore" help:"the JKS, PKCS12 or PEM file with a client certificate and its key"`
	KeystorePassword   string `key:"keystore-password" help:"the password of that file and of its key"`

	_ ingest.Ignored `key:"indexType" help:"indices no longer have types"`
	_ ingest.Ignored `key:"clusterName" help:"HTTP does not name the cluster"`
	_ ingest.Ignored `key:"truststore-type keystore-type" help:"the file's type is detected from its content"`
}

const transportPort = "9300"

// Check implements ingest.Checker.
func (s *Settings) Check() error {
	s.URLs = nil
	for _, name := range s.HostNames {
		host, err := s.parseHost(name)
		if err != nil {
			return err
		}
		s.URLs = append(s.URLs, host)
	}
	switch {
	case len(s.URLs) == 0:
		return ingest.NewSettingError("hostNames", "the list contains no host")
	case s.APIKey != "" && s.Username != "":
		return ingest.NewSettingError("apiKey", "set either it or username")
	case (s.Username == "") != (s.Password == ""):
		return ingest.NewSettingError("username", "set both it and password, or neither")
	}
	switch getSimpleClassName(s.Serializer) {
	case "ElasticSearchLogStashEventSerializer":
		s.Layout = LogstashLayout
	case "ElasticSearchDynamicSerializer":
		s.Layout = DynamicLayout
	default:
		return ingest.NewSettingError("serializer", "weir cannot load %s; use ElasticSearchLogStashEventSerializer or ElasticSearchDynamicSerializer, and an ingest pipeline for anything more", s.Serializer)
	}
	return s.parseIndexSettings()
}

var dateFormatPattern = regexp.MustCompile(`^((yyyy|yy|MM|dd|HH)[-._]?)+$`)

// parseIndexSettings sets DateSuffix and DateZone, and validates IndexName.
func (s *Settings) parseIndexSettings() (err error) {
	switch getSimpleClassName(s.Builder) {
	case "SimpleIndexNameBuilder":
		s.DateSuffix = ""
	case "TimeBasedIndexNameBuilder":
		if !dateFormatPattern.MatchString(s.DateFormat) || len(s.DateFormat) > 32 {
			return ingest.NewSettingError("indexNameBuilder.dateFormat", "weir supports yyyy, yy, MM, dd and HH, joined by - . or _; for other formats, use SimpleIndexNameBuilder and escapes in indexName")
		}
		s.DateSuffix = "-" + strings.NewReplacer("yyyy", "%Y", "yy", "%y", "MM", "%m", "dd", "%d", "HH", "%H").Replace(s.DateFormat)
	default:
		return ingest.NewSettingError("indexNameBuilder", "weir cannot load %s; use TimeBasedIndexNameBuilder or SimpleIndexNameBuilder, with escapes in indexName", s.Builder)
	}
	s.DateZone, err = escape.LoadZone(s.TimeZone)
	if err != nil {
		return &ingest.SettingError{Key: "indexNameBuilder.timeZone", Err: err}
	}
	if _, err := newIndexNamer(s.Config); err != nil {
		return &ingest.SettingError{Key: "indexName", Err: err}
	}
	return nil
}

func getSimpleClassName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

func (s *Settings) parseHost(name string) (*url.URL, error) {
	if strings.Contains(name, "@") {
		return nil, ingest.NewSettingError("hostNames", "take the credentials out of the address, and set username and password")
	}
	address, isURL := name, strings.Contains(name, "://")
	if !isURL && s.SSL {
		address = "https://" + name
	} else if !isURL {
		address = "http://" + name
	}
	host, err := url.Parse(address)
	switch {
	case err != nil || host.Hostname() == "" || host.RawQuery != "" || host.Scheme != "http" && host.Scheme != "https":
		name, _, _ = strings.Cut(name, "?")
		return nil, ingest.NewSettingError("hostNames", "%q is neither HOST:PORT nor an http or https URL with no query", name)
	case host.Port() == transportPort:
		return nil, ingest.NewSettingError("hostNames", "%s is the port of the old transport protocol, which servers no longer offer to clients; write the HTTP port, usually %s",
			host.Host, strings.TrimSuffix(host.Host, transportPort)+"9200")
	case host.Port() == "" && !isURL && s.Client == "transport":
		return nil, ingest.NewSettingError("hostNames", "%s has no port, which with client = transport means the old transport protocol on %s; write the HTTP port, usually %[1]s:9200", host.Host, transportPort)
	case host.Scheme == "http" && (s.SSL || s.Truststore != "" || s.Keystore != ""):
		return nil, ingest.NewSettingError("hostNames", "%s would not be encrypted, although TLS is configured; write https://%[1]s", host.Host)
	}
	return host, nil
}

// Warnings implements ingest.Warner.
func (s *Settings) Warnings() (warnings []error) {
	if s.TTL != "" {
		warnings = append(warnings, ingest.NewSettingError("ttl", "the documents will not expire; give the indices a lifecycle policy that deletes them"))
	}
	for _, host := range s.URLs {
		address, _ := netip.ParseAddr(host.Hostname())
		if s.buildAuthorization() != "" && host.Scheme == "http" && !address.IsLoopback() && host.Hostname() != "localhost" {
			warnings = append(warnings, ingest.NewSettingError("hostNames", "the credentials go to %s unencrypted; write https://%[1]s", host.Host))
		}
	}
	return warnings
}

func (s *Settings) loadTLSConfig() (config *tls.Config, err error) {
	config = &tls.Config{}
	if s.Truststore != "" {
		config.RootCAs, err = keystore.Store{Path: s.Truststore, Password: s.TruststorePassword}.LoadCertPool()
		if err != nil {
			return nil, &ingest.SettingError{Key: "truststore", Err: err}
		}
	}
	if s.Keystore != "" {
		cert, err := keystore.Store{Path: s.Keystore, Password: s.KeystorePassword}.LoadCertificate("")
		if err != nil {
			return nil, &ingest.SettingError{Key: "keystore", Err: err}
		}
		config.Certificates = []tls.Certificate{cert}
	}
	return config, nil
}

// Open implements ingest.Settings.
func (s *Settings) Open(env ingest.Env) (ingest.Sink, error) {
	tlsConfig, err := s.loadTLSConfig()
	if err != nil {
		return nil, err
	}
	config := s.Config
	config.TLS = tlsConfig
	return New(config, env)
}
