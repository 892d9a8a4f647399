package engine

import (
	"sync"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/window"
)

// maxParallel is how many calls of one step run at once.
const maxParallel = 8

// runCalls runs a reply's calls in order, and those that only read beside their like. It returns their results.
func (t *turn) runCalls(calls []model.Part) []tool.Result {
	if len(calls) == 0 {
		return nil
	}
	tools := t.s.tools()
	results := make([]tool.Result, len(calls))
	room := window.NewAllowance(windowSession{t}, len(calls))
	var running sync.WaitGroup
	slots := make(chan struct{}, maxParallel)
	for i, call := range calls {
		if entry := tools.meant(call); len(calls) == 1 || entry == nil || !entry.tool.Parallel {
			running.Wait()
			results[i] = t.call(call, room, nil)
			continue
		}
		slots <- struct{}{}
		shown := make(chan struct{})
		running.Go(func() {
			defer func() { <-slots }()
			announced := sync.OnceFunc(func() { close(shown) })
			defer announced()
			results[i] = t.call(call, room, announced)
		})
		<-shown // so that the user sees the calls in the model's order
	}
	running.Wait()
	t.worked = true
	return results
}

// call runs one of the model's calls, unless the turn was cancelled first.
func (t *turn) call(call model.Part, room *window.Allowance, announced func()) tool.Result {
	if t.ctx.Err() != nil {
		return tool.Result{} // the turn's end answers it
	}
	name, args := t.s.tools().interpret(call)
	v := &invocation{s: t.s, turn: t, source: &call, room: room, announced: announced}
	result, _ := v.invoke(t.ctx, name, args) // a failure is in the result too
	return result
}
