package nginxconf

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// buildPaths holds the paths compiled into an nginx binary, all absolute.
type buildPaths struct {
	prefix, confPath, accessLog, errorLog, pidFile string
}

// searchPaths lists the candidate locations of the nginx binary and of nginx.conf.
type searchPaths struct {
	binaries, confPaths []string
}

func getDefaultSearchPaths() searchPaths {
	return searchPaths{
		binaries: []string{
			"nginx", "openresty", "/usr/sbin/nginx", "/usr/local/sbin/nginx", "/usr/local/nginx/sbin/nginx",
			"/usr/local/openresty/nginx/sbin/nginx", "/www/server/nginx/sbin/nginx", "/opt/nginx/sbin/nginx",
			"angie", "tengine", "/usr/sbin/angie", "/usr/local/angie/sbin/angie", "/usr/local/tengine/sbin/nginx",
		},
		confPaths: []string{
			"/etc/nginx/nginx.conf", "/usr/local/nginx/conf/nginx.conf", "/usr/local/etc/nginx/nginx.conf",
			"/usr/local/openresty/nginx/conf/nginx.conf", "/www/server/nginx/conf/nginx.conf",
			"/opt/homebrew/etc/nginx/nginx.conf", "/etc/angie/angie.conf", "/usr/local/angie/conf/angie.conf",
			"/etc/tengine/nginx.conf", "/usr/local/tengine/conf/nginx.conf",
		},
	}
}

// findBuildPaths returns the paths of the first binary whose default configuration file
// is confPath, else those of the first binary that runs, else nil. An empty confPath
// matches every binary.
func (in searchPaths) findBuildPaths(ctx context.Context, confPath string) *buildPaths {
	var first *buildPaths
	for _, binary := range in.binaries {
		paths := queryBuildPaths(ctx, binary)
		if paths != nil && (confPath == "" || paths.confPath == confPath) {
			return paths
		}
		first = cmp.Or(first, paths)
	}
	return first
}

func (in searchPaths) findConfPath(ctx context.Context) (string, error) {
	if b := in.findBuildPaths(ctx, ""); b != nil && pathExists(b.confPath) {
		return b.confPath, nil
	}
	for _, confPath := range in.confPaths {
		if pathExists(confPath) {
			return confPath, nil
		}
	}
	return "", ErrNotFound
}

// ErrNotFound means that nginx is not installed in any of the standard locations.
var ErrNotFound = errors.New("found no nginx.conf; install nginx, name the file with --nginx-conf, or name the log files")

// queryBuildPaths runs binary -V. It returns nil if that fails.
func queryBuildPaths(ctx context.Context, binary string) *buildPaths {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	output, err := exec.CommandContext(ctx, binary, "-V").CombinedOutput()
	if err != nil {
		return nil
	}
	return parseBuildPaths(string(output))
}

var configureOption = regexp.MustCompile(`\s--([\w-]+)=('[^']*'|\S*)`)

// parseBuildPaths parses the output of nginx -V. A missing option has the default of
// the configure script, which Angie's names after Angie.
func parseBuildPaths(output string) *buildPaths {
	options := map[string]string{}
	for _, m := range configureOption.FindAllStringSubmatch(output, -1) {
		options[m[1]] = strings.Trim(m[2], "'")
	}
	program := "nginx"
	if strings.Contains(output, "Angie version:") {
		program = "angie"
	}
	prefix := cmp.Or(options["prefix"], "/usr/local/"+program)
	resolveOption := func(option, defaultPath string) string {
		return resolvePath(prefix, cmp.Or(options[option], defaultPath))
	}
	return &buildPaths{
		prefix:    prefix,
		confPath:  resolveOption("conf-path", "conf/"+program+".conf"),
		accessLog: resolveOption("http-log-path", "logs/access.log"),
		errorLog:  resolveOption("error-log-path", "logs/error.log"),
		pidFile:   resolveOption("pid-path", "logs/"+program+".pid"),
	}
}

// resolvePath resolves path against dir, unless it is absolute.
func resolvePath(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// pathExists reports whether path exists. A permission error counts as true, so that
// opening the path later reports the real cause.
func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil || os.IsPermission(err)
}
