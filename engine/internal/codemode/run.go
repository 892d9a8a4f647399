package codemode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"bulkhead/internal/proc"
)

// Run runs a script, and returns what it logged and then what it returned. When it fails, output is what it had logged.
func Run(ctx context.Context, k *proc.Keeper, s Script) (output string, err error) {
	return run(ctx, k, s, limits{Time: maxTime, Memory: maxMemory})
}

func run(ctx context.Context, k *proc.Keeper, s Script, l limits) (string, error) {
	switch {
	case strings.TrimSpace(s.Code) == "":
		return "", errors.New("code is empty: give the body of an async JavaScript function")
	case len(s.Code) > maxCode:
		return "", fmt.Errorf("the script is longer than %d MiB", maxCode>>20)
	case ctx.Err() != nil:
		return "", ctx.Err()
	}
	self, err := proc.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find our own program, which runs scripts: %w", err)
	}
	p, err := k.Start(proc.Spec{Command: []string{self, runnerFlag}, Stdin: true})
	if err != nil {
		return "", err
	}
	defer p.Stdout.Close()
	defer p.Stderr.Close()
	h := &host{script: s, limits: l, process: p, encoder: json.NewEncoder(p.Stdin)}
	err = h.supervise(ctx)
	if err == nil && h.output.Len() == 0 {
		return "(no output: the script returned and logged nothing)", nil
	}
	return strings.TrimSuffix(h.output.String(), "\n"), err
}

// host serves one runner.
type host struct {
	script  Script
	limits  limits
	process *proc.Process
	workers sync.WaitGroup
	output  strings.Builder
	finder  *finder // made by the first search

	mu      sync.Mutex // guards encoder
	encoder *json.Encoder
}

var errRunnerGone = errors.New("the script's process ended")

// supervise serves the runner, and returns when it is gone and every call has returned.
func (h *host) supervise(parent context.Context) error {
	ctx, cancel := context.WithCancel(parent)
	h.workers.Go(func() {
		<-ctx.Done()
		h.process.Kill()
	})
	var crash []byte
	h.workers.Go(func() {
		crash, _ = io.ReadAll(io.LimitReader(h.process.Stderr, 1<<10))
		_, _ = io.Copy(io.Discard, h.process.Stderr)
	})
	err := h.serve(ctx)
	cancel()
	h.workers.Wait()
	switch {
	case err != nil && parent.Err() != nil:
		return parent.Err()
	case !errors.Is(err, errRunnerGone):
		return err
	case strings.Contains(string(crash), "out of memory"), strings.Contains(string(crash), "stack exceeds"):
		return errors.New(h.limits.outOfMemory())
	}
	cause, _, _ := strings.Cut(string(crash), "\n")
	return fmt.Errorf("%w before the script did (%s) %s", err, h.process.Status(), cause)
}

func (h *host) serve(ctx context.Context) error {
	first := startMessage{Code: h.script.Code, Names: map[string][]string{}, Limits: h.limits}
	for _, t := range h.script.Tools {
		first.Names[t.Server] = append(first.Names[t.Server], t.Name)
	}
	_ = h.encoder.Encode(first) // a runner that has gone is noticed when reading
	for decoder := json.NewDecoder(h.process.Stdout); ; {
		var r request
		if err := decoder.Decode(&r); err != nil || ctx.Err() != nil {
			return errRunnerGone
		}
		switch r.Op {
		case opCall:
			h.workers.Go(func() { h.send(h.call(ctx, r)) })
		case opSearch:
			if h.finder == nil {
				h.finder = newFinder(h.script.Tools)
			}
			h.send(response{Text: h.finder.search(r.Text, r.Limit)})
		case opSuggest:
			h.send(response{Text: suggest(first.Names, r.Server, r.Name)})
		case opPrint:
			h.output.WriteString(r.Text + "\n")
		case opReturn:
			return nil
		case opFail:
			return errors.New(r.Text)
		}
	}
}

func (h *host) call(ctx context.Context, r request) response {
	value, err := h.script.Call(ctx, r.Server, r.Name, r.Args)
	if err == nil && len(value) > 0 && !json.Valid(value) {
		err = errors.New("the result is not JSON")
	}
	if err != nil {
		return response{ID: r.ID, Failed: true, Text: fmt.Sprintf("%s: %v", accessor(r.Server, r.Name), err)}
	}
	return response{ID: r.ID, Value: value}
}

func (h *host) send(a response) {
	h.mu.Lock()
	defer h.mu.Unlock()
	_ = h.encoder.Encode(a) // a runner that has gone is noticed when reading
}
