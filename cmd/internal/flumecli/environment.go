package flumecli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"time"

	"weir/ingest/codec/escape"
)

// applyEnvironment emulates the flume-ng script and the JVM. It applies to this process
// the variables that flume-env.sh exports, the system properties in JAVA_OPTS, and Java's
// home directory, time zone and default TLS stores.
func (a flumeArgs) applyEnvironment() error {
	if a.hasFlag("conf") {
		if err := sourceScript(filepath.Join(a.getLastValue("conf"), "flume-env.sh")); err != nil {
			return err
		}
	}
	for option := range strings.FieldsSeq(os.Getenv("JAVA_OPTS")) {
		key, _, _ := strings.Cut(strings.TrimPrefix(option, "-D"), "=")
		if _, isSet := a.systemProperties[key]; !isSet {
			a.consumeJavaOption(option)
		}
	}
	variableByProperty := map[string]string{"java.security.krb5.conf": "KRB5_CONFIG"}
	for _, store := range []string{"keyStore", "trustStore"} {
		for propertySuffix, variableSuffix := range map[string]string{"": "PATH", "Password": "PASSWORD", "Type": "TYPE"} {
			variableByProperty["javax.net.ssl."+store+propertySuffix] = "FLUME_SSL_" + strings.ToUpper(store) + "_" + variableSuffix
		}
	}
	for property, variable := range variableByProperty {
		if value, isSet := a.systemProperties[property]; isSet {
			if err := os.Setenv(variable, value); err != nil {
				return err
			}
		}
	}
	if name, isSet := a.systemProperties["user.timezone"]; isSet {
		zone, err := escape.LoadZone(name)
		if err != nil {
			return fmt.Errorf("-Duser.timezone: %w", err)
		}
		time.Local = zone
	}
	return a.applyHomeDirectory()
}

// applyHomeDirectory sets $HOME and user.home. Like Java, it falls back on the user
// database, since a service often has no $HOME.
func (a flumeArgs) applyHomeDirectory() error {
	home := cmp.Or(a.systemProperties["user.home"], os.Getenv("HOME"))
	if account, err := user.Current(); err == nil {
		home = cmp.Or(home, account.HomeDir)
	}
	if home == "" {
		return nil
	}
	a.systemProperties["user.home"] = home
	return os.Setenv("HOME", home)
}

// sourceScript runs the script at path, if it exists, and imports the variables that it exports.
func sourceScript(path string) error {
	path, _ = filepath.Abs(path) // otherwise bash would search PATH
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	source := exec.Command("bash", "-c", `source "$1" >&2; export JAVA_OPTS; exec env -0`, "bash", path)
	source.Stderr = os.Stderr
	variables, err := source.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	for variable := range strings.SplitSeq(string(variables), "\x00") {
		if name, value, ok := strings.Cut(variable, "="); ok {
			if err := os.Setenv(name, strings.TrimSuffix(value, "\r")); err != nil {
				return err
			}
		}
	}
	return nil
}
