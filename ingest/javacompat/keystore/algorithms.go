package keystore

import (
	"crypto/tls"
	"os"
	"slices"
	"strings"

	"weir/ingest"
)

// Algorithms selects protocols and cipher suites by their Java names. As in Java, an
// unsupported name is ignored.
type Algorithms struct {
	IncludeProtocols []string `key:"include-protocols" sep:"," help:"the only protocols to use; else $FLUME_SSL_INCLUDE_PROTOCOLS, else TLSv1.2 and TLSv1.3"`
	ExcludeProtocols []string `key:"exclude-protocols" old:"excludeProtocols" sep:"," help:"protocols not to use; else $FLUME_SSL_EXCLUDE_PROTOCOLS"`
	IncludeSuites    []string `key:"include-cipher-suites" sep:"," help:"the only cipher suites to use, where any TLS 1.3 suite enables them all; else $FLUME_SSL_INCLUDE_CIPHERSUITES"`
	ExcludeSuites    []string `key:"exclude-cipher-suites" sep:"," help:"cipher suites not to use; else $FLUME_SSL_EXCLUDE_CIPHERSUITES"`
}

// applyEnvironment returns a with each empty list set from Flume's environment variable.
func (a Algorithms) applyEnvironment() Algorithms {
	setDefault := func(list *[]string, variable string) {
		if len(*list) == 0 {
			*list = strings.Fields(strings.ReplaceAll(os.Getenv(variable), ",", " "))
		}
	}
	setDefault(&a.IncludeProtocols, "FLUME_SSL_INCLUDE_PROTOCOLS")
	setDefault(&a.ExcludeProtocols, "FLUME_SSL_EXCLUDE_PROTOCOLS")
	setDefault(&a.IncludeSuites, "FLUME_SSL_INCLUDE_CIPHERSUITES")
	setDefault(&a.ExcludeSuites, "FLUME_SSL_EXCLUDE_CIPHERSUITES")
	return a
}

// NewTLSConfig returns a configuration in which only the versions and cipher suites are set.
func (a Algorithms) NewTLSConfig() (*tls.Config, error) {
	suites, config := a.selectCipherSuites(), &tls.Config{}
	for _, suite := range suites {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
	protocols := a.IncludeProtocols
	if len(protocols) == 0 {
		protocols = []string{"TLSv1.2", "TLSv1.3"}
	}
	// tls.Config takes a version range, so this selects the newest contiguous one.
	anyProtocol := false
	for i, name := range []string{"TLSv1.3", "TLSv1.2", "TLSv1.1", "TLSv1"} {
		version := uint16(tls.VersionTLS13 - i)
		enabled := slices.Contains(protocols, name) && !slices.Contains(a.ExcludeProtocols, name)
		anyProtocol = anyProtocol || enabled
		if enabled && slices.ContainsFunc(suites, func(s *tls.CipherSuite) bool { return slices.Contains(s.SupportedVersions, version) }) {
			config.MinVersion, config.MaxVersion = version, max(config.MaxVersion, version)
		} else if config.MaxVersion != 0 {
			break
		}
	}
	switch {
	case !anyProtocol:
		return nil, ingest.NewSettingError("include-protocols", "no supported protocol is enabled; allow TLSv1.2 or TLSv1.3")
	case config.MaxVersion == 0:
		return nil, ingest.NewSettingError("include-cipher-suites", "no supported cipher suite is enabled; allow one such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256")
	}
	return config, nil
}

// selectCipherSuites returns the enabled suites. A suite that Go classifies as insecure is
// enabled only if IncludeSuites names it.
func (a Algorithms) selectCipherSuites() []*tls.CipherSuite {
	containsSuite := func(list []string, suite *tls.CipherSuite) bool {
		return slices.Contains(list, suite.Name) || slices.Contains(list, "SSL"+strings.TrimPrefix(suite.Name, "TLS"))
	}
	return slices.DeleteFunc(append(tls.CipherSuites(), tls.InsecureCipherSuites()...), func(s *tls.CipherSuite) bool {
		return containsSuite(a.ExcludeSuites, s) || !containsSuite(a.IncludeSuites, s) && (s.Insecure || len(a.IncludeSuites) > 0)
	})
}

// validateIfEnabled returns an error if enabled is set and a allows no protocol or cipher suite.
func (a Algorithms) validateIfEnabled(enabled bool) (err error) {
	if enabled {
		_, err = a.applyEnvironment().NewTLSConfig()
	}
	return err
}
