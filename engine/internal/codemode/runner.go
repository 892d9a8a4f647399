package codemode

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
)

// runnerFlag, as the only argument, makes this program a runner.
const runnerFlag = "--bulkhead-script-runner"

//go:embed prelude.js
var prelude string

func init() {
	if len(os.Args) != 2 || os.Args[1] != runnerFlag {
		return
	}
	r := &runner{encoder: json.NewEncoder(os.Stdout), responses: make(chan response, maxParallel+1)}
	r.encoder.SetEscapeHTML(false)
	decoder := json.NewDecoder(os.Stdin)
	var o startMessage
	if err := decoder.Decode(&o); err != nil {
		syscall.Exit(1)
	}
	go r.receive(decoder)
	r.watchdog = watch(o.Limits, r.fail)
	if err := r.run(o); err != nil {
		r.fail(errorText(err))
	}
	r.exit(request{Op: opReturn})
}

// runner is the process that runs one script. Its goroutines end with it.
type runner struct {
	responses chan response
	watchdog  *watchdog

	// These belong to the goroutine that runs the script.
	vm        *goja.Runtime
	deliver   goja.Callable // the prelude's: settles the promise of a call or a timer
	queued    []request
	inFlight  int
	calls     int
	timers    []timer // soonest first
	deferred  []response
	printed   int
	unhandled []*goja.Promise

	mu      sync.Mutex // guards encoder
	encoder *json.Encoder
}

type timer struct {
	id  int
	due time.Time
}

func (r *runner) receive(decoder *json.Decoder) {
	for {
		var a response
		if err := decoder.Decode(&a); err != nil {
			syscall.Exit(1)
		}
		r.responses <- a
	}
}

func (r *runner) send(req request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.encoder.Encode(req) // if the host has gone, receive ends us
}

func (r *runner) exit(last request) {
	r.send(last)
	syscall.Exit(0)
}

func (r *runner) fail(why string) { r.exit(request{Op: opFail, Text: clip(why, maxOutput)}) }

func (r *runner) run(o startMessage) error {
	r.vm = goja.New()
	// Left on, a sourceMappingURL comment would make the parser read any file.
	r.vm.SetParserOptions(parser.WithDisableSourceMaps)
	r.vm.SetMaxCallStackSize(maxDepth)
	r.vm.SetPromiseRejectionTracker(r.track)
	install, err := r.function("prelude", prelude)
	if err != nil {
		return err
	}
	names, _ := json.Marshal(o.Names)
	v := r.vm.ToValue
	exported, err := install(goja.Undefined(), v(string(names)), v(r.call), v(r.setTimer), v(r.search), v(r.suggest), v(r.print))
	if err != nil {
		return err
	}
	hooks := exported.ToObject(r.vm)
	r.deliver, _ = goja.AssertFunction(hooks.Get("deliver"))
	start, _ := goja.AssertFunction(hooks.Get("start"))
	describe, _ := goja.AssertFunction(hooks.Get("describe"))

	program, err := compile(o.Code)
	if err != nil {
		return err
	}
	body, err := r.vm.RunProgram(program)
	if err != nil {
		return err
	}
	started, err := start(goja.Undefined(), body)
	if err != nil {
		return err
	}
	main, _ := started.Export().(*goja.Promise)
	if err := r.loop(main); err != nil {
		return err
	}
	return r.finish(main, func(p *goja.Promise) string {
		text, err := describe(goja.Undefined(), p.Result())
		if err != nil {
			return "an error that cannot be shown"
		}
		return text.String()
	})
}

func (r *runner) function(name, source string) (goja.Callable, error) {
	value, err := r.vm.RunScript(name, source)
	f, _ := goja.AssertFunction(value)
	return f, err
}

// loop delivers answers and timers until the script fails, or has returned and no call that it made is left.
func (r *runner) loop(main *goja.Promise) error {
	for main.State() != goja.PromiseStateRejected {
		for len(r.queued) > 0 && r.inFlight < maxParallel {
			r.inFlight++
			r.send(r.queued[0])
			r.queued = slices.Delete(r.queued, 0, 1)
		}
		if r.inFlight == 0 && main.State() == goja.PromiseStateFulfilled {
			break
		}
		if r.inFlight == 0 && len(r.timers) == 0 {
			return errors.New("the script awaits a promise that nothing can settle")
		}
		a := r.next()
		text := string(a.Value)
		if a.Failed {
			text = a.Text
		}
		if _, err := r.deliver(goja.Undefined(), r.vm.ToValue(a.ID), r.vm.ToValue(a.Failed), r.vm.ToValue(text)); err != nil {
			return err
		}
	}
	return nil
}

// next waits for a call to be answered or a timer to be due.
func (r *runner) next() (a response) {
	if len(r.deferred) > 0 {
		a, r.deferred = r.deferred[0], r.deferred[1:]
		r.inFlight--
		return a
	}
	var due <-chan time.Time
	if len(r.timers) > 0 {
		due = time.After(time.Until(r.timers[0].due))
	}
	if r.inFlight > 0 {
		r.watchdog.pause()
		defer r.watchdog.resume()
	}
	select {
	case a = <-r.responses:
		r.inFlight--
	case <-due:
		a.ID, r.timers = r.timers[0].id, r.timers[1:]
	}
	return a
}

func (r *runner) finish(main *goja.Promise, describe func(*goja.Promise) string) error {
	if main.State() == goja.PromiseStateRejected {
		why := describe(main)
		if r.inFlight+len(r.queued) > 0 {
			why += fmt.Sprintf("\nOf its other calls, %d were cancelled and may have taken effect, and %d never started.", r.inFlight, len(r.queued))
		}
		return errors.New(why)
	}
	for _, p := range slices.Clone(r.unhandled) {
		r.print("Not awaited, and failed: " + describe(p))
	}
	return nil
}

func (r *runner) track(p *goja.Promise, operation goja.PromiseRejectionOperation) {
	if operation == goja.PromiseRejectionReject {
		r.unhandled = append(r.unhandled, p)
	} else if i := slices.Index(r.unhandled, p); i >= 0 {
		r.unhandled = slices.Delete(r.unhandled, i, i+1)
	}
}

func errorText(err error) string {
	if _, ok := errors.AsType[*goja.StackOverflowError](err); ok {
		return fmt.Sprintf("the script's functions nest more than %d deep", maxDepth)
	}
	return strings.Replace(err.Error(), "SyntaxError: SyntaxError:", "SyntaxError:", 1)
}
