package keystore

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"os"

	"weir/ingest"
)

// Server holds the TLS settings of a source.
type Server struct {
	SSL              bool   `key:"ssl" old:"enableSSL" default:"false" help:"whether connections use TLS"`
	Keystore         string `key:"keystore" help:"the JKS, PKCS12 or PEM file with the key and its certificate; else $FLUME_SSL_KEYSTORE_PATH"`
	KeystorePassword string `key:"keystore-password" old:"keystorePassword" help:"the password of that file and of its key; else $FLUME_SSL_KEYSTORE_PASSWORD"`
	Algorithms

	_ ingest.Ignored `key:"keystore-type" help:"the type is detected from the file's content"`
}

// Check implements ingest.Checker.
func (s *Server) Check() error { return s.validateIfEnabled(s.SSL) }

// Warnings implements ingest.Warner.
func (s *Server) Warnings() []error {
	if !s.SSL && s.Keystore != "" {
		return []error{ingest.NewSettingError("keystore", "it has no effect, and nothing is encrypted, without ssl = true")}
	}
	return nil
}

// LoadTLSConfig reads the key store. It returns nil if TLS is disabled.
func (s *Server) LoadTLSConfig() (*tls.Config, error) {
	if !s.SSL {
		return nil, nil
	}
	store := resolveStore(s.Keystore, s.KeystorePassword, "FLUME_SSL_KEYSTORE")
	if store.Path == "" {
		return nil, ingest.NewSettingError("keystore", "ssl = true needs it, or $FLUME_SSL_KEYSTORE_PATH")
	}
	config, err := s.applyEnvironment().NewTLSConfig()
	if err != nil {
		return nil, err
	}
	cert, err := store.LoadCertificate("")
	if err != nil {
		return nil, &ingest.SettingError{Key: "keystore", Err: err}
	}
	config.Certificates = []tls.Certificate{cert}
	return config, nil
}

// Client holds the TLS settings of a sink.
type Client struct {
	SSL                bool   `key:"ssl" default:"false" help:"whether the connection uses TLS"`
	Truststore         string `key:"truststore" help:"the JKS, PKCS12 or PEM file of certificates to trust; else $FLUME_SSL_TRUSTSTORE_PATH, else the system's"`
	TruststorePassword string `key:"truststore-password" help:"the password of that file; else $FLUME_SSL_TRUSTSTORE_PASSWORD"`
	TrustAll           bool   `key:"trust-all-certs" default:"false" help:"whether to accept any certificate, which lets a man in the middle read the events"`
	VerifyHostname     bool   `key:"verify-hostname" default:"false" help:"whether the certificate must also match the host name, which Flume never checks"`
	Algorithms

	_ ingest.Ignored `key:"truststore-type" help:"the type is detected from the file's content"`
}

// Check implements ingest.Checker.
func (c *Client) Check() error {
	if c.VerifyHostname && (c.TrustAll || !c.SSL) {
		return ingest.NewSettingError("verify-hostname", "it needs ssl = true and trust-all-certs = false")
	}
	return c.validateIfEnabled(c.SSL)
}

// Warnings implements ingest.Warner.
func (c *Client) Warnings() []error {
	switch {
	case !c.SSL && c.Truststore != "":
		return []error{ingest.NewSettingError("truststore", "it has no effect, and nothing is encrypted, without ssl = true")}
	case c.SSL && !c.TrustAll && !c.VerifyHostname && c.getTrustStore().Path == "":
		return []error{ingest.NewSettingError("ssl", "any publicly trusted certificate will be accepted; set truststore, or verify-hostname = true")}
	}
	return nil
}

func (c *Client) getTrustStore() Store {
	return resolveStore(c.Truststore, c.TruststorePassword, "FLUME_SSL_TRUSTSTORE")
}

// LoadTLSConfig reads the trust store, for connections to host. It returns nil if TLS is disabled.
func (c *Client) LoadTLSConfig(host string) (*tls.Config, error) {
	if !c.SSL {
		return nil, nil
	}
	config, err := c.applyEnvironment().NewTLSConfig()
	if err != nil {
		return nil, err
	}
	config.ServerName = host
	config.InsecureSkipVerify = c.TrustAll
	if c.TrustAll {
		return config, nil
	}
	if store := c.getTrustStore(); store.Path != "" {
		config.RootCAs, err = store.LoadCertPool()
		if err != nil {
			return nil, &ingest.SettingError{Key: "truststore", Err: err}
		}
	}
	if !c.VerifyHostname {
		SkipHostnameVerification(config)
	}
	return config, nil
}

func resolveStore(path, password, variablePrefix string) Store {
	return Store{cmp.Or(path, os.Getenv(variablePrefix+"_PATH")), cmp.Or(password, os.Getenv(variablePrefix+"_PASSWORD"))}
}

// SkipHostnameVerification makes a client verify the server's chain against config.RootCAs
// without checking the host name, as Java does.
func SkipHostnameVerification(config *tls.Config) {
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		leaf := state.PeerCertificates[0]
		options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
		for _, chainCert := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(chainCert)
		}
		_, err := leaf.Verify(options)
		if err != nil {
			// Java ignores the expiry of a certificate that is itself in the trust store,
			// and keytool's certificates are valid for only 90 days by default.
			options.CurrentTime = leaf.NotAfter
			if chains, _ := leaf.Verify(options); len(chains) > 0 && len(chains[0]) == 1 {
				return nil
			}
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
}
