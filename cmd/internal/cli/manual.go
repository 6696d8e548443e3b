package cli

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/alecthomas/kong"

	"weir/cmd/internal/manpage"
)

// ManualCommands print documentation that is generated from the command declarations.
type ManualCommands struct {
	Completion completionCommand `cmd:"" help:"Print the completion script for bash, zsh or fish."`
	ManPage    manPageCommand    `cmd:"" hidden:"" help:"Print the man page."`
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCommand) Run(ctx *kong.Context) error {
	renderScript := map[string]func(manpage.Command) string{"bash": manpage.RenderBash, "zsh": manpage.RenderZsh, "fish": manpage.RenderFish}[c.Shell]
	_, err := fmt.Print(renderScript(DescribeCommand(ctx.Model.Node)))
	return err
}

type manPageCommand struct{}

func (manPageCommand) Run(ctx *kong.Context) error {
	_, err := fmt.Print(manpage.RenderManPage(DescribeCommand(ctx.Model.Node), getVersion()))
	return err
}

// PassthroughCommand is a command that parses its own flags, which kong therefore cannot describe.
type PassthroughCommand interface {
	DescribeSyntax() manpage.Command
}

// DescribeCommand returns the syntax of node and its subcommands, without the hidden ones.
func DescribeCommand(node *kong.Node) manpage.Command {
	if command, ok := reflect.TypeAssert[PassthroughCommand](node.Target.Addr()); ok {
		c := command.DescribeSyntax()
		c.Help = node.Help
		return c
	}
	c := manpage.Command{Name: node.Name, Help: node.Help}
	for _, arg := range node.Positional {
		c.Usage += arg.Summary() + " "
		c.Args = append(c.Args, manpage.Arg{Name: arg.Summary(), Help: arg.Help, Choices: listChoices(arg)})
	}
	c.Usage += "[flags]"
	for _, f := range node.Flags {
		flag := manpage.Flag{Long: f.Name, Help: f.Help, Choices: listChoices(f.Value)}
		if f.Short != 0 {
			flag.Short = string(f.Short)
		}
		if !f.IsBool() {
			flag.Placeholder = cmp.Or(f.PlaceHolder, strings.ToUpper(f.Name))
		}
		if !f.Hidden {
			c.Flags = append(c.Flags, flag)
		}
	}
	for _, child := range node.Children {
		if !child.Hidden {
			c.Subcommands = append(c.Subcommands, DescribeCommand(child))
		}
	}
	return c
}

func listChoices(value *kong.Value) []string {
	if value.Enum == "" {
		return nil
	}
	return value.EnumSlice()
}
