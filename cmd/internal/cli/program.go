// Package cli holds the options and the commands that weir and weir-agent share.
package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"weir/internal/nginxconf"
)

// Program is weir or weir-agent.
type Program struct {
	Name, Description string
	// Commands points to kong's command struct, which embeds Globals.
	Commands any
	// Bindings are passed, by type, to the Run methods of the commands.
	Bindings []any
}

// Globals are the options of every command.
type Globals struct {
	Config  string           `name:"config" placeholder:"FILE" help:"Read options from this TOML file (default: ~/.config/weir/${name}.toml, or else /etc/weir/${name}.toml)."`
	Version kong.VersionFlag `name:"version" env:"-" help:"Print the version."`
}

// ExplicitFlags are the options that were set on the command line, rather than by an
// environment variable or the config file.
type ExplicitFlags []*kong.Flag

// Contains reports whether the option with the given name is among f.
func (f ExplicitFlags) Contains(name string) bool {
	return slices.ContainsFunc(f, func(flag *kong.Flag) bool { return flag.Name == name })
}

// exitNotConfigured is the exit status after which systemd does not restart the service.
const exitNotConfigured = 6

// Main runs the command in os.Args, and exits the process if it fails.
func (p Program) Main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal terminates the process immediately
	err := p.Run(ctx, os.Args[1:])
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, p.Name+":", err)
		if errors.Is(err, nginxconf.ErrNotFound) {
			os.Exit(exitNotConfigured)
		}
		os.Exit(1)
	}
}

// NewParser returns the parser of the program's command line.
func (p Program) NewParser(extraOptions ...kong.Option) (*kong.Kong, error) {
	options := []kong.Option{
		kong.Name(p.Name),
		kong.Description(p.Description),
		kong.DefaultEnvars("WEIR"),
		kong.Vars{"version": p.Name + " " + getVersion(), "name": p.Name},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, FlagsLast: true}),
		kong.Bind(p.Bindings...),
	}
	return kong.New(p.Commands, append(options, extraOptions...)...)
}

// Run parses args and runs the command that they select.
func (p Program) Run(ctx context.Context, args []string) error {
	unsetEmptyVariables()
	resolver := &configResolver{defaultFileName: p.Name + ".toml"}
	parser, err := p.NewParser(kong.Resolvers(resolver), kong.BindTo(ctx, (*context.Context)(nil)))
	if err != nil {
		return err
	}
	if len(args) == 0 {
		args = []string{"help"}
	}
	if args[0] == "help" || args[0] == "version" { // in flume-ng these are commands
		args = append(args[1:], "--"+args[0])
	}
	command, err := parser.Parse(args)
	if err != nil {
		return fmt.Errorf("%w (see %s --help)", err, p.Name)
	}
	var explicitFlags ExplicitFlags
	for _, element := range command.Path {
		if element.Flag != nil && !element.Resolved {
			explicitFlags = append(explicitFlags, element.Flag)
		}
	}
	return command.Run(explicitFlags, resolver.ConfigFile)
}

// unsetEmptyVariables removes each empty WEIR_* variable, since service and container
// files often define them without a value.
func unsetEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "WEIR_") {
			os.Unsetenv(name)
		}
	}
}

// NewLogger returns the logger of a long-running command.
func NewLogger() *slog.Logger { return slog.New(slog.NewTextHandler(os.Stderr, nil)) }
