package flume

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"

	"weir/ingest"
	"weir/internal/durable"
	"weir/internal/health"
	"weir/internal/timing"
)

// rollbackWindow is the time after a reload in which a failure restores the previous plan. Some
// configuration errors appear only at run time, such as a command that the shell cannot find.
const rollbackWindow = 30 * time.Second

// Runner runs one agent of the configuration files in Paths, and reloads it when they change.
type Runner struct {
	Paths []string
	// Agent may be "" if the files define only one.
	Agent   string
	Options Options
	// Env.StateDir is shared by all agents, each of which gets a subdirectory.
	Env ingest.Env
	// ReloadInterval is the interval at which the files are polled, or 0 to disable reloading.
	ReloadInterval time.Duration

	running       atomic.Pointer[agent]
	loadedContent string // the files' content at the last load attempt
}

// Run runs the agent until ctx ends.
func (r *Runner) Run(ctx context.Context) error {
	r.Options.Starting = true
	r.loadedContent = r.readContent()
	plan, err := r.loadPlan()
	if err != nil {
		return err
	}
	env, unlock, err := r.lockStateDir()
	if err != nil {
		return err
	}
	defer unlock()      //nolint:errcheck // the lock is released at process exit in any case
	var previous *agent // the agent to roll back to, if plan came from a reload
	for {
		var next *Plan
		a, err := plan.open(env)
		if err == nil {
			if previous != nil {
				a.reportOrphanedDataDirs(previous)
			}
			next, err = r.runUntilChanged(ctx, a)
		}
		switch {
		case ctx.Err() != nil:
			return err
		case err == nil:
			plan, previous = next, a
		case previous != nil && (a == nil || time.Since(a.started) < rollbackWindow):
			r.Env.Logger.Error("the reloaded agent cannot start; restoring the previous configuration", "error", err)
			plan, previous = previous.plan, nil
		default:
			return err
		}
	}
}

// loadPlan reads the files, plans the agent and logs the warnings.
func (r *Runner) loadPlan() (*Plan, error) {
	file, err := Read(r.Paths...)
	if err != nil {
		return nil, err
	}
	if agents := file.ListAgents(); r.Agent == "" && len(agents) == 1 {
		r.Agent = agents[0]
	} else if r.Agent == "" {
		return nil, fmt.Errorf("choose an agent with -n NAME; %s has %s", r.Paths[0], formatNameList(agents))
	}
	plan, findings := file.BuildPlan(r.Agent, r.Options)
	for _, f := range findings {
		if f.IsWarning {
			r.Env.Logger.Warn(f.Location.String() + ": " + f.Message)
		}
	}
	return plan, findings.joinErrors()
}

// lockStateDir creates and locks the agent's state directory. Its name includes the
// configuration file's, because a host often runs several agents that are all named a1.
func (r *Runner) lockStateDir() (env ingest.Env, unlock func() error, err error) {
	path, err := filepath.Abs(r.Paths[0])
	if err != nil {
		return env, nil, err
	}
	env = r.Env
	if env.StateDir, err = filepath.Abs(env.StateDir); err != nil {
		return env, nil, err
	}
	env.StateDir = filepath.Join(env.StateDir, fmt.Sprintf("%.60s-%.60s-%08x", url.PathEscape(r.Agent), filepath.Base(path), uint32(xxh3.HashString(path))))
	if err := durable.MkdirAll(env.StateDir); err != nil {
		return env, nil, fmt.Errorf("cannot create the agent's state directory: %w: choose another directory with --data", err)
	}
	lock := flock.New(filepath.Join(env.StateDir, "lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return env, nil, err
	}
	if !locked {
		return env, nil, fmt.Errorf("agent %s of %s is running already: stop it, or give this one its own --data", r.Agent, path)
	}
	return env, lock.Unlock, nil
}

// runUntilChanged runs a and closes it. If it stopped because the configuration changed,
// it returns the new plan.
func (r *Runner) runUntilChanged(ctx context.Context, a *agent) (*Plan, error) {
	r.running.Store(a)
	r.Env.Logger.Info("started", "agent", r.Agent, "state", a.env.StateDir)
	ctx, stop := context.WithCancel(ctx)
	changed := make(chan *Plan)
	go func() {
		next := r.waitForChange(ctx, a.plan)
		stop()
		changed <- next
	}()
	err := a.pipeline.Run(ctx)
	stop()
	next := <-changed
	closeErr := a.close()
	return next, errors.Join(err, closeErr)
}

// waitForChange polls the files until they define a valid plan that differs from running,
// and returns it. It returns nil when ctx ends.
func (r *Runner) waitForChange(ctx context.Context, running *Plan) *Plan {
	if r.ReloadInterval <= 0 {
		<-ctx.Done()
		return nil
	}
	previousContent := r.loadedContent
	for range timing.IterateTicks(ctx, r.ReloadInterval, r.ReloadInterval) {
		// An editor may be in the middle of saving, so the content must be equal in two consecutive polls.
		content := r.readContent()
		isStable := content == previousContent
		previousContent = content
		if !isStable || content == r.loadedContent {
			continue
		}
		r.loadedContent = content
		plan, err := r.loadPlan()
		if err != nil {
			r.Env.Logger.Error("the configuration has changed and has errors; keeping the running configuration", "error", err)
		} else if !maps.Equal(plan.values, running.values) {
			r.Env.Logger.Info("the configuration has changed; reloading")
			return plan
		}
	}
	return nil
}

func (r *Runner) readContent() string {
	var content strings.Builder
	for _, path := range r.Paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() { // a pipe can be read only once
			fileContent, _ := readText(path) // loadPlan reports any error
			content.WriteString(fileContent)
		}
	}
	return content.String()
}

// Status returns the status of the running components. It is safe for concurrent use.
func (r *Runner) Status() health.Status {
	if a := r.running.Load(); a != nil {
		return health.Status{Components: a.pipeline.Status()}
	}
	return health.Status{}
}
