package keystore

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"weir/ingest"
	"weir/ingest/javacompat/keystore/keystoretest"
	"weir/internal/testutil/must"
)

type properties = ingest.Properties

var tomorrow, yesterday = time.Now().AddDate(0, 0, 1), time.Now().AddDate(0, 0, -1)

// performHandshake runs a TLS handshake between a server and a client with these properties.
func performHandshake(t *testing.T, server, client properties) (tls.ConnectionState, error) {
	t.Helper()
	var s Server
	var c Client
	server["ssl"], client["ssl"] = "true", "true"
	if err := errors.Join(server.Decode(&s), client.Decode(&c)); err != nil {
		return tls.ConnectionState{}, err
	}
	serverConfig, serverErr := s.LoadTLSConfig()
	clientConfig, clientErr := c.LoadTLSConfig("collector.example")
	if err := errors.Join(serverErr, clientErr); err != nil {
		return tls.ConnectionState{}, err
	}
	l, err := tls.Listen("tcp", "127.0.0.1:0", serverConfig)
	must.Succeed(t, err)
	defer l.Close()
	go func() {
		if conn, err := l.Accept(); err == nil {
			_ = conn.(*tls.Conn).Handshake()
			conn.Close()
		}
	}()
	raw, err := net.Dial("tcp", l.Addr().String())
	must.Succeed(t, err)
	defer raw.Close()
	conn := tls.Client(raw, clientConfig)
	err = conn.Handshake()
	return conn.ConnectionState(), err
}

func writeJKS(t *testing.T, key *keystoretest.Identity, certs ...*x509.Certificate) string {
	t.Helper()
	store, password := jks.New(), []byte("secret")
	var chain []jks.Certificate
	for _, cert := range certs {
		chain = append(chain, jks.Certificate{Type: "X509", Content: cert.Raw})
	}
	if key != nil {
		must.Succeed(t, store.SetPrivateKeyEntry("key", jks.PrivateKeyEntry{PrivateKey: key.PKCS8(), CertificateChain: chain}, password))
	} else {
		must.Succeed(t, store.SetTrustedCertificateEntry("ca", jks.TrustedCertificateEntry{Certificate: chain[0]}))
	}
	var content bytes.Buffer
	must.Succeed(t, store.Store(&content, password))
	return keystoretest.WriteTempFile(t, content.Bytes())
}

func TestHandshakeWithEachStoreFormat(t *testing.T) {
	root := keystoretest.New(t, "root", nil, tomorrow)
	intermediate := keystoretest.New(t, "middle", root, tomorrow)
	leaf := keystoretest.New(t, "other.example", intermediate, tomorrow)
	// The key's certificate is not the first in the file.
	keys, err := pkcs12.Modern.Encode(leaf.Key, root.Cert, []*x509.Certificate{intermediate.Cert, leaf.Cert}, "secret")
	must.Succeed(t, err)
	trusted, err := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{root.Cert}, "secret")
	must.Succeed(t, err)
	jksKeys, jksTrusted, p12Keys := writeJKS(t, leaf, leaf.Cert, intermediate.Cert), writeJKS(t, nil, root.Cert), keystoretest.WriteTempFile(t, keys)

	for name, c := range map[string]struct{ keys, keysPassword, trust, trustPassword, expectedError string }{
		"JKS":                     {jksKeys, "secret", jksTrusted, "secret", ""},
		"JKS with no password":    {jksKeys, "secret", jksTrusted, "", ""},
		"JKS as both":             {jksKeys, "secret", jksKeys, "secret", ""},
		"PKCS12":                  {p12Keys, "secret", keystoretest.WriteTempFile(t, trusted), "secret", ""},
		"PKCS12 as both":          {p12Keys, "secret", p12Keys, "secret", ""},
		"PEM":                     {keystoretest.WriteTempFile(t, intermediate.PEM()), "", keystoretest.WriteTempFile(t, root.PEM()), "", ""},
		"an untrusted issuer":     {keystoretest.WriteSelfSignedStore(t), "", jksTrusted, "", "unknown authority"},
		"a wrong JKS password":    {jksKeys, "hunter2", jksTrusted, "", "the password is wrong"},
		"a wrong trust password":  {jksKeys, "secret", jksTrusted, "hunter2", "the password is wrong"},
		"a wrong PKCS12 password": {p12Keys, "hunter2", jksTrusted, "", "the password is wrong"},
		"a trust store for a key": {jksTrusted, "secret", jksTrusted, "", "no private key"},
		"an unknown format":       {keystoretest.WriteTempFile(t, []byte("text")), "", jksTrusted, "", "it is not JKS"},
		"JCEKS":                   {keystoretest.WriteTempFile(t, jceksMagic), "", jksTrusted, "", "keytool -importkeystore"},
		"no key store":            {"", "", jksTrusted, "", "keystore: ssl = true needs it"},
	} {
		_, err := performHandshake(t, properties{"keystore": c.keys, "keystore-password": c.keysPassword},
			properties{"truststore": c.trust, "truststore-password": c.trustPassword})
		if (err == nil) != (c.expectedError == "") || err != nil && (!strings.Contains(err.Error(), c.expectedError) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: got %v, expected %q", name, err, c.expectedError)
		}
	}
}

func TestClientVerifiesServerCertificate(t *testing.T) {
	root := keystoretest.New(t, "root", nil, tomorrow)
	writeKeyStore := func(name string, issuer *keystoretest.Identity, expires time.Time) string {
		return keystoretest.WriteTempFile(t, keystoretest.New(t, name, issuer, expires).PEM())
	}
	trusted, pinned := keystoretest.WriteTempFile(t, root.PEM()), writeKeyStore("collector.example", nil, yesterday)
	for name, c := range map[string]struct {
		keys   string
		client properties
		passes bool
	}{
		"another name":           {writeKeyStore("other.example", root, tomorrow), properties{"truststore": trusted}, true},
		"another name, verified": {writeKeyStore("other.example", root, tomorrow), properties{"truststore": trusted, "verify-hostname": "true"}, false},
		"its name, verified":     {writeKeyStore("collector.example", root, tomorrow), properties{"truststore": trusted, "verify-hostname": "true"}, true},
		"expired":                {writeKeyStore("collector.example", root, yesterday), properties{"truststore": trusted}, false},
		"expired, in the store":  {pinned, properties{"truststore": pinned}, true},
		"no trust store":         {trusted, properties{}, false},
		"trust in all":           {pinned, properties{"trust-all-certs": "true"}, true},
	} {
		if _, err := performHandshake(t, properties{"keystore": c.keys}, c.client); (err == nil) != c.passes {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAlgorithmsRestrictProtocolsAndSuites(t *testing.T) {
	store := keystoretest.WriteSelfSignedStore(t)
	t.Setenv("FLUME_SSL_KEYSTORE_PATH", store)
	t.Setenv("FLUME_SSL_TRUSTSTORE_PATH", store)
	const suite = "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"
	for _, c := range []struct{ key, value, expected string }{
		{"exclude-protocols", "SSLv3 SSLv2Hello", "TLS 1.3"},
		{"exclude-protocols", "TLSv1.3", "TLS 1.2"},
		{"include-protocols", "TLSv1 TLSv1.1 TLSv1.2", "TLS 1.2"},
		{"include-protocols", "TLSv1.1", "protocol version not supported"},
		{"include-protocols", "SSLv3", "no supported protocol"},
		{"include-cipher-suites", "TLS_DHE_DSS_WITH_AES_128_CBC_SHA " + suite, "TLS 1.2 " + suite},
		{"include-cipher-suites", "TLS_DHE_DSS_WITH_AES_128_CBC_SHA", "no supported cipher suite"},
		{"exclude-cipher-suites", "TLS_AES_128_GCM_SHA256,TLS_AES_256_GCM_SHA384,TLS_CHACHA20_POLY1305_SHA256", "TLS 1.2"},
	} {
		state, err := performHandshake(t, properties{c.key: c.value}, properties{})
		got := tls.VersionName(state.Version) + " " + tls.CipherSuiteName(state.CipherSuite)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.expected) {
			t.Errorf("%s = %s: got %s, expected %s", c.key, c.value, got, c.expected)
		}
	}
	t.Setenv("FLUME_SSL_EXCLUDE_PROTOCOLS", "TLSv1,TLSv1.3")
	if state, err := performHandshake(t, properties{}, properties{}); err != nil || state.Version != tls.VersionTLS12 {
		t.Errorf("with the variable: got %x, %v", state.Version, err)
	}
}
