package fetch

import (
	"context"
	"sync"

	"bulkhead/engine/internal/tool"
	"bulkhead/internal/budget"
)

// pageWeight is how many bytes of the budget a byte that is fetched counts for. The budget is sized for JSON, and the
// tree of a page is far larger than its text.
const pageWeight = 4

// load waits for the response's share of bodies, and then returns its result. It returns as soon as ctx ends, although
// converting a page cannot be interrupted.
func (a *response) load(ctx context.Context, w *tool.Workspace, bodies *budget.Budget, redirected bool) (tool.Result, error) {
	// The work may start before this returns, afterwards or never. Whichever comes first empties a.received.
	var empty sync.Once
	defer empty.Do(a.received.Reset)
	return budget.Run(ctx, bodies, pageWeight*a.received.Len(), func() (tool.Result, error) {
		var body []byte
		var err error
		empty.Do(func() { body, err = a.received.Drain() })
		if err != nil {
			return tool.Result{}, err
		}
		a.body = body[:min(len(body), maxBody)]
		return a.result(ctx, w, redirected)
	})
}
