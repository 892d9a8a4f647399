package engine

import (
	"sync"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/window"
)

// maxParallel is how many calls of one step run at once.
const maxParallel = 8

// runCalls runs a reply's calls in order, and returns their results. Neighbours whose tools allow it run in parallel.
func (t *turn) runCalls(calls []model.Part) []tool.Result {
	if len(calls) == 0 {
		return nil
	}
	tools := t.s.tools.Current()
	results := make([]tool.Result, len(calls))
	allowance := window.NewAllowance(turnWindow{t}, len(calls))
	var running sync.WaitGroup
	slots := make(chan struct{}, maxParallel)
	for i, call := range calls {
		entry := tools.Meant(call)
		if len(calls) == 1 || entry == nil || !entry.Tool.Parallel {
			running.Wait()
			results[i] = t.call(call, allowance, nil)
			continue
		}
		slots <- struct{}{}
		shown := make(chan struct{})
		running.Go(func() {
			defer func() { <-slots }()
			announced := sync.OnceFunc(func() { close(shown) })
			defer announced()
			results[i] = t.call(call, allowance, announced)
		})
		<-shown // so that the user sees the calls in the model's order
	}
	running.Wait()
	t.ranCalls = true
	return results
}

// call runs one of the model's calls, unless the turn was cancelled first.
func (t *turn) call(call model.Part, allowance *window.Allowance, announced func()) tool.Result {
	if t.ctx.Err() != nil {
		return tool.Result{} // the turn's end answers it
	}
	name, args := t.s.tools.Current().Interpret(call)
	v := &invocation{s: t.s, turn: t, source: &call, allowance: allowance, announced: announced}
	result, _ := v.invoke(t.ctx, name, args) // a failure is in the result too
	return result
}
