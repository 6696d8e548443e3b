package flumecli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
)

// flumeFlag is an option of flume-ng. Kong cannot parse that syntax: either name may have
// one or two dashes, a long name may be abbreviated, and a value may directly follow a short name.
type flumeFlag struct {
	short, long string
	placeholder string // the name of its value, or "" if it takes none
	help        string // "" for a hidden flag
}

var commonFlumeFlags = []flumeFlag{
	{"c", "conf", "DIR", "The directory with flume-env.sh and Hadoop's site files."},
	{"C", "classpath", "JARS", ""},
	{"", "plugins-path", "DIRS", ""},
	{"h", "help", "", "Show this help."},
}

// flumeArgs is a parsed flume-ng command line.
type flumeArgs struct {
	values           map[string][]string // by long name
	systemProperties map[string]string   // from -Dkey=value
	positionals      []string            // arguments that are not the value of an option
}

func (a flumeArgs) hasFlag(name string) bool { return len(a.values[name]) > 0 }

func (a flumeArgs) getLastValue(name string) string {
	if !a.hasFlag(name) {
		return ""
	}
	return a.values[name][len(a.values[name])-1]
}

func parseFlumeArgs(args []string, flags []flumeFlag) (flumeArgs, error) {
	parsed := flumeArgs{values: map[string][]string{}, systemProperties: map[string]string{}}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if parsed.consumeJavaOption(arg) || arg == "--" {
			continue
		} else if !strings.HasPrefix(arg, "-") || arg == "-" {
			parsed.positionals = append(parsed.positionals, arg)
			continue
		}
		flag, value, hasInlineValue, err := matchFlag(arg, flags)
		if err != nil {
			return parsed, err
		}
		if flag.placeholder != "" && !hasInlineValue {
			i++
			if i == len(args) {
				return parsed, fmt.Errorf("%s requires a value (%s)", arg, flag.placeholder)
			}
			value = args[i]
		}
		parsed.values[flag.long] = append(parsed.values[flag.long], value)
	}
	return parsed, nil
}

// consumeJavaOption reports whether arg is a JVM option, and records it if it sets a system property.
func (a flumeArgs) consumeJavaOption(arg string) bool {
	if property, ok := strings.CutPrefix(arg, "-D"); ok {
		key, value, _ := strings.Cut(property, "=")
		a.systemProperties[key] = value
	}
	return slices.ContainsFunc([]string{"-D", "-X", "-agentlib", "-agentpath", "-javaagent"}, func(prefix string) bool { return strings.HasPrefix(arg, prefix) })
}

func matchFlag(arg string, flags []flumeFlag) (flag flumeFlag, value string, hasInlineValue bool, err error) {
	name, value, hasInlineValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	if i := slices.IndexFunc(flags, func(f flumeFlag) bool { return name != "" && (name == f.short || name == f.long) }); i >= 0 {
		return flags[i], value, hasInlineValue, nil
	}
	prefixMatches := slices.DeleteFunc(slices.Clone(flags), func(f flumeFlag) bool { return !strings.HasPrefix(f.long, name) })
	if len(prefixMatches) == 1 {
		return prefixMatches[0], value, hasInlineValue, nil
	}
	if i := slices.IndexFunc(flags, func(f flumeFlag) bool { return f.placeholder != "" && f.short == arg[1:2] }); i >= 0 && len(prefixMatches) == 0 {
		return flags[i], arg[2:], true, nil
	}
	return flag, "", false, fmt.Errorf("there is no option %s", strings.TrimSuffix(arg, "="+value))
}

// readFlumeArgs parses a command's arguments. For --help it prints usage and exits.
func readFlumeArgs(args []string, usage string, commandFlags []flumeFlag) (flumeArgs, error) {
	flags := slices.Concat(commandFlags, commonFlumeFlags)
	parsed, err := parseFlumeArgs(args, flags)
	if err != nil {
		return parsed, fmt.Errorf("%w (see --help)", err)
	}
	if parsed.hasFlag("help") {
		fmt.Printf("Usage: %s %s\n\nFlags:\n", filepath.Base(os.Args[0]), usage)
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		for _, f := range flags {
			if short := "-" + f.short + ","; f.help != "" {
				fmt.Fprintf(table, "  %3s --%s %s\t%s\n", strings.TrimPrefix(short, "-,"), f.long, f.placeholder, f.help)
			}
		}
		table.Flush()
		os.Exit(0)
	}
	return parsed, nil
}
