package flumecli

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"weir/ingest/flume"
)

const checkUsage = `check -f FILE [-n NAME]

Check the agents of a Flume configuration file, without accessing the network or
requiring their directories. Warnings alone leave the exit status 0.`

var checkFlags = []flumeFlag{nameFlag, fileFlag}

type checkCommand struct {
	Args []string `arg:"" optional:""`
}

func (c *checkCommand) Run(extraTypes ExtraTypes) error {
	args, err := readFlumeArgs(c.Args, checkUsage, checkFlags)
	if err != nil {
		return err
	}
	if !args.hasFlag("conf-file") && len(args.positionals) == 1 {
		args.values["conf-file"] = args.positionals
	} else if len(args.positionals) > 0 {
		return fmt.Errorf("%s is not the value of any option: check one file at a time, or add one that overrides it with -f", args.positionals[len(args.positionals)-1])
	}
	return checkConfiguration(args, extraTypes)
}

func checkConfiguration(args flumeArgs, extraTypes ExtraTypes) error {
	paths := args.values["conf-file"]
	if len(paths) == 0 {
		return errNoFile
	}
	file, err := flume.Read(paths...)
	if err != nil {
		return err
	}
	options := flume.Options{Types: extraTypes.listAllTypes(""), SystemProperties: args.systemProperties}
	var findings flume.Findings
	agents := file.ListAgents()
	if args.hasFlag("name") {
		agents = []string{args.getLastValue("name")}
		_, findings = file.BuildPlan(agents[0], options)
	} else {
		findings = file.Check(options)
	}
	for _, finding := range findings {
		fmt.Println(finding)
	}
	if errorCount := findings.CountErrors(); errorCount > 0 {
		return fmt.Errorf("%s has %s", strings.Join(paths, " with "), english.Plural(errorCount, "error", ""))
	}
	fmt.Printf("%s: %s %s can run, with %s\n", paths[0], english.PluralWord(len(agents), "agent", ""), strings.Join(agents, ", "), english.Plural(len(findings), "warning", ""))
	return nil
}
