// Package keystoretest generates certificates and keys for tests.
package keystoretest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

// Identity is a certificate and its key.
type Identity struct {
	Cert *x509.Certificate
	Key  *ecdsa.PrivateKey
}

// New returns an identity for the host name. If issuer is nil, it is self-signed.
func New(t testing.TB, name string, issuer *Identity, expires time.Time) *Identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must.Succeed(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name},
		NotBefore: time.Now().AddDate(-1, 0, 0), NotAfter: expires, IsCA: true, BasicConstraintsValid: true,
	}
	if issuer == nil {
		issuer = &Identity{template, key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Cert, key.Public(), issuer.Key)
	must.Succeed(t, err)
	cert, err := x509.ParseCertificate(der)
	must.Succeed(t, err)
	return &Identity{cert, key}
}

// PKCS8 returns the key in PKCS #8 DER form.
func (id *Identity) PKCS8() []byte {
	der, _ := x509.MarshalPKCS8PrivateKey(id.Key) // cannot fail for a P-256 key
	return der
}

// PEM returns the certificate and the key in PEM form.
func (id *Identity) PEM() []byte {
	return append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: id.Cert.Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: id.PKCS8()})...)
}

// WriteSelfSignedStore returns the path of a new file that is both a key store and a trust store.
func WriteSelfSignedStore(t testing.TB) string {
	t.Helper()
	return WriteTempFile(t, New(t, "collector.example", nil, time.Now().Add(time.Hour)).PEM())
}

// WriteTempFile writes content to a temporary file and returns its path.
func WriteTempFile(t testing.TB, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "store")
	must.Succeed(t, os.WriteFile(path, content, 0o600))
	return path
}
