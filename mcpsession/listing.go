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

// extrasGrace is how long prompts and resources may keep a starting server's
// tools waiting. Slower ones are listed again once it is connected.
const extrasGrace = time.Second

var errPostponed = errors.New("the listing was postponed")

// listFirst fetches a new connection's catalog. Only the tools can fail it.
func (r *run) listFirst(l *link) error {
	l.takeStale()
	offers := l.session.Offers
	c := catalog{Instructions: r.credentials.Mask(l.session.Instructions), HasResources: offers&client.Resources != 0}
	ctx, cancel := context.WithCancelCause(r.ctx)
	defer cancel(nil)
	var extras sync.WaitGroup
	r.listExtras(ctx, l, &c, offers, &extras)
	var err error
	if offers&client.Tools != 0 || offers == 0 { // some servers declare nothing, and have tools
		if err = r.listTools(ctx, l, &c); err != nil {
			cancel(err)
		}
	}
	postpone := time.AfterFunc(extrasGrace, func() { cancel(errPostponed) })
	extras.Wait()
	if !postpone.Stop() {
		l.markStale(client.Prompts | client.Resources)
	}
	if err == nil {
		r.keep(&c)
		l.markFresh()
	}
	return err
}

// refresh fetches the lists that the server said have changed. If that fails,
// the old ones stay, with a warning.
func (r *run) refresh(l *link) {
	stale, c := l.takeStale(), *r.listed
	var extras sync.WaitGroup
	r.listExtras(r.ctx, l, &c, stale&l.session.Offers, &extras)
	if stale&client.Tools != 0 {
		if err := r.listTools(r.ctx, l, &c); err != nil {
			c.Tools.Warnings = []string{r.explain(err, nil)}
		}
	}
	extras.Wait()
	if l.session.Err() == nil && r.keep(&c) {
		r.show(l)
	}
	l.lastListed = time.Now()
	l.markFresh()
}

// keep makes c the latest catalog, and reports whether it differs.
func (r *run) keep(c *catalog) bool {
	if reflect.DeepEqual(c, r.listed) {
		return false
	}
	r.listed = c
	return true
}

func (r *run) listTools(ctx context.Context, l *link, c *catalog) error {
	parse := func(raw json.RawMessage) (Tool, string, error) {
		tool, name, err := parseTool(raw, l.session.Mirrors())
		if err == nil {
			err = tool.hide(r.credentials)
		}
		return tool, name, err
	}
	err := fetch(ctx, r, l, &c.Tools, listing[Tool]{client.ListTools, client.Tools, "tool", parse})
	if client.IsUnknownMethod(err) && l.session.Offers&client.Tools == 0 {
		return nil
	}
	return err
}

func (r *run) listExtras(ctx context.Context, l *link, c *catalog, lists client.Lists, extras *sync.WaitGroup) {
	if lists&client.Prompts != 0 {
		extras.Go(func() {
			fetchExtra(ctx, r, l, &c.Prompts, listing[Prompt]{client.ListPrompts, client.Prompts, "prompt", parsePrompt})
		})
	}
	if lists&client.Resources != 0 {
		extras.Go(func() {
			fetchExtra(ctx, r, l, &c.Resources, listing[Resource]{client.ListResources, client.Resources, "resource", parseResource})
		})
		extras.Go(func() {
			fetchExtra(ctx, r, l, &c.Templates, listing[Template]{client.ListTemplates, client.Resources, "template", parseTemplate})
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

func fetch[T any](ctx context.Context, r *run, l *link, into *list[T], how listing[T]) error {
	late := fmt.Errorf(`no complete answer within %v; raise its "timeout.catalog" if it needs longer`, r.Timeouts.Catalog)
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeouts.Catalog, late)
	defer cancel()
	listed, err := l.session.List(ctx, how.method)
	if client.IsUnknownMethod(err) {
		listed.TTL = client.Forever
	}
	l.noteAge(how.method, age{kind: how.kind, since: time.Now(), ttl: listed.TTL, failed: err != nil && listed.TTL == 0})
	if err != nil {
		return fmt.Errorf("its %ss could not be listed: %w", how.noun, err)
	}
	*into = how.collect(listed.Items, listed.Cut)
	for i, warning := range into.Warnings {
		into.Warnings[i] = client.Clip(r.mask(warning), maxProblem)
	}
	return nil
}

// fetchExtra is fetch for a list that a server is usable without.
func fetchExtra[T any](ctx context.Context, r *run, l *link, into *list[T], how listing[T]) {
	if err := fetch(ctx, r, l, into, how); err != nil && !client.IsUnknownMethod(err) && !errors.Is(err, errPostponed) {
		into.Warnings = []string{r.explain(err, nil)}
	}
}
