// Package flumecli holds the commands that replace those of flume-ng.
package flumecli

import (
	"slices"
	"strings"

	"weir/cmd/internal/datadir"
	"weir/cmd/internal/manpage"
	"weir/ingest/flume"
)

// Commands is embedded in a program's command struct. The program must also bind an ExtraTypes.
type Commands struct {
	Agent      agentCommand      `cmd:"" passthrough:"" aliases:"node" help:"Run an agent of a Flume configuration file."`
	Check      checkCommand      `cmd:"" passthrough:"" help:"Check a Flume configuration file."`
	AvroClient avroClientCommand `cmd:"" passthrough:"" help:"Send lines to an avro source."`
}

// ExtraTypes returns the component types that a program has in addition to flume.ListTypes,
// given the agent's data directory. It may be nil.
type ExtraTypes func(data datadir.Dir) []flume.Type

func (extraTypes ExtraTypes) listAllTypes(data datadir.Dir) []flume.Type {
	if extraTypes == nil {
		return flume.ListTypes()
	}
	return append(flume.ListTypes(), extraTypes(data)...)
}

// DescribeSyntax implements cli.PassthroughCommand.
func (*agentCommand) DescribeSyntax() manpage.Command { return describeSyntax(agentUsage, agentFlags) }

// DescribeSyntax implements cli.PassthroughCommand.
func (*checkCommand) DescribeSyntax() manpage.Command { return describeSyntax(checkUsage, checkFlags) }

// DescribeSyntax implements cli.PassthroughCommand.
func (*avroClientCommand) DescribeSyntax() manpage.Command {
	return describeSyntax(avroClientUsage, avroClientFlags)
}

// describeSyntax converts usage, which is the command's name and synopsis, a blank line
// and a description, and the visible ones of flags.
func describeSyntax(usage string, flags []flumeFlag) (command manpage.Command) {
	command.Name, usage, _ = strings.Cut(usage, " ")
	command.Usage, command.Detail, _ = strings.Cut(usage, "\n\n")
	for _, f := range slices.Concat(flags, commonFlumeFlags) {
		if f.help != "" {
			command.Flags = append(command.Flags, manpage.Flag{Short: f.short, Long: f.long, Placeholder: f.placeholder, Help: f.help})
		}
	}
	return command
}
