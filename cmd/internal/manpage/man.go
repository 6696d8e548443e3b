package manpage

import (
	"fmt"
	"strings"
)

const manTrailer = `.SH ENVIRONMENT
An option comes from its flag, or else from its variable, or else from the config file.
The variable of \fB\-\-log\-format\fR is \fBWEIR_LOG_FORMAT\fR, its key in the file is \fBlog\-format\fR, and so on.
The commands that replace flume\-ng read no config file.
.SH FILES
.TP
.I ~/.config/weir/%[1]s.toml
The config file, or else \fI/etc/weir/%[1]s.toml\fR if the user may read it.
.TP
.I ~/.local/state/weir
The data directory. The service's is \fI/var/lib/%[1]s\fR.
.TP
.I /usr/share/doc/%[1]s
The manual, and examples.
.SH EXIT STATUS
0 on success, 6 if nginx's configuration is needed and there is none, and 1 for any other failure.
`

// RenderManPage returns the page for section 1, in roff.
func RenderManPage(program Command, version string) string {
	var page strings.Builder
	name := escapeRoff(program.Name)
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"%s %s\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n", strings.ToUpper(name), name, version, name, escapeRoff(program.Help))
	fmt.Fprintf(&page, ".SH SYNOPSIS\n.B %s\n.I command\n[flags]\n.SH OPTIONS\n", name)
	writeFlags(&page, program.Flags)
	page.WriteString(".SH COMMANDS\n")
	program.walk("", func(path string, c Command) {
		if len(c.Subcommands) > 0 {
			return
		}
		fmt.Fprintf(&page, ".SS %s %s\n", escapeRoff(path), escapeRoff(c.Usage))
		if c.Detail == "" {
			fmt.Fprintln(&page, escapeRoff(c.Help))
		} else {
			fmt.Fprintf(&page, ".nf\n%s\n.fi\n", escapeRoff(c.Detail))
		}
		for _, arg := range c.Args {
			fmt.Fprintf(&page, ".TP\n\\fI%s\\fR\n%s\n", escapeRoff(arg.Name), escapeRoff(arg.Help))
		}
		writeFlags(&page, c.Flags)
	})
	fmt.Fprintf(&page, manTrailer, name)
	return page.String()
}

func writeFlags(page *strings.Builder, flags []Flag) {
	for _, f := range flags {
		names := "--" + f.Long
		if f.Short != "" {
			names = "-" + f.Short + ", " + names
		}
		fmt.Fprintf(page, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", escapeRoff(names), escapeRoff(f.Placeholder), escapeRoff(f.Help))
	}
}

// escapeRoff escapes text so that roff neither interprets it as requests nor substitutes
// typographic characters, which could not be pasted into a shell.
func escapeRoff(text string) string {
	escaped := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "~", `\(ti`, "\n.", "\n\\&.").Replace("\n" + text)
	return escaped[1:]
}
