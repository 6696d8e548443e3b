package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/datadir"
	"weir/internal/nginxconf"
	"weir/internal/storage"
)

// DataOption selects the data directory.
type DataOption struct {
	Path string `name:"data" type:"path" placeholder:"DIR" help:"The data directory (default: ~/.local/state/weir)."`
}

// ResolveAsOwner returns the data directory for a command that writes to it. Call it before
// any side effect, since it may re-execute the process: see restartAsOwner.
func (o DataOption) ResolveAsOwner() (datadir.Dir, error) {
	dir, err := o.Resolve()
	if err != nil {
		return "", err
	}
	return dir, restartAsOwner(dir)
}

// Resolve returns the data directory, without changing the user of the process.
func (o DataOption) Resolve() (datadir.Dir, error) {
	if o.Path != "" {
		return datadir.Dir(o.Path), nil
	}
	return datadir.GetDefault()
}

// HadoopOptions configure access to HDFS. The key tags are the keys of the weir sink in a Flume file.
type HadoopOptions struct {
	ConfDir   string `name:"hadoop-conf" type:"path" placeholder:"DIR" help:"The directory with core-site.xml and hdfs-site.xml (default: $$HADOOP_CONF_DIR)."`
	Principal string `name:"kerberos-principal" key:"kerberosPrincipal" placeholder:"NAME" help:"The principal for a cluster with Kerberos (default: that of the ticket cache)."`
	Keytab    string `name:"kerberos-keytab" key:"kerberosKeytab" type:"path" placeholder:"FILE" help:"The keytab of that principal."`
}

// ToStorageOptions returns the options in the form that the HDFS client takes.
func (o HadoopOptions) ToStorageOptions() storage.Options {
	return storage.Options{ConfDir: o.ConfDir, Principal: o.Principal, Keytab: o.Keytab}
}

// LogPathsOption names logs where positional arguments are not possible, as in a config file.
type LogPathsOption struct {
	Paths []string `name:"logs" sep:"none" placeholder:"PATH" help:"The logs, or their directory, if no argument names any."`
}

// resolvePaths returns args, or if there are none, the values of --logs.
func (o LogPathsOption) resolvePaths(args []string) []string {
	if len(args) > 0 {
		return args
	}
	return o.Paths
}

// NginxOption selects nginx.conf.
type NginxOption struct {
	ConfPath string `name:"nginx-conf" type:"path" placeholder:"FILE" help:"Take logs, formats and site names from this nginx.conf."`
}

// DiscoverConf reads the nginx configuration that the option or one of args names. If
// isRequired is set and args is empty, it defaults to that of the installed nginx. Otherwise
// conf may be nil. logArgs is args without the configuration file.
func (o NginxOption) DiscoverConf(ctx context.Context, args []string, isRequired bool) (conf *nginxconf.Config, logArgs []string, err error) {
	path := o.ConfPath
	isConf := func(arg string) bool { return strings.HasSuffix(arg, ".conf") }
	if i := slices.IndexFunc(args, isConf); i >= 0 {
		path, args = args[i], slices.Delete(slices.Clone(args), i, i+1)
		if slices.ContainsFunc(args, isConf) {
			return nil, nil, errors.New("only one nginx configuration can be read: name the file that includes the others")
		}
	}
	if path == "" && (!isRequired || len(args) > 0) {
		return nil, args, nil
	}
	conf, err = nginxconf.DiscoverLogs(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	if len(args) == 0 {
		for _, diagnostic := range conf.Diagnostics {
			fmt.Fprintln(os.Stderr, "weir:", diagnostic)
		}
	}
	return conf, args, nil
}

// selectLogs returns the live logs that args name, or with no args those in nginx's configuration.
func (o NginxOption) selectLogs(ctx context.Context, args []string) (accesslog.Selection, error) {
	conf, paths, err := o.DiscoverConf(ctx, args, true)
	if err != nil {
		return accesslog.Selection{}, err
	}
	if len(paths) > 0 {
		paths, err = accesslog.ResolveLiveLogs(paths)
		if err != nil {
			return accesslog.Selection{}, err
		}
	}
	return accesslog.Select(paths, conf)
}

// LogOptions configure how lines are parsed and labeled.
type LogOptions struct {
	Formats []string    `name:"log-format" sep:"none" placeholder:"FORMAT" help:"An nginx log_format, or a preset's name (default: infer the format from the lines)."`
	Nginx   NginxOption `embed:""`
	Origin  string      `name:"origin" placeholder:"NAME" help:"A label for the host that wrote the logs (default: this machine's name)."`
	// Site is set by weir import, since --site is a filter in other commands.
	Site string `kong:"-"`
}

// NewCatalog returns the catalog for these options. conf may be nil. followedPaths are the
// live logs, if the command follows any.
func (o LogOptions) NewCatalog(conf *nginxconf.Config, followedPaths ...string) (*accesslog.Catalog, error) {
	origin := o.Origin
	if origin == "" {
		origin, _ = os.Hostname()
	}
	return accesslog.NewCatalog(accesslog.CatalogConfig{Formats: o.Formats, Nginx: conf, Origin: origin, Site: o.Site, FollowedPaths: followedPaths})
}

// ParseDays parses value, the day count of the retention option flag. An empty value gives 0.
func ParseDays(flag, value string) (int, error) {
	if value == "" {
		return 0, nil
	}
	days, err := strconv.ParseUint(strings.TrimSuffix(value, "d"), 10, 16)
	if err != nil || days == 0 {
		return 0, fmt.Errorf("%s %s: give a number of days, such as 90d", flag, value)
	}
	return int(days), nil
}
