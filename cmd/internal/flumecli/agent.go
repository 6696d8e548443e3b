package flumecli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"weir/cmd/internal/cli"
	"weir/ingest"
	"weir/ingest/flume"
	"weir/internal/health"
)

const agentUsage = `agent -n NAME -f FILE [flags]

Run an agent of a Flume configuration file. JVM options are accepted, and these
system properties take effect:

  -Dflume.monitoring.type=http   Serve Flume's JSON counters at / and /metrics, and /healthz.
                                 With prometheus, /metrics is in that format.
  -Dflume.monitoring.port=41414  The port. -Dflume.monitoring.bind=ADDRESS restricts it to one address.
  -Duser.timezone=ZONE           The local time zone. -Duser.home=DIR sets the home directory.
  -Dflume.root.logger=LEVEL      The minimum level logged to standard error: DEBUG, INFO, WARN or ERROR.`

var (
	nameFlag   = flumeFlag{"n", "name", "NAME", "The agent, if the file has several."}
	fileFlag   = flumeFlag{"f", "conf-file", "FILE", "The configuration file. If repeated, later files override earlier ones."}
	agentFlags = []flumeFlag{
		nameFlag, fileFlag,
		{"", "data", "DIR", "The directory for state whose path the file does not set (default: ~/.local/state/weir) ($WEIR_DATA)."},
		{"", "no-reload-conf", "", "Do not reload the file when it changes."},
		{"i", "poll-interval", "SECONDS", "How often to poll it for changes (default: 1)."},
		{"d", "dryrun", "", "Only check the agent."},
	}
	// remoteFlags fetch a configuration from ZooKeeper or a URL.
	remoteFlags = []flumeFlag{
		{"z", "zkConnString", "HOSTS", ""}, {"p", "zkBasePath", "PATH", ""}, {"u", "conf-uri", "URL", ""},
		{"b", "backup-directory", "DIR", ""}, {"a", "auth-provider", "CLASS", ""},
		{"", "conf-user", "USER", ""}, {"", "conf-password", "PASSWORD", ""}, {"", "conf-provider", "CLASS", ""},
	}
)

type agentCommand struct {
	Args []string `arg:"" optional:""`
}

func (c *agentCommand) Run(ctx context.Context, extraTypes ExtraTypes) error {
	args, err := readFlumeArgs(c.Args, agentUsage, slices.Concat(agentFlags, remoteFlags))
	if err != nil {
		return err
	}
	if args.hasFlag("zkConnString") || args.hasFlag("conf-uri") || args.hasFlag("conf-provider") {
		return errors.New("weir reads its configuration only from files: download it to a file and pass that with -f; weir reloads the file when it changes")
	}
	err = args.applyEnvironment()
	if err != nil {
		return err
	}
	if args.hasFlag("dryrun") {
		return checkConfiguration(args, extraTypes)
	}
	runner, err := newRunner(args, extraTypes)
	if err != nil {
		return err
	}
	serve, err := listenForMonitoring(args.systemProperties, runner)
	if err != nil {
		return err
	}
	tasks, ctx := errgroup.WithContext(ctx)
	if serve != nil {
		tasks.Go(func() error { return serve(ctx) })
	}
	tasks.Go(func() error { return runner.Run(ctx) })
	tasks.Go(func() error {
		health.LogTransitions(ctx, runner.Status, runner.Env.Logger)
		return nil
	})
	return tasks.Wait()
}

var errNoFile = errors.New("name the configuration file with -f FILE")

func newRunner(args flumeArgs, extraTypes ExtraTypes) (*flume.Runner, error) {
	runner := &flume.Runner{Paths: args.values["conf-file"], Agent: args.getLastValue("name")}
	if len(runner.Paths) == 0 {
		return nil, errNoFile
	}
	seconds, err := strconv.ParseUint(cmp.Or(args.getLastValue("poll-interval"), "1"), 10, 31)
	if err != nil {
		return nil, fmt.Errorf("--poll-interval %s: give a number of seconds", args.getLastValue("poll-interval"))
	}
	if !args.hasFlag("no-reload-conf") {
		runner.ReloadInterval = time.Duration(seconds) * time.Second
	}
	data, err := cli.DataOption{Path: cmp.Or(args.getLastValue("data"), os.Getenv("WEIR_DATA"))}.ResolveAsOwner()
	if err != nil {
		return nil, err
	}
	var level slog.Level
	levelName, _, _ := strings.Cut(args.systemProperties["flume.root.logger"], ",")
	_ = level.UnmarshalText([]byte(levelName)) // any other log4j level means INFO
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	runner.Options = flume.Options{Types: extraTypes.listAllTypes(data), SystemProperties: args.systemProperties}
	runner.Env = ingest.Env{StateDir: data.JoinPath("agents"), ConfDir: args.getLastValue("conf"), Logger: logger}
	return runner, nil
}

// listenForMonitoring opens the port for the agent's counters. serve is nil unless
// systemProperties request a supported monitoring type.
func listenForMonitoring(systemProperties map[string]string, runner *flume.Runner) (serve func(context.Context) error, err error) {
	mux := http.NewServeMux()
	mux.Handle("/", health.NewHandler(runner.Status))
	switch kind := strings.ToLower(systemProperties["flume.monitoring.type"]); {
	case kind == "":
		return nil, nil
	case kind == "http" || strings.HasSuffix(kind, ".httpmetricsserver"):
		mux.HandleFunc("GET /{$}", runner.ServeCounters)
		mux.HandleFunc("GET /metrics", runner.ServeCounters)
	case !strings.Contains(kind, "prometheus"):
		runner.Env.Logger.Warn("no counters are reported: flume.monitoring.type can be http or prometheus", "type", kind)
		return nil, nil
	}
	return health.Listen(net.JoinHostPort(systemProperties["flume.monitoring.bind"], cmp.Or(systemProperties["flume.monitoring.port"], "41414")), mux)
}
