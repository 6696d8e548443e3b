package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/alecthomas/kong"
	"golang.org/x/sys/unix"
)

// ConfigFile describes the config file that was read.
type ConfigFile struct {
	Path        string // "" if there is none
	SkippedPath string // the system-wide file, if it exists and this user cannot read it
	HasSecret   bool
}

// configResolver supplies the value of an option that is set neither on the command line
// nor in the environment from a TOML file, whose keys are the options' names.
type configResolver struct {
	ConfigFile
	defaultFileName string
	values          map[string]any // nil until the file is read
}

// Resolve implements kong.Resolver.
func (c *configResolver) Resolve(ctx *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if c.values == nil {
		if err := c.read(ctx); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(flag.Envs, func(name string) bool { return os.Getenv(name) != "" }) {
		return nil, nil
	}
	switch value := c.values[flag.Name].(type) {
	case time.Time:
		return value.Format(time.DateOnly), nil
	case int64, float64:
		return fmt.Sprint(value), nil
	default:
		return value, nil
	}
}

func (c *configResolver) read(ctx *kong.Context) error {
	c.values = map[string]any{}
	for _, flag := range ctx.Flags() {
		if flag.Name == "config" {
			c.Path, _ = ctx.FlagValue(flag).(string)
		}
	}
	if c.Path == "" {
		c.findDefaultFile()
	}
	if c.Path == "" {
		return nil
	}
	var values map[string]any
	if _, err := toml.DecodeFile(c.Path, &values); err != nil {
		// The parser's message quotes the line, which may contain a password.
		if syntax, ok := errors.AsType[toml.ParseError](err); ok {
			return fmt.Errorf(`%s:%d: invalid TOML: write each option once, as key = "text", key = ["a", "b"] or key = true`, c.Path, syntax.Position.Line)
		}
		return fmt.Errorf("%s: %w", c.Path, err)
	}
	for key, value := range values {
		c.values[strings.ReplaceAll(key, "_", "-")] = value
	}
	c.HasSecret = c.values["password"] != nil || c.values["webhook"] != nil || strings.Contains(fmt.Sprint(c.values["engine"]), "token=")
	return c.Validate(ctx.Model)
}

// findDefaultFile selects the user's config file, or else the system-wide one. It skips
// the latter if this user cannot read it, since it then belongs to the service.
func (c *configResolver) findDefaultFile() {
	userDir, _ := os.UserConfigDir()
	userPath, systemPath := filepath.Join(userDir, "weir", c.defaultFileName), getSystemConfigPath(c.defaultFileName)
	if _, err := os.Stat(userPath); err == nil && filepath.IsAbs(userPath) {
		c.Path = userPath
	} else if isReadable(systemPath) {
		c.Path = systemPath
	} else if _, err := os.Stat(systemPath); err == nil {
		c.SkippedPath = systemPath
	}
}

func getSystemConfigPath(name string) string { return "/etc/weir/" + name }

func isReadable(path string) bool { return unix.Access(path, unix.R_OK) == nil }

// Validate implements kong.Resolver. It rejects a key that no command has, since
// a mistyped rule would otherwise change the numbers silently.
func (c *configResolver) Validate(app *kong.Application) error {
	knownKeys := map[string]bool{}
	_ = kong.Visit(app, func(node kong.Visitable, next kong.Next) error {
		if flag, ok := node.(*kong.Flag); ok {
			knownKeys[flag.Name] = true
		}
		return next(nil)
	})
	for key := range c.values {
		if !knownKeys[key] {
			return fmt.Errorf("%s: there is no option %q", c.Path, key)
		}
	}
	return nil
}
