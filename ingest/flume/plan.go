package flume

import (
	"maps"
	"slices"
	"strings"

	"weir/ingest"
	"weir/ingest/channel/memory"
	"weir/ingest/channel/selector"
	"weir/ingest/sink/group"
)

// Options control how a File is interpreted.
type Options struct {
	Types []Type
	// SystemProperties are the properties that were passed with -D.
	SystemProperties map[string]string
	// Starting means that the agent is about to run, so every variable must be set.
	Starting bool
}

// Plan is a validated agent whose components are not yet open.
type Plan struct {
	values   map[string]string // the agent's properties, with variables expanded
	channels []componentPlan[ingest.Settings[ingest.Channel]]
	sources  []sourcePlan
	sinks    []sinkPlan
}

// componentPlan is the decoded settings of one component.
type componentPlan[S any] struct {
	name     string
	location SourceLocation
	settings S
}

type sourcePlan struct {
	componentPlan[ingest.Settings[ingest.Source]]
	interceptors []componentPlan[ingest.Settings[ingest.Interceptor]]
	channels     []string
	selector     selector.Settings
}

type sinkPlan struct {
	componentPlan[ingest.Settings[ingest.Sink]]
	channel string
	group   *componentPlan[group.Settings] // nil if the sink is in no group
}

// Check checks every agent in the file.
func (f *File) Check(o Options) Findings {
	findings := slices.Clone(f.findings)
	agents := f.ListAgents()
	for _, agent := range agents {
		_, agentFindings := f.planAgent(agent, o)
		findings = append(findings, agentFindings...)
	}
	if len(agents) == 0 {
		findings.addError(SourceLocation{Path: f.paths[0]}, "there is no agent: define one with a line such as a1.sources = r1")
	}
	return append(findings, f.checkUnknownAgents("")...).sortByLocation()
}

// BuildPlan checks agent, and returns its plan, or nil if the findings include an error.
func (f *File) BuildPlan(agent string, o Options) (*Plan, Findings) {
	if agents := f.ListAgents(); !slices.Contains(agents, agent) {
		var findings Findings
		findings.addError(SourceLocation{Path: f.paths[0]}, "there is no agent %q; the file has %s", agent, formatNameList(agents))
		return nil, findings
	}
	plan, findings := f.planAgent(agent, o)
	findings = slices.Concat(f.findings, findings, f.checkUnknownAgents(agent)).sortByLocation()
	if findings.CountErrors() > 0 {
		return nil, findings
	}
	return plan, findings
}

// checkUnknownAgents returns a warning for each property whose agent does not exist.
func (f *File) checkUnknownAgents(suggestedAgent string) (findings Findings) {
	agents := f.ListAgents()
	if len(agents) == 1 {
		suggestedAgent = agents[0]
	}
	for _, key := range f.listKeys("") {
		agent, subkey, _ := strings.Cut(key, ".")
		kind, _, _ := strings.Cut(subkey, ".")
		if _, isSetting := kindByListKey[kind]; isSetting && !slices.Contains(agents, agent) {
			findings.addWarning(f.entries[key].location, "%s is ignored, since no agent %s lists components%s", key, agent, formatSuggestion(suggestedAgent))
		}
	}
	return findings
}

func (f *File) planAgent(agent string, o Options) (*Plan, Findings) {
	p := newPlanner(f, agent, o)
	plan := &Plan{values: p.values}
	root := scope{p, agent + ".", "agent " + agent, f.entries[f.listKeys(agent + ".")[0]].location}
	root.markUsed("configfilters")
	for _, s := range root.getMemberScopes("channels", Channel) {
		plan.channels = append(plan.channels, decodeTyped[ingest.Settings[ingest.Channel]](s, Channel, ""))
	}
	for _, s := range root.getMemberScopes("sources", Source) {
		plan.sources = append(plan.sources, plan.planSource(s))
	}
	for _, s := range root.getMemberScopes("sinks", Sink) {
		plan.sinks = append(plan.sinks, plan.planSink(s))
	}
	for _, s := range root.getMemberScopes("sinkgroups", "sink group") {
		plan.planSinkGroup(s)
	}
	if p.findings.CountErrors() == 0 {
		plan.checkFlow(root)
	}
	p.reportUnused()
	return plan, p.findings
}

func (plan *Plan) listChannelNames() (names []string) {
	for _, c := range plan.channels {
		names = append(names, c.name)
	}
	return names
}

func (plan *Plan) planSource(s scope) (source sourcePlan) {
	names, location := s.getNameList("channels")
	for _, name := range names {
		if slices.Contains(plan.listChannelNames(), name) {
			source.channels = append(source.channels, name)
		} else if len(names) > 1 {
			s.findings.addWarning(location, "%s ignores %s, which is not one of the agent's channels", s.label, name)
		}
	}
	if len(source.channels) == 0 {
		s.addKeyError("channels", "%s needs at least one of the agent's channels, which are %s", s.label, formatNameList(plan.listChannelNames()))
	}
	interceptors, location := s.getNameList("interceptors")
	for _, name := range interceptors {
		child := s.newChildScope("interceptors."+name, "interceptor "+name+" of "+s.label, location)
		source.interceptors = append(source.interceptors, decodeTyped[ingest.Settings[ingest.Interceptor]](child, Interceptor, ""))
	}
	child := s.newChildScope("selector", "the selector of "+s.label, s.location)
	source.selector = decodeTyped[selector.Settings](child, Selector, "replicating").settings
	if source.selector != nil {
		references := source.selector.ListChannelReferences()
		for _, key := range slices.Sorted(maps.Keys(references)) {
			if i := slices.IndexFunc(references[key], func(name string) bool { return !slices.Contains(source.channels, name) }); i >= 0 {
				child.addKeyError(key, "%s names %s, which is not among %schannels", child.label, references[key][i], s.prefix)
			}
		}
	}
	source.componentPlan = decodeTyped[ingest.Settings[ingest.Source]](s, Source, "")
	return source
}

func (plan *Plan) planSink(s scope) (sink sinkPlan) {
	sink.channel = s.get("channel")
	if !slices.Contains(plan.listChannelNames(), sink.channel) {
		s.addKeyError("channel", "%s needs exactly one of the agent's channels, which are %s", s.label, formatNameList(plan.listChannelNames()))
	}
	sink.componentPlan = decodeTyped[ingest.Settings[ingest.Sink]](s, Sink, "")
	return sink
}

func (plan *Plan) planSinkGroup(s scope) {
	processor := decodeTyped[group.Settings](s.newChildScope("processor", "the processor of "+s.label, s.location), Processor, "default")
	processor.name = s.name()
	names, location := s.getNameList("sinks")
	if len(names) == 0 {
		s.addKeyError("sinks", "%s needs a list of sinks", s.label)
	}
	for _, name := range names {
		switch i := slices.IndexFunc(plan.sinks, func(sink sinkPlan) bool { return sink.name == name }); {
		case i < 0:
			s.findings.addWarning(location, "%s ignores %s, which is not one of the agent's sinks", s.label, name)
		case plan.sinks[i].group != nil:
			s.findings.addError(location, "sink %s is in the group %s already", name, plan.sinks[i].group.name)
		default:
			plan.sinks[i].group = &processor
		}
	}
	if failover, ok := processor.settings.(*group.Failover); ok {
		for name := range failover.Priority {
			if key := s.prefix + "processor.priority." + name; !slices.Contains(names, name) {
				s.findings.addWarning(s.file.entries[key].location, "%s is ignored, since %s is not in %ssinks", key, name, s.prefix)
			}
		}
	}
}

// checkFlow reports channels through which no events can flow, and removes unused channels.
func (plan *Plan) checkFlow(root scope) {
	plan.channels = slices.DeleteFunc(plan.channels, func(c componentPlan[ingest.Settings[ingest.Channel]]) bool {
		hasSource := slices.ContainsFunc(plan.sources, func(s sourcePlan) bool { return slices.Contains(s.channels, c.name) })
		hasSink := slices.ContainsFunc(plan.sinks, func(s sinkPlan) bool { return s.channel == c.name })
		_, inMemory := c.settings.(*memory.Settings)
		switch {
		case !hasSource && !hasSink:
			root.findings.addWarning(c.location, "channel %s has no source and no sink, so it is ignored", c.name)
		case isExternalChannel(c.settings) || hasSource && hasSink:
		case !hasSink && inMemory:
			root.findings.addError(c.location, "channel %s has no sink, so it would fill and block its source", c.name)
		case !hasSink:
			root.findings.addWarning(c.location, "channel %s has no sink, so it will fill and block its source", c.name)
		case inMemory && len(plan.sources) == 0:
			root.findings.addError(c.location, "channel %s has no source, so the agent would do nothing", c.name)
		default:
			root.findings.addWarning(c.location, "channel %s has no source, so its sink receives only the events that are already queued", c.name)
		}
		return !hasSource && !hasSink
	})
	if len(plan.sources)+len(plan.sinks) == 0 {
		root.findings.addError(root.location, "%s has neither a source nor a sink", root.label)
	}
}

func formatNameList(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}
