package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	saslkerberos "github.com/twmb/franz-go/pkg/sasl/kerberos"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"weir/ingest"
	"weir/ingest/javacompat/keystore"
	"weir/internal/kerberos"
)

const (
	jaasKey                 = "sasl.jaas.config"
	hostnameVerificationKey = "identification.algorithm" // after "ssl.endpoint."
)

// SecurityConfig holds the TLS and SASL properties of Java's client. Errors never include a secret.
type SecurityConfig struct {
	Protocol string `key:"security.protocol" default:"PLAINTEXT" oneof:"PLAINTEXT SSL SASL_PLAINTEXT SASL_SSL"`

	TruststorePath     string   `key:"ssl.truststore.location"`
	TruststorePassword string   `key:"ssl.truststore.password"`
	TrustedPEM         string   `key:"ssl.truststore.certificates"`
	KeystorePath       string   `key:"ssl.keystore.location"`
	KeystorePassword   string   `key:"ssl.keystore.password"`
	KeyPassword        string   `key:"ssl.key.password"`
	KeyPEM             string   `key:"ssl.keystore.key"`
	ChainPEM           string   `key:"ssl.keystore.certificate.chain"`
	TLSVersions        []string `key:"ssl.enabled.protocols" sep:","`
	CipherSuites       []string `key:"ssl.cipher.suites" sep:","`
	// Endpoint is a map because its only key, identification.algorithm, is significant when empty.
	Endpoint ingest.Properties `key:"ssl.endpoint."`

	SASLMechanism   string `key:"sasl.mechanism" default:"GSSAPI" oneof:"GSSAPI PLAIN SCRAM-SHA-256 SCRAM-SHA-512"`
	JAASConfig      string `key:"sasl.jaas.config"`
	KerberosService string `key:"sasl.kerberos.service.name"`

	// A store's type is detected from its content. The other keys configure Java internals.
	_ ingest.Ignored `key:"ssl.truststore.type ssl.keystore.type ssl.protocol ssl.keymanager.algorithm ssl.trustmanager.algorithm"`
	_ ingest.Ignored `key:"sasl.kerberos.kinit.cmd sasl.kerberos.min.time.before.relogin sasl.kerberos.ticket.renew.jitter sasl.kerberos.ticket.renew.window.factor"`

	jaasOptions map[string]string // parsed from JAASConfig
}

func isSecurityKey(key string) bool {
	return strings.HasPrefix(key, "ssl.") || strings.HasPrefix(key, "sasl.") || strings.HasPrefix(key, "security.")
}

func (s *SecurityConfig) usesTLS() bool  { return strings.HasSuffix(s.Protocol, "SSL") }
func (s *SecurityConfig) usesSASL() bool { return strings.HasPrefix(s.Protocol, "SASL") }

// Check implements ingest.Checker.
func (s *SecurityConfig) Check() error {
	if !slices.Contains([]string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}, s.Protocol) {
		return ingest.NewSettingError("security.protocol", "unknown protocol %q", s.Protocol)
	}
	for key, value := range s.Endpoint {
		if key != hostnameVerificationKey || value != "" && !strings.EqualFold(value, "https") {
			return ingest.NewSettingError("ssl.endpoint."+key, "set ssl.endpoint.%s to https, or to an empty value to accept any host name", hostnameVerificationKey)
		}
	}
	switch {
	case !s.usesTLS() && s.TruststorePath+s.TrustedPEM+s.KeystorePath+s.KeyPEM != "":
		return ingest.NewSettingError("security.protocol", "with %s the key and trust stores are unused; set SSL or SASL_SSL, or remove them", s.Protocol)
	case !s.usesSASL() && s.JAASConfig != "":
		return ingest.NewSettingError("security.protocol", "with %s, %s is unused; set SASL_SSL, or remove it", s.Protocol, jaasKey)
	case s.TruststorePath != "" && s.TrustedPEM != "":
		return ingest.NewSettingError("ssl.truststore.certificates", "set this or ssl.truststore.location, not both")
	case s.KeystorePath != "" && s.KeyPEM != "":
		return ingest.NewSettingError("ssl.keystore.key", "set this or ssl.keystore.location, not both")
	case (s.KeyPEM == "") != (s.ChainPEM == ""):
		return ingest.NewSettingError("ssl.keystore.key", "set both this and ssl.keystore.certificate.chain, or neither")
	case s.usesSASL():
		return s.parseJAASConfig()
	}
	return nil
}

var (
	jaasEntryPattern  = regexp.MustCompile(`(?s)^[\w.$]+\s+(?i:required|requisite|sufficient|optional)\b(.*?)\s*;?$`)
	jaasOptionPattern = regexp.MustCompile(`(?s)^\s*([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s"';]+))`)
	jaasEscapePattern = regexp.MustCompile(`(?s)\\(.)`)
)

func (s *SecurityConfig) parseJAASConfig() error {
	const expectedSyntax = `MODULE required username="..." password="...";`
	entry := jaasEntryPattern.FindStringSubmatch(s.JAASConfig)
	if s.JAASConfig == "" {
		return ingest.NewSettingError(jaasKey, "it is not set, and weir reads no JAAS file; copy the KafkaClient entry here, as in %s", expectedSyntax)
	} else if entry == nil {
		return ingest.NewSettingError(jaasKey, "it is not of the form %s", expectedSyntax)
	}
	s.jaasOptions = map[string]string{}
	for unparsed := entry[1]; unparsed != ""; {
		option := jaasOptionPattern.FindStringSubmatch(unparsed)
		if option == nil {
			return ingest.NewSettingError(jaasKey, "it is not one entry of the form %s", expectedSyntax)
		}
		s.jaasOptions[option[1]] = jaasEscapePattern.ReplaceAllString(option[2]+option[3], "$1") + option[4]
		unparsed = unparsed[len(option[0]):]
	}
	s.KerberosService = cmp.Or(s.KerberosService, s.jaasOptions["serviceName"])
	switch {
	case !slices.Contains([]string{"GSSAPI", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"}, s.SASLMechanism):
		return ingest.NewSettingError("sasl.mechanism", "unknown mechanism %q", s.SASLMechanism)
	case s.SASLMechanism != "GSSAPI" && (s.jaasOptions["username"] == "" || s.jaasOptions["password"] == ""):
		return ingest.NewSettingError(jaasKey, "%s needs a username and a password", s.SASLMechanism)
	case s.SASLMechanism != "GSSAPI":
		return nil
	case s.jaasOptions["password"] != "":
		return ingest.NewSettingError("sasl.mechanism", "GSSAPI takes no password; set PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512")
	case s.KerberosService == "":
		return ingest.NewSettingError("sasl.kerberos.service.name", "GSSAPI needs it; it is usually kafka")
	case s.jaasOptions["keyTab"] != "" && s.jaasOptions["principal"] == "":
		return ingest.NewSettingError(jaasKey, "a keyTab needs a principal")
	case s.jaasOptions["ticketCache"] != "":
		return ingest.NewSettingError(jaasKey, "set the ticket cache in KRB5CCNAME, not in ticketCache")
	}
	return nil
}

func (s *SecurityConfig) buildOptions() (options []kgo.Opt, err error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	if s.usesSASL() {
		options = append(options, kgo.SASL(s.newSASLMechanism()))
	}
	if !s.usesTLS() {
		return options, nil
	}
	config, err := s.loadTLSConfig()
	return append(options, kgo.DialTLSConfig(config)), err
}

func (s *SecurityConfig) newSASLMechanism() sasl.Mechanism {
	user, password := s.jaasOptions["username"], s.jaasOptions["password"]
	scramAuth := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(s.jaasOptions["tokenauth"], "true")}
	switch s.SASLMechanism {
	case "PLAIN":
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	case "SCRAM-SHA-256":
		return scramAuth.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		return scramAuth.AsSha512Mechanism()
	}
	return saslkerberos.Kerberos(func(context.Context) (saslkerberos.Auth, error) {
		client, err := kerberos.Credentials{Principal: s.jaasOptions["principal"], Keytab: s.jaasOptions["keyTab"]}.Login()
		return saslkerberos.Auth{Client: client, Service: s.KerberosService}, err
	})
}

func (s *SecurityConfig) loadTLSConfig() (*tls.Config, error) {
	config, err := keystore.Algorithms{IncludeProtocols: s.TLSVersions, IncludeSuites: s.CipherSuites}.NewTLSConfig()
	if err != nil {
		return nil, mapErrorKeys(err, func(key string) string {
			if strings.HasSuffix(key, "protocols") {
				return "ssl.enabled.protocols"
			}
			return "ssl.cipher.suites"
		})
	}
	if s.TruststorePath != "" {
		config.RootCAs, err = keystore.Store{Path: s.TruststorePath, Password: s.TruststorePassword}.LoadCertPool()
		if err != nil {
			return nil, &ingest.SettingError{Key: "ssl.truststore.location", Err: err}
		}
	} else if s.TrustedPEM != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(restorePEMLineBreaks(s.TrustedPEM)) {
			return nil, ingest.NewSettingError("ssl.truststore.certificates", "it contains no PEM certificate")
		}
	}
	if s.KeystorePath+s.KeyPEM != "" {
		certificate, err := s.loadClientCertificate()
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if algorithm, isSet := s.Endpoint[hostnameVerificationKey]; isSet && algorithm == "" {
		keystore.SkipHostnameVerification(config)
	}
	return config, nil
}

func (s *SecurityConfig) loadClientCertificate() (certificate tls.Certificate, err error) {
	key := "ssl.keystore.key"
	switch {
	case s.KeystorePath != "":
		key = "ssl.keystore.location"
		certificate, err = keystore.Store{Path: s.KeystorePath, Password: s.KeystorePassword}.LoadCertificate(s.KeyPassword)
	case strings.Contains(s.KeyPEM, "ENCRYPTED"):
		err = errors.New("encrypted PEM keys are not supported; put the key in a PKCS12 file and set ssl.keystore.location")
	default:
		certificate, err = tls.X509KeyPair(restorePEMLineBreaks(s.ChainPEM), restorePEMLineBreaks(s.KeyPEM))
	}
	if err != nil {
		return certificate, &ingest.SettingError{Key: key, Err: err}
	}
	return certificate, nil
}

var pemBoundaryPattern = regexp.MustCompile(`\s*(-----(?:BEGIN|END) [A-Z0-9 ]+-----)\s*`)

// restorePEMLineBreaks restores the line breaks around PEM boundaries, which a properties file removes.
func restorePEMLineBreaks(text string) []byte {
	return pemBoundaryPattern.ReplaceAll([]byte(text), []byte("\n$1\n"))
}
