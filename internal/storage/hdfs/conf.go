package hdfs

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/user"
	"regexp"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2/hadoopconf"
	"github.com/dustin/go-humanize"
)

const (
	defaultPort = "8020"
	// maxSubstitutions is Hadoop's limit on the variables expanded in one value.
	maxSubstitutions = 20
)

// Conf is Hadoop's configuration, with its variables expanded.
type Conf struct{ properties hadoopconf.HadoopConf }

// LoadConf reads core-site.xml and hdfs-site.xml from dir. If dir is empty it finds
// them through HADOOP_CONF_DIR or HADOOP_HOME, and they are optional.
func LoadConf(dir string) (Conf, error) {
	raw, err := readProperties(dir)
	if err != nil {
		return Conf{}, fmt.Errorf("cannot read Hadoop's configuration: %w", err)
	}
	expanded := hadoopconf.HadoopConf{}
	for key, value := range raw {
		expanded[key] = expandVariables(value, raw)
	}
	return Conf{expanded}, nil
}

func readProperties(dir string) (hadoopconf.HadoopConf, error) {
	if dir == "" {
		return hadoopconf.LoadFromEnvironment()
	}
	properties, err := hadoopconf.Load(dir)
	if properties == nil && err == nil {
		return nil, fmt.Errorf("%s contains neither core-site.xml nor hdfs-site.xml", dir)
	}
	return properties, err
}

var variablePattern = regexp.MustCompile(`\$\{[^${} ]+\}`)

// expandVariables replaces ${key}, ${user.name}, ${env.NAME} and ${env.NAME:-default}
// in value. Like Hadoop, it stops at an unknown variable and after maxSubstitutions.
func expandVariables(value string, properties map[string]string) string {
	for range maxSubstitutions {
		match := variablePattern.FindStringIndex(value)
		if match == nil {
			break
		}
		name := value[match[0]+2 : match[1]-1]
		replacement := properties[name]
		if reference, ok := strings.CutPrefix(name, "env."); ok {
			variable, fallback, _ := strings.Cut(reference, "-")
			replacement = cmp.Or(os.Getenv(strings.TrimSuffix(variable, ":")), fallback)
		} else if name == "user.name" {
			replacement = getSystemUserName()
		}
		if replacement == "" {
			break
		}
		value = value[:match[0]] + replacement + value[match[1]:]
	}
	return value
}

// GetUserName returns the user name that this process sends to a server without Kerberos.
func GetUserName() string { return cmp.Or(os.Getenv("HADOOP_USER_NAME"), getSystemUserName()) }

func getSystemUserName() string {
	current, err := user.Current()
	if err != nil {
		return ""
	}
	return current.Username
}

// DefaultFS returns the URL of the default file system, or "" if none is configured.
func (c Conf) DefaultFS() string {
	return cmp.Or(c.properties["fs.defaultFS"], c.properties["fs.default.name"])
}

// parseNumber parses the value of key, such as 3 or 128m. It returns 0 if key is not set.
func (c Conf) parseNumber(key string) (int64, error) {
	value := strings.ToLower(cmp.Or(c.properties[key], "0"))
	if strings.ContainsAny(value, "kmgt") {
		value += "i" // Hadoop's units are binary
	}
	number, err := humanize.ParseBytes(value)
	if err != nil {
		return 0, fmt.Errorf("%s is %q in Hadoop's configuration, which is not a number", key, c.properties[key])
	}
	return int64(number), nil
}

// resolveNamenodes returns the addresses for authority, which is a nameservice or a host.
func (c Conf) resolveNamenodes(authority string) ([]string, error) {
	if authority == "" {
		return nil, fmt.Errorf("no namenode is specified: write hdfs://HOST:%s/PATH, or set HADOOP_CONF_DIR", defaultPort)
	}
	addresses := c.properties.NamenodesForNameservice(authority)
	if addresses == nil {
		addresses = []string{authority}
	}
	for i, address := range addresses {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			host, port = strings.Trim(address, "[]"), defaultPort
		}
		_, err = strconv.ParseUint(port, 10, 16)
		if err != nil || host == "" || strings.ContainsAny(host, ", ") {
			return nil, fmt.Errorf("%q is not a namenode address: write HOST:PORT, or the name of a nameservice", address)
		}
		addresses[i] = net.JoinHostPort(host, port)
	}
	return addresses, nil
}
