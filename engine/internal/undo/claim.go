package undo

import (
	"slices"

	"bulkhead/engine/internal/activity"
)

// claim tells other sessions which files a call may change, and finds out which of its changes may be theirs.
type claim struct {
	paths    []string
	kind     activity.Kind
	activity *activity.Activity // nil if there are no paths, or the claim could not be written
}

func (s *Session) claim(call Call, paths []string) *claim {
	c := &claim{paths: paths, kind: activity.Edit}
	if call.Command != nil {
		c.kind = activity.Command
	}
	if len(paths) == 0 {
		return c
	}
	var err error
	c.activity, err = s.store.board.Begin(activity.Claim{Session: s.id, Kind: c.kind, Paths: paths})
	if err != nil {
		call.Failed(cannotWrite(s.store.board.Dir, err))
	}
	return c
}

func (c *claim) countRunning() {
	if c.activity != nil {
		c.activity.CountRunning()
	}
}

// report tells other sessions of the touched paths, and marks the steps that one of them may have made.
func (c *claim) report(touched []string, steps []step) {
	var others activity.Others
	known := c.activity != nil
	if known {
		var err error
		others, err = c.activity.Report(touched)
		known = err == nil
	}
	for i, s := range steps {
		if uncertainty := c.uncertainty(others.On(string(s.Path))); uncertainty != "" {
			steps[i].Uncertain = uncertainty
		} else if !known {
			steps[i].Uncertain = "what other sessions did at the time could not be read"
		}
	}
}

// uncertainty says why a change may be another session's, given the kinds of call by which those may have made it.
func (c *claim) uncertainty(others []activity.Kind) string {
	switch {
	case slices.Contains(others, activity.Edit):
		return "another session changed it at the same time"
	case len(others) == 0 || c.kind == activity.Edit: // a file tool reads its file just before and after it writes
		return ""
	case slices.Contains(others, activity.Job):
		return "another session had a background job running, which may have changed it"
	case slices.Contains(others, activity.Server):
		return "another session called an MCP tool at the same time, which may have changed it"
	}
	return "another session ran a command at the same time, which may have changed it"
}

func (c *claim) end() {
	if c.activity != nil {
		c.activity.End()
	}
}
