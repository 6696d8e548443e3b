package storage

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"weir/internal/kerberos"
	"weir/internal/storage/hdfs"
)

// Options configure access to HDFS. The zero value behaves like Hadoop's own client.
type Options struct {
	// ConfDir contains core-site.xml and hdfs-site.xml. By default they are found
	// through HADOOP_CONF_DIR or HADOOP_HOME.
	ConfDir string
	// Principal and Keytab are the Kerberos credentials. If both are empty, a secure
	// cluster is accessed with the ticket cache.
	Principal, Keytab string
	// ProxyUser is the user to impersonate.
	ProxyUser string
	// Timeout bounds each wait for a server. The default is 30 seconds.
	Timeout time.Duration
}

// Credentials returns Principal and Keytab.
func (o Options) Credentials() kerberos.Credentials {
	return kerberos.Credentials{Principal: o.Principal, Keytab: o.Keytab}
}

var urlPattern = regexp.MustCompile(`(?s)^([a-zA-Z][a-zA-Z0-9+.-]*):(?://([^/]*)(.*)|(/.*))$`)

// splitLocation parses location without percent-decoding it, since Flume's paths
// contain %, ? and #.
func splitLocation(location string) (scheme, authority, filePath string) {
	match := urlPattern.FindStringSubmatch(location)
	if match == nil {
		return "", "", location
	}
	return strings.ToLower(match[1]), match[2], cmp.Or(match[3], match[4], "/")
}

// IsURL reports whether location has a scheme.
func IsURL(location string) bool { return urlPattern.MatchString(location) }

// Resolve returns the file system of location and the path within it. It reads
// Hadoop's configuration but does not access the network. location is an hdfs:// or
// file:// URL, or a path, which is on fs.defaultFS if that is set and otherwise on the
// local disk.
func Resolve(location string, options Options) (FS, string, error) {
	scheme, authority, filePath := splitLocation(location)
	var conf hdfs.Conf
	if scheme == "" || scheme == "hdfs" {
		var err error
		conf, err = hdfs.LoadConf(options.ConfDir)
		if err != nil {
			return nil, "", err
		}
		defaultScheme, defaultAuthority, _ := splitLocation(conf.DefaultFS())
		scheme = cmp.Or(scheme, defaultScheme, "file")
		if authority == "" && scheme == defaultScheme {
			authority = defaultAuthority
		}
	}
	// The first two errors omit location, which may contain a password.
	switch {
	case scheme != "hdfs" && scheme != "file":
		return nil, "", fmt.Errorf("weir does not support %s file systems: use an hdfs:// or file:// URL", scheme)
	case strings.Contains(authority, "@"):
		return nil, "", errors.New("the URL of a file system takes no user or password: set HADOOP_USER_NAME, or use Kerberos")
	case scheme == "file" && (authority == "" || authority == "localhost"):
		return Local{}, filePath, nil
	case scheme == "file":
		return nil, "", fmt.Errorf("%s names a host: write file:///%s%s", location, authority, filePath)
	}
	client, err := hdfs.NewClient(conf, authority, hdfs.Options{Credentials: options.Credentials(), ProxyUser: options.ProxyUser, Timeout: options.Timeout})
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", location, err)
	}
	if !path.IsAbs(filePath) {
		filePath = client.HomeDirectory() + "/" + filePath
	}
	return hdfsFS{client}, filePath, nil
}
