package mcpsession

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"bulkhead/mcpsession/internal/client"
)

// extrasGrace is how long a start waits for the extras, which are the prompts and
// resources, once it has the tools. Slower ones are listed again once it is connected.
const extrasGrace = time.Second

var errPostponed = errors.New("the listing was postponed")

// listFirst fetches a new connection's catalog. It fails only if the tools cannot be listed.
func (r *run) listFirst(conn *connection) error {
	conn.takeStale()
	offers := conn.session.Offers
	c := catalog{Instructions: r.credentials.Mask(conn.session.Instructions), HasResources: offers&client.Resources != 0}
	ctx, cancel := context.WithCancelCause(r.ctx)
	defer cancel(nil)
	var extras sync.WaitGroup
	r.listExtras(ctx, conn, &c, offers, &extras)
	var err error
	if offers&client.Tools != 0 || offers == 0 { // some servers declare nothing, and have tools
		err = r.listTools(ctx, conn, &c)
		if err != nil {
			cancel(err)
		}
	}
	postpone := time.AfterFunc(extrasGrace, func() { cancel(errPostponed) })
	extras.Wait()
	if !postpone.Stop() {
		conn.markStale(client.Prompts | client.Resources)
	}
	if err == nil {
		if !reflect.DeepEqual(&c, r.listed) { // an equal catalog keeps its address, so that the view does not change
			r.listed = &c
		}
		conn.markFresh()
	}
	return err
}

// refresh fetches the lists that the server said have changed. If that fails,
// the old ones stay, with a warning.
func (r *run) refresh(conn *connection) {
	stale, c := conn.takeStale(), *r.listed
	var extras sync.WaitGroup
	r.listExtras(r.ctx, conn, &c, stale&conn.session.Offers, &extras)
	if stale&client.Tools != 0 {
		if err := r.listTools(r.ctx, conn, &c); err != nil {
			c.Tools.Warnings = []string{r.explain(err, nil)}
		}
	}
	extras.Wait()
	if conn.session.Err() == nil && !reflect.DeepEqual(&c, r.listed) {
		r.listed = &c
		r.publishConnected(conn)
	}
	conn.lastListed = time.Now()
	conn.markFresh()
}

func (r *run) listTools(ctx context.Context, conn *connection, c *catalog) error {
	parse := func(raw json.RawMessage) (Tool, string, error) {
		tool, name, err := parseTool(raw, conn.session.Mirrors())
		if err == nil {
			err = tool.maskCredentials(r.credentials)
		}
		return tool, name, err
	}
	err := fetch(ctx, r, conn, &c.Tools, listing[Tool]{client.ListTools, client.Tools, "tool", parse})
	if client.IsUnknownMethod(err) && conn.session.Offers&client.Tools == 0 {
		return nil
	}
	return err
}

func (r *run) listExtras(ctx context.Context, conn *connection, c *catalog, lists client.Lists, extras *sync.WaitGroup) {
	if lists&client.Prompts != 0 {
		extras.Go(func() {
			fetchExtra(ctx, r, conn, &c.Prompts, listing[Prompt]{client.ListPrompts, client.Prompts, "prompt", parsePrompt})
		})
	}
	if lists&client.Resources != 0 {
		extras.Go(func() {
			fetchExtra(ctx, r, conn, &c.Resources, listing[Resource]{client.ListResources, client.Resources, "resource", parseResource})
		})
		extras.Go(func() {
			fetchExtra(ctx, r, conn, &c.Templates, listing[Template]{client.ListTemplates, client.Resources, "template", parseTemplate})
		})
	}
}

// listing says how one kind of thing is listed.
type listing[T any] struct {
	method string
	kind   client.Lists
	noun   string
	parse  func(json.RawMessage) (item T, id string, err error)
}

func fetch[T any](ctx context.Context, r *run, conn *connection, into *list[T], how listing[T]) error {
	late := fmt.Errorf(`no complete answer within %v; raise its "timeout.catalog" if it needs longer`, r.Timeouts.Catalog)
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeouts.Catalog, late)
	defer cancel()
	listed, err := conn.session.List(ctx, how.method)
	if client.IsUnknownMethod(err) {
		listed.TTL = client.Forever
	}
	conn.noteAge(how.method, age{kind: how.kind, since: time.Now(), ttl: listed.TTL, failed: err != nil && listed.TTL == 0})
	if err != nil {
		return fmt.Errorf("its %ss could not be listed: %w", how.noun, err)
	}
	*into = how.collect(listed.Items, listed.Cut)
	for i, warning := range into.Warnings {
		into.Warnings[i] = client.Clip(r.mask(warning), maxProblem)
	}
	return nil
}

// fetchExtra is fetch for an optional list: a failure becomes a warning.
func fetchExtra[T any](ctx context.Context, r *run, conn *connection, into *list[T], how listing[T]) {
	if err := fetch(ctx, r, conn, into, how); err != nil && !client.IsUnknownMethod(err) && !errors.Is(err, errPostponed) {
		into.Warnings = []string{r.explain(err, nil)}
	}
}
