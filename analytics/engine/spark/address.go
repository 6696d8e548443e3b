package spark

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const defaultPort = "15002"

// address holds the endpoint and connection parameters of a Spark Connect server.
type address struct {
	hostPort    string
	token, user string
	useTLS      bool
}

var addressPattern = regexp.MustCompile(`^(?:spark|sc)://(?:([\w.-]+)|\[([[:xdigit:]:.]+)\])(?::(\d+))?/?(?:[;?](.*))?$`)

// parseAddress parses spark://HOST:PORT/;NAME=VALUE;... Its errors never quote rawURL,
// which may contain a token at any position.
func parseAddress(rawURL string) (address, error) {
	match := addressPattern.FindStringSubmatch(rawURL)
	if match == nil {
		return address{}, errors.New("invalid Spark Connect address: expected spark://HOST:PORT, optionally followed by parameters such as /;token=TOKEN;use_ssl=true")
	}
	host, port := match[1]+match[2], cmp.Or(match[3], defaultPort)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return address{}, errors.New("the port of Spark Connect must be between 1 and 65535")
	}
	a := address{hostPort: net.JoinHostPort(host, port), user: "weir"}
	var useSSL string
	for parameter := range strings.FieldsFuncSeq(match[4], func(r rune) bool { return r == ';' || r == '&' }) {
		name, escaped, _ := strings.Cut(parameter, "=")
		setting := map[string]*string{"token": &a.token, "user_id": &a.user, "use_ssl": &useSSL}[name]
		if setting == nil {
			return address{}, errors.New("the address of Spark Connect takes only the parameters token, use_ssl and user_id")
		}
		var err error
		*setting, err = url.PathUnescape(escaped)
		if err != nil || *setting == "" {
			return address{}, fmt.Errorf("%s needs a value in the address of Spark Connect, with any %% written as %%25", name)
		}
	}
	if strings.ContainsFunc(a.token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return address{}, errors.New("the token for Spark Connect has a space or a character that is not printable ASCII: copy it again")
	}
	switch strings.ToLower(useSSL) {
	case "":
		// A token is sent to a remote host in cleartext only with use_ssl=false.
		ip, _ := netip.ParseAddr(host)
		a.useTLS = a.token != "" && host != "localhost" && !ip.IsLoopback()
	case "true":
		a.useTLS = true
	case "false":
	default:
		return address{}, errors.New("use_ssl must be true or false in the address of Spark Connect")
	}
	return a, nil
}
