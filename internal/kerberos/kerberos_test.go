package kerberos

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/internal/testutil/must"
)

func TestValidateRequiresPrincipalAndKeytabTogether(t *testing.T) {
	must.Succeed(t, Credentials{}.Validate())
	must.Succeed(t, Credentials{Principal: "weir", Keytab: "weir.keytab"}.Validate())
	must.FailWith(t, Credentials{Principal: "weir"}.Validate(), "give both")
	must.FailWith(t, Credentials{Keytab: "weir.keytab"}.Validate(), "give both")
}

func TestShortNameDropsInstanceAndRealm(t *testing.T) {
	for _, principal := range []string{"weir", "weir@EXAMPLE.COM", "weir/_HOST@EXAMPLE.COM"} {
		if name := (Credentials{Principal: principal}).ShortName(); name != "weir" {
			t.Errorf("%s: got %q, expected weir", principal, name)
		}
	}
}

func TestLoginReportsUnusableFiles(t *testing.T) {
	dir := t.TempDir()
	emptyPath, corruptPath, missingPath := filepath.Join(dir, "empty"), filepath.Join(dir, "corrupt"), filepath.Join(dir, "missing")
	must.Succeed(t, os.WriteFile(emptyPath, nil, 0o600))
	must.Succeed(t, os.WriteFile(corruptPath, []byte("\x05\x02\x00\x00\x00\x7fsecret"), 0o600))
	t.Setenv("KRB5CCNAME", "FILE:"+emptyPath)
	for _, test := range []struct{ configPath, keytab, expectedError string }{
		{missingPath, "", "set KRB5_CONFIG"},
		{emptyPath, "", "is not a ticket cache"},
		{emptyPath, missingPath, "cannot read the keytab"},
		{emptyPath, corruptPath, "is not a keytab"},
	} {
		t.Setenv("KRB5_CONFIG", test.configPath)
		_, err := Credentials{Principal: "weir", Keytab: test.keytab}.Login()
		must.FailWith(t, err, test.expectedError)
		if strings.Contains(err.Error(), "secret") {
			t.Errorf("the error contains key material: %v", err)
		}
	}
}
