package manpage

import (
	"fmt"
	"slices"
	"strings"
)

const bashScript = `_%[1]s() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD-1]} command=%[1]s flags words next
	[[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD-2]}
	[[ $word == = ]] && word=
	for next in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		case "$command $next" in %[2]s) command+=" $next" ;; esac
	done
	case $command in
%[3]s	esac
	case "$command $before" in
%[4]s	esac
	[[ $word == -* ]] && words=$flags
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _%[1]s %[1]s
`

// RenderBash returns the completion script for bash.
func RenderBash(program Command) string {
	var paths []string
	var commandCases, valueCases strings.Builder
	program.walk("", func(path string, c Command) {
		paths = append(paths, quoteShellWord(path))
		var flags []string
		for _, f := range listAllFlags(program, c) {
			flags = append(flags, "--"+f.Long)
			if f.Choices != nil {
				fmt.Fprintf(&valueCases, "\t%s) words=%s ;;\n", quoteShellWord(path+" --"+f.Long), quoteShellWord(strings.Join(f.Choices, " ")))
			}
		}
		var words []string
		for _, subcommand := range c.Subcommands {
			words = append(words, subcommand.Name)
		}
		for _, arg := range c.Args {
			words = append(words, arg.Choices...)
		}
		fmt.Fprintf(&commandCases, "\t%s) flags=%s words=%s ;;\n", quoteShellWord(path), quoteShellWord(strings.Join(flags, " ")), quoteShellWord(strings.Join(words, " ")))
	})
	for _, f := range program.Flags {
		if f.Placeholder != "" {
			fmt.Fprintf(&valueCases, "\t*' --%s') words= ;;\n", f.Long)
		}
	}
	return fmt.Sprintf(bashScript, program.Name, strings.Join(paths[1:], " | "), &commandCases, &valueCases)
}

// RenderZsh returns the completion script for zsh.
func RenderZsh(program Command) string {
	var script strings.Builder
	getFunctionName := func(path string) string { return "_" + strings.ReplaceAll(path, " ", "__") }
	escapeSpec := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, ":", `\:`, "$", `\$`, `"`, `\"`, "`", "\\`").Replace
	fmt.Fprintf(&script, "#compdef %s\n", program.Name)
	program.walk("", func(path string, c Command) {
		var specs, names []string
		for _, f := range listAllFlags(program, c) {
			equals, value := "", ""
			if f.Placeholder != "" {
				equals, value = "=", ":"+escapeSpec(f.Placeholder)+":"+getZshAction(f.Choices, f.isPath())
			}
			specs = append(specs, "*--"+f.Long+equals+"["+escapeSpec(f.Help)+"]"+value)
			if f.Short != "" {
				specs = append(specs, "*-"+f.Short+"["+escapeSpec(f.Help)+"]"+value)
			}
		}
		for _, arg := range c.Args {
			specs = append(specs, "*:"+escapeSpec(arg.Name)+":"+getZshAction(arg.Choices, true))
		}
		for _, subcommand := range c.Subcommands {
			names = append(names, subcommand.Name+`\:"`+escapeSpec(subcommand.Help)+`"`)
		}
		if names != nil {
			specs = append(specs, "1:command:(("+strings.Join(names, " ")+"))", "*::argument:->below")
		}
		fmt.Fprintf(&script, "\n%s() {\n\tlocal context state state_descr line\n\tlocal -A opt_args\n\t_arguments", getFunctionName(path))
		for _, spec := range specs {
			fmt.Fprintf(&script, " \\\n\t\t%s", quoteShellWord(spec))
		}
		if names != nil {
			fmt.Fprintf(&script, " && return\n\t[[ $state == below ]] && (( $+functions[%[1]s__$line[1]] )) && %[1]s__$line[1]", getFunctionName(path))
		}
		script.WriteString("\n}\n")
	})
	// The file is either loaded as the function itself, or sourced.
	fmt.Fprintf(&script, "\nif [[ $funcstack[1] == _%[1]s ]]; then _%[1]s \"$@\"; else compdef _%[1]s %[1]s; fi\n", program.Name)
	return script.String()
}

func getZshAction(choices []string, isPath bool) string {
	switch {
	case choices != nil:
		return "(" + strings.Join(choices, " ") + ")"
	case isPath:
		return "_files"
	}
	return " "
}

// RenderFish returns the completion script for fish.
func RenderFish(program Command) string {
	var script strings.Builder
	program.walk("", func(path string, c Command) {
		completePrefix, noSubcommandCondition := "complete -c "+program.Name, "not __fish_seen_subcommand_from"
		for _, word := range strings.Fields(path)[1:] {
			completePrefix += " -n " + quoteShellWord("__fish_seen_subcommand_from "+word)
		}
		for _, subcommand := range c.Subcommands {
			noSubcommandCondition += " " + subcommand.Name
		}
		for _, subcommand := range c.Subcommands {
			fmt.Fprintf(&script, "%s -n %s -f -a %s -d %s\n", completePrefix, quoteShellWord(noSubcommandCondition), subcommand.Name, quoteShellWord(subcommand.Help))
		}
		for _, arg := range c.Args {
			if arg.Choices != nil {
				fmt.Fprintf(&script, "%s -f -a %s\n", completePrefix, quoteShellWord(strings.Join(arg.Choices, " ")))
			}
		}
		for _, f := range c.Flags {
			fmt.Fprintf(&script, "%s -l %s -d %s", completePrefix, f.Long, quoteShellWord(f.Help))
			if f.Short != "" {
				script.WriteString(" -s " + f.Short)
			}
			if f.isPath() {
				script.WriteString(" -r -F")
			} else if f.Placeholder != "" {
				script.WriteString(" -x -a " + quoteShellWord(strings.Join(f.Choices, " ")))
			}
			script.WriteString("\n")
		}
	})
	return script.String()
}

// listAllFlags returns the flags of c and the program's global flags. A command with a
// Detail parses its own arguments, and accepts no global flag.
func listAllFlags(program, c Command) []Flag {
	if c.Name == program.Name || c.Detail != "" {
		return c.Flags
	}
	return slices.Concat(c.Flags, program.Flags)
}

// quoteShellWord quotes text as one word for bash, zsh and fish.
func quoteShellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
