// Package keystore converts Java's key and trust stores, and Flume's TLS settings,
// to crypto/tls configurations.
package keystore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"slices"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// Store is a JKS, PKCS12 or PEM file. The format is detected from the content, because Java
// also reads PKCS12 under the type JKS, and keytool writes it into files that end in .jks.
type Store struct{ Path, Password string }

var (
	jksMagic   = []byte{0xfe, 0xed, 0xfe, 0xed}
	jceksMagic = []byte{0xce, 0xce, 0xce, 0xce}
	pemStart   = []byte("-----BEGIN ")

	errPassword = errors.New("the password is wrong, or the file is corrupt")
	errJCEKS    = errors.New("it is a JCEKS store; convert it with keytool -importkeystore -deststoretype PKCS12")
)

// LoadCertificate returns the store's key and its chain. If a JKS file has several keys,
// it uses the first by alias. An empty keyPassword defaults to s.Password.
func (s Store) LoadCertificate(keyPassword string) (cert tls.Certificate, err error) {
	content, err := os.ReadFile(s.Path)
	if err != nil {
		return cert, err
	}
	switch {
	case bytes.HasPrefix(content, jksMagic):
		cert, err = parseJKSKeyPair(content, s.Password, cmp.Or(keyPassword, s.Password))
	case bytes.HasPrefix(content, jceksMagic):
		err = errJCEKS
	case bytes.Contains(content, pemStart):
		cert, err = tls.X509KeyPair(content, content)
	default:
		cert, err = parsePKCS12KeyPair(content, s.Password)
	}
	if err != nil {
		return cert, fmt.Errorf("key store %s: %w", s.Path, err)
	}
	return cert, nil
}

// LoadCertPool returns the certificates that the store trusts. As in Java, they include the
// certificate of a private key entry, and a JKS file needs no password.
func (s Store) LoadCertPool() (*x509.CertPool, error) {
	content, err := os.ReadFile(s.Path)
	if err != nil {
		return nil, err
	}
	var trusted [][]byte
	switch {
	case bytes.HasPrefix(content, jksMagic):
		trusted, err = parseJKSTrustStore(content, s.Password)
	case bytes.HasPrefix(content, jceksMagic):
		err = errJCEKS
	case bytes.Contains(content, pemStart):
		trusted = parsePEMTrustStore(content)
	default:
		trusted, err = parsePKCS12TrustStore(content, s.Password)
	}
	pool := x509.NewCertPool()
	if err == nil {
		err = addCertificates(pool, trusted)
	}
	if err != nil {
		return nil, fmt.Errorf("trust store %s: %w", s.Path, err)
	}
	return pool, nil
}

// addCertificates adds the DER-encoded certs to pool, and fails if it adds none. It skips
// those that Go cannot parse, because Java's cacerts file contains some.
func addCertificates(pool *x509.CertPool, certs [][]byte) error {
	lastErr, added := errors.New("it contains no certificate"), false
	for _, der := range certs {
		if cert, err := x509.ParseCertificate(der); err != nil {
			lastErr = err
		} else {
			pool.AddCert(cert)
			added = true
		}
	}
	if !added {
		return lastErr
	}
	return nil
}

func parsePEMTrustStore(content []byte) (trusted [][]byte) {
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			trusted = append(trusted, block.Bytes)
		}
	}
	return trusted
}

// loadJKS parses content. As in Java, an empty password disables the integrity check.
func loadJKS(content []byte, password string) (jks.KeyStore, error) {
	if password == "" {
		content = replaceJKSDigest(content)
	}
	store := jks.New(jks.WithOrderedAliases())
	err := store.Load(bytes.NewReader(content), []byte(password))
	if err != nil && err.Error() == "got invalid digest" {
		return store, errPassword
	}
	return store, err
}

// replaceJKSDigest returns a copy of content whose trailing digest is valid for the empty
// password. The library returns no entries unless the digest matches.
func replaceJKSDigest(content []byte) []byte {
	const salt = "Mighty Aphrodite" // defined by the JKS format
	body := content[:max(len(content)-sha1.Size, 0)]
	digest := sha1.Sum(slices.Concat([]byte(salt), body))
	return slices.Concat(body, digest[:])
}

func parseJKSKeyPair(content []byte, password, keyPassword string) (cert tls.Certificate, err error) {
	store, err := loadJKS(content, password)
	if err != nil {
		return cert, err
	}
	aliases := store.Aliases()
	i := slices.IndexFunc(aliases, store.IsPrivateKeyEntry)
	if i < 0 {
		return cert, errors.New("it contains no private key")
	}
	entry, err := store.GetPrivateKeyEntry(aliases[i], []byte(keyPassword))
	if err != nil {
		return cert, fmt.Errorf("the key %s: %w", aliases[i], errPassword)
	}
	for _, chainCert := range entry.CertificateChain {
		cert.Certificate = append(cert.Certificate, chainCert.Content)
	}
	cert.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
	return cert, wrapWithKeyTypeHint(err)
}

// wrapWithKeyTypeHint adds the supported key types to err, because old versions of keytool
// generate DSA keys by default.
func wrapWithKeyTypeHint(err error) error {
	if err != nil {
		return fmt.Errorf("%w (the key must be RSA, EC or Ed25519, not DSA)", err)
	}
	return nil
}

func parseJKSTrustStore(content []byte, password string) (trusted [][]byte, err error) {
	store, err := loadJKS(content, password)
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			trusted = append(trusted, entry.Certificate.Content)
		} else if chain, _ := store.GetPrivateKeyEntryCertificateChain(alias); len(chain) > 0 {
			trusted = append(trusted, chain[0].Content)
		}
	}
	return trusted, err
}

func parsePKCS12KeyPair(content []byte, password string) (cert tls.Certificate, err error) {
	key, first, caCerts, err := pkcs12.DecodeChain(content, password)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return cert, errPassword
	} else if err != nil {
		return cert, fmt.Errorf("it is not JKS, PEM, or PKCS12 with one RSA, EC or Ed25519 key: %w", err)
	}
	// The file may also contain trusted certificates, even before the key's certificate.
	candidates := append([]*x509.Certificate{first}, caCerts...)
	signer, _ := key.(crypto.Signer)
	i := slices.IndexFunc(candidates, func(c *x509.Certificate) bool {
		public, ok := c.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && signer != nil && public.Equal(signer.Public())
	})
	if i < 0 {
		return cert, errors.New("it contains no certificate for its key")
	}
	cert.PrivateKey = key
	for i >= 0 {
		chainCert := candidates[i]
		cert.Certificate = append(cert.Certificate, chainCert.Raw)
		candidates = slices.DeleteFunc(candidates, chainCert.Equal)
		i = slices.IndexFunc(candidates, func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, chainCert.RawIssuer) })
	}
	return cert, nil
}

func parsePKCS12TrustStore(content []byte, password string) (trusted [][]byte, err error) {
	certs, err := pkcs12.DecodeTrustStore(content, password)
	if errors.Is(err, pkcs12.ErrIncorrectPassword) {
		return nil, errPassword
	} else if err != nil {
		// The file may be a key store that is also used as the trust store.
		_, first, caCerts, chainErr := pkcs12.DecodeChain(content, password)
		if chainErr != nil {
			return nil, fmt.Errorf("it is not JKS, PEM, or PKCS12 as keytool writes it: %w", err)
		}
		certs = append(certs, first)
		certs = append(certs, caCerts...)
	}
	for _, cert := range certs {
		trusted = append(trusted, cert.Raw)
	}
	return trusted, nil
}
