package flume

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"weir/ingest"
	"weir/ingest/sink/group"
)

// agent is a plan whose components are open.
type agent struct {
	plan     *Plan
	env      ingest.Env
	pipeline ingest.Pipeline
	started  time.Time
	opened   []any
}

// open opens all of plan's components, or none. Each gets a subdirectory of env.StateDir.
func (plan *Plan) open(env ingest.Env) (*agent, error) {
	a := &agent{plan: plan, env: env, started: time.Now()}
	a.pipeline.Logger, a.pipeline.Channels = env.Logger, map[string]ingest.Channel{}
	for _, step := range []func() error{a.openChannels, a.openOrphanedComponents, a.openSinks, a.openSources} {
		if err := step(); err != nil {
			return nil, errors.Join(err, a.close())
		}
	}
	return a, nil
}

func (a *agent) close() error { return ingest.Close(a.opened...) }

func openComponent[T any](a *agent, kind Kind, p componentPlan[ingest.Settings[T]]) (T, error) {
	env := a.env
	env.StateDir, env.Logger = filepath.Join(env.StateDir, string(kind)+"-"+url.PathEscape(p.name)), env.Logger.With(string(kind), p.name)
	component, err := p.settings.Open(env)
	if err != nil {
		return component, fmt.Errorf("%s: %s %s: %w", p.location, kind, p.name, err)
	}
	a.opened = append(a.opened, component)
	return component, nil
}

func (a *agent) openChannels() (err error) {
	for _, c := range a.plan.channels {
		if a.pipeline.Channels[c.name], err = openComponent(a, Channel, c); err != nil {
			return err
		}
	}
	return nil
}

// openSinks creates one output for each channel. Sinks that share a channel are used
// round-robin, unless their sink group has another processor.
func (a *agent) openSinks() error {
	for _, c := range a.plan.channels {
		var competingSinks []group.Member
		var groups []*componentPlan[group.Settings]
		members := map[*componentPlan[group.Settings]][]group.Member{}
		for _, s := range a.plan.sinks {
			if s.channel != c.name {
				continue
			}
			sink, err := openComponent(a, Sink, s.componentPlan)
			if err != nil {
				return err
			}
			if s.group != nil && members[s.group] == nil {
				groups = append(groups, s.group)
			}
			members[s.group] = append(members[s.group], group.Member{Name: s.name, Sink: sink})
		}
		for _, g := range groups {
			competingSinks = append(competingSinks, a.combineSinks(g.name, g.settings, members[g]))
		}
		competingSinks = append(competingSinks, members[nil]...)
		if len(competingSinks) > 0 {
			output := a.combineSinks("", group.Default{}, competingSinks)
			a.pipeline.Outputs = append(a.pipeline.Outputs, ingest.Output{Name: output.Name, Channel: a.pipeline.Channels[c.name], Sink: output.Sink})
		}
	}
	return nil
}

// combineSinks returns one sink that delegates to members. Its name lists the members,
// because a sink group may have members on several channels.
func (a *agent) combineSinks(groupName string, processor group.Settings, members []group.Member) group.Member {
	if len(members) == 1 {
		return members[0]
	}
	var names []string
	for _, m := range members {
		names = append(names, m.Name)
	}
	return group.Member{Name: groupName + "(" + strings.Join(names, " ") + ")", Sink: processor.New(members, a.env.Logger)}
}

func (a *agent) openSources() (err error) {
	for _, s := range a.plan.sources {
		in, channels := ingest.Input{Name: s.name}, map[string]ingest.Channel{}
		for _, name := range s.channels {
			channels[name] = a.pipeline.Channels[name]
			in.Channels = append(in.Channels, channels[name])
		}
		for _, i := range s.interceptors {
			i.name = s.name + "." + i.name // another source may have an interceptor of the same name
			interceptor, err := openComponent(a, Interceptor, i)
			if err != nil {
				return err
			}
			in.Interceptors = append(in.Interceptors, interceptor)
		}
		if in.Source, err = openComponent(a, Source, s.componentPlan); err != nil {
			return err
		}
		in.Selector, err = s.selector.Open(channels)
		if err != nil {
			return fmt.Errorf("%s: the selector of source %s: %w", s.location, s.name, err)
		}
		a.pipeline.Inputs = append(a.pipeline.Inputs, in)
	}
	return nil
}
