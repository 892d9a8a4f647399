package shell

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
)

type jobArgs struct {
	ID   int     `json:"id"`
	Wait float64 `json:"wait"`
	Stop bool    `json:"stop"`
}

func (s *Shell) jobTool() *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("job",
			"Read a background job's new output, or stop it. Without id, list the jobs.",
			`{"type":"object","properties":{"id":{"type":"integer"},`+
				`"wait":{"type":"integer","description":"ms to wait for it to end"},"stop":{"type":"boolean"}}}`),
		Kind:    tool.KindOther,
		Prepare: s.prepareJob,
	}
}

func (s *Shell) prepareJob(_ context.Context, raw json.RawMessage) (*tool.Call, error) {
	args, err := tool.Decode[jobArgs](raw)
	if err != nil {
		return nil, err
	}
	wait, err := milliseconds("wait", args.Wait)
	if err != nil {
		return nil, err
	}
	call := &tool.Call{Title: "List jobs", Needs: []permission.Need{{Action: "job", Class: permission.Harmless}}}
	if args.ID == 0 {
		if args.Stop {
			return nil, errors.New("give the id of the job to stop. " + s.table())
		}
		call.Run = func(context.Context, tool.Runtime) (tool.Result, error) { return tool.Text(s.table()), nil }
		return call, nil
	}
	jobs := s.jobs()
	i := slices.IndexFunc(jobs, func(j *job) bool { return j.id == args.ID })
	if i < 0 {
		return nil, fmt.Errorf("there is no job %d; jobs end when their session closes. %s", args.ID, s.table())
	}
	j, verb := jobs[i], "Read"
	if args.Stop {
		verb, wait = "Stop", maxTimeout
	}
	call.Title = fmt.Sprintf("%s job %d: %s", verb, j.id, title(j.command))
	call.Run = func(ctx context.Context, _ tool.Runtime) (tool.Result, error) {
		j.attach()
		defer j.detach()
		if args.Stop {
			j.reported.Store(true)
			j.interrupt("stopped")
		}
		waits := wait > 0 && !args.Stop && !j.hasEnded()
		before := j.output.size()
		select {
		case <-j.ended:
		case <-time.After(wait):
		case <-ctx.Done():
			return tool.Result{}, ctx.Err()
		}
		result := s.report(j, fmt.Sprintf("job %d: %s", j.id, j.reportStatus()))
		result.Waiting = waits && j.output.size() > before
		return result, nil
	}
	return call, nil
}

func (s *Shell) table() string {
	jobs := s.jobs()
	if len(jobs) == 0 {
		return "There are no jobs."
	}
	lines := []string{"Jobs:"}
	for _, j := range jobs {
		lines = append(lines, fmt.Sprintf("%d (%s): %s", j.id, j.reportStatus(), title(j.command)))
	}
	return strings.Join(lines, "\n")
}
