// Package kerberos logs in to Kerberos with a keytab or the ticket cache.
package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
)

// Credentials select the identity to log in as. The zero value uses the ticket cache.
type Credentials struct {
	// Principal may contain /_HOST, which stands for the host name.
	Principal string
	// Keytab is the path of the principal's keytab.
	Keytab string
}

// Validate returns an error if only one of Principal and Keytab is set.
func (c Credentials) Validate() error {
	if (c.Principal == "") != (c.Keytab == "") {
		return errors.New("a Kerberos principal and its keytab require each other: give both, or neither to use the ticket cache")
	}
	return nil
}

// ShortName returns the first component of Principal, without the instance and the realm.
func (c Credentials) ShortName() string {
	name, _, _ := strings.Cut(c.Principal, "@")
	name, _, _ = strings.Cut(name, "/")
	return name
}

// Login logs in with Keytab, or with the ticket cache if Keytab is empty. Each call
// reads the files again, so it uses a replaced keytab or a renewed ticket. The caller
// must Destroy the client.
func (c Credentials) Login() (*client.Client, error) {
	configPath, _, _ := strings.Cut(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"), ":")
	krb5Config, err := config.Load(configPath)
	if err != nil && !errors.As(err, new(config.UnsupportedDirective)) {
		return nil, fmt.Errorf("cannot read the Kerberos configuration; set KRB5_CONFIG: %w", err)
	}
	if c.Keytab == "" {
		return loginWithTicketCache(krb5Config)
	}
	return c.loginWithKeytab(krb5Config)
}

func (c Credentials) loginWithKeytab(krb5Config *config.Config) (*client.Client, error) {
	keys, err := keytab.Load(c.Keytab)
	if errors.As(err, new(*os.PathError)) {
		return nil, fmt.Errorf("cannot read the keytab: %w", err)
	} else if err != nil { // not wrapped, since its message may contain the keys
		return nil, fmt.Errorf("%s is not a keytab", c.Keytab)
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	name, realm, _ := strings.Cut(strings.Replace(c.Principal, "/_HOST", "/"+strings.ToLower(host), 1), "@")
	krb5Client := client.NewWithKeytab(name, cmp.Or(realm, krb5Config.LibDefaults.DefaultRealm), keys, krb5Config, client.DisablePAFXFAST(true))
	if err := krb5Client.Login(); err != nil {
		return nil, fmt.Errorf("cannot log in to Kerberos as %s with %s: %w", c.Principal, c.Keytab, err)
	}
	return krb5Client, nil
}

func loginWithTicketCache(krb5Config *config.Config) (*client.Client, error) {
	const hint = "run kinit with KRB5CCNAME=FILE:PATH, or give a principal and a keytab"
	cachePath := strings.TrimPrefix(cmp.Or(os.Getenv("KRB5CCNAME"), "/tmp/krb5cc_"+strconv.Itoa(os.Getuid())), "FILE:")
	cache, err := loadTicketCache(cachePath)
	if err != nil {
		return nil, fmt.Errorf("the cluster needs Kerberos, and there is no ticket (%v): %s", err, hint) //nolint:errorlint // fs.ErrNotExist would be read as a missing remote file
	}
	krb5Client, err := client.NewFromCCache(cache, krb5Config, client.DisablePAFXFAST(true))
	if err != nil {
		return nil, fmt.Errorf("the Kerberos ticket in %s is unusable (%w): %s", cachePath, err, hint)
	}
	return krb5Client, nil
}

// loadTicketCache reads the ticket cache at path. It recovers from the panic that the
// library raises on a truncated file, such as one that kinit is still writing.
func loadTicketCache(path string) (cache *credentials.CCache, err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%s is not a ticket cache", path)
		}
	}()
	return credentials.LoadCCache(path)
}
