package spark

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/reflect/protoreflect"

	"weir/analytics"
)

// session creates each view when the first statement that references it runs, so that
// independent views are created concurrently.
type session struct {
	engine *Engine
	client *client
	// ctx is canceled when the session closes. Views are created under it, since statements share them.
	ctx       context.Context
	closeOnce func() error
	semaphore chan struct{} // limits the concurrent statements

	mu            sync.Mutex
	viewCreators  map[string]func() error // by view name; each runs at most once
	viewNames     map[string]string       // view names, by the joined URLs of their files
	checkpointIDs map[string]string       // checkpoint IDs, by view name
}

func newSession(e *Engine, c *client) *session {
	ctx, cancel := context.WithCancel(context.Background())
	s := &session{
		engine: e, client: c, ctx: ctx, semaphore: make(chan struct{}, parallelism),
		viewCreators: map[string]func() error{}, viewNames: map[string]string{}, checkpointIDs: map[string]string{},
	}
	s.closeOnce = sync.OnceValue(func() error {
		cancel()
		e.mu.Lock()
		delete(e.sessions, s)
		e.mu.Unlock()
		s.dropCheckpoints()
		return c.releaseSession()
	})
	return s
}

func (s *session) Close() error { return s.closeOnce() }

// Materialize stores the rows on the executors, as a local checkpoint. Unlike a cached
// table, that is not planned again by each statement that reads it, and Spark
// frees it after the session even if weir is killed.
func (s *session) Materialize(_ context.Context, name, query string, args map[string]string) error {
	query = bindArguments(query, args)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.viewCreators[name] = sync.OnceValue(func() error {
		if err := s.createReferencedViews(query); err != nil {
			return err
		}
		var id string
		checkpoint := message{"relation": newSQLRelation(query), "local": true, "eager": true}
		err := s.executePlan(s.ctx, newCommand("checkpoint_command", checkpoint), func(response protoreflect.Message) error {
			id = cmp.Or(id, getField(response, "checkpoint_command_result", "relation", "relation_id").String())
			return nil
		})
		if err != nil {
			return err
		}
		s.mu.Lock()
		s.checkpointIDs[name] = id
		s.mu.Unlock()
		return s.createView(name, message{"cached_remote_relation": message{"relation_id": id}})
	})
	return nil
}

// dropCheckpoints removes every reference to the session's checkpoints. Releasing the session
// is not enough, since a driver thread may retain it and its views indefinitely.
func (s *session) dropCheckpoints() {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	var group sync.WaitGroup
	s.mu.Lock()
	for name, id := range s.checkpointIDs {
		for _, plan := range []message{
			{"root": message{"catalog": message{"drop_temp_view": message{"view_name": name}}}},
			newCommand("remove_cached_remote_relation_command", message{"relation": message{"relation_id": id}}),
		} {
			group.Go(func() { _ = s.client.executePlan(ctx, plan, nil) }) // releaseSession reports an unreachable server
		}
	}
	s.mu.Unlock()
	group.Wait()
}

func (s *session) Query(ctx context.Context, query string, args map[string]string) (table *analytics.Table, err error) {
	query = bindArguments(query, args)
	err = s.runWithViews(ctx, query, func() error {
		table, err = s.fetchRows(ctx, newSQLRelation(query))
		return err
	})
	return table, err
}

// runWithViews creates the views that query references, and then calls operation. If ctx
// is canceled first, it closes the session, which stops its jobs on the cluster.
func (s *session) runWithViews(ctx context.Context, query string, operation func() error) error {
	defer context.AfterFunc(ctx, func() { s.Close() })()
	err := s.createReferencedViews(query)
	if err == nil {
		err = operation()
	}
	if err != nil && ctx.Err() != nil {
		s.Close()
		return ctx.Err()
	}
	return err
}

func (s *session) createReferencedViews(query string) error {
	var group errgroup.Group
	s.mu.Lock()
	for _, name := range sqlTokenPattern.FindAllString(query, -1) {
		if createView := s.viewCreators[name]; createView != nil {
			group.Go(createView)
		}
	}
	s.mu.Unlock()
	return group.Wait()
}

func (s *session) createView(name string, relation message) error {
	return s.executePlan(s.ctx, newCommand("create_dataframe_view", message{"name": name, "input": relation, "replace": true}), nil)
}

func (s *session) fetchRows(ctx context.Context, relation message) (*analytics.Table, error) {
	table := new(analytics.Table)
	err := s.executePlan(ctx, message{"root": relation}, func(response protoreflect.Message) error {
		if data := getField(response, "arrow_batch", "data").Bytes(); len(data) > 0 {
			return appendBatch(table, data)
		}
		return nil
	})
	return table, err
}

func (s *session) executePlan(ctx context.Context, plan message, handleResponse func(response protoreflect.Message) error) error {
	s.semaphore <- struct{}{}
	defer func() { <-s.semaphore }()
	return s.client.executePlan(ctx, plan, handleResponse)
}

func newSQLRelation(query string) message { return message{"sql": message{"query": query}} }

func newCommand(name string, fields message) message {
	return message{"command": message{name: fields}}
}
