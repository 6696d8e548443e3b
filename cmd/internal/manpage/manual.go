// Package manpage writes a program's man page and its shell completions.
package manpage

import "slices"

// Command is a program, or one of its commands.
type Command struct {
	Name, Help  string
	Usage       string // the synopsis, without the name
	Detail      string // preformatted text, or ""
	Args        []Arg
	Flags       []Flag
	Subcommands []Command
}

// Arg is a positional argument.
type Arg struct {
	Name, Help string
	Choices    []string
}

// Flag is an option. Its names exclude the leading dashes.
type Flag struct {
	Short, Long string
	Placeholder string // the name of its value, or "" if it takes none
	Help        string
	Choices     []string
}

// isPath reports whether the flag's value is a file system path.
func (f Flag) isPath() bool {
	return slices.Contains([]string{"FILE", "DIR", "PATH", "TEXT|FILE"}, f.Placeholder)
}

// walk visits c and its subcommands recursively. path is the full command, such as "weir geoip update".
func (c Command) walk(pathPrefix string, visit func(path string, c Command)) {
	visit(pathPrefix+c.Name, c)
	for _, subcommand := range c.Subcommands {
		subcommand.walk(pathPrefix+c.Name+" ", visit)
	}
}
