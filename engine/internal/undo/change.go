package undo

import (
	"io/fs"

	"bulkhead/engine/internal/snapshot"
)

// Changes stands for what one turn did to files. It is stored, and means something only to its own session.
type Changes struct {
	// Log is the name of the turn's log.
	Log string `json:"log,omitempty"`
	// List and Notes are what release 0.1.0 stored in its place: see legacy.go.
	List  string   `json:"list,omitempty"`
	Notes []string `json:"notes,omitempty"`
}

// change is what became of one file. It is stored. Paths are bytes because JSON would mangle a name that is not UTF-8.
type change struct {
	Path          []byte
	Before, After state
	// Base is the folder below which folders that the file's removal leaves empty are removed too.
	Base []byte
	// Partial says that someone else changed the file within the turn; Before is then as they left it.
	Partial bool `json:",omitempty"`
	// Uncertain says why the change may not be the turn's to take back.
	Uncertain string `json:"Doubt,omitempty"`
	// LaterUncertain is the Uncertain of a further change, which came after this certain one.
	LaterUncertain string `json:"LaterDoubt,omitempty"`
}

// state is a file as it was. The zero state is no file.
type state struct {
	Mode fs.FileMode `json:",omitempty"`
	// Hash names the content, or a link's target.
	Hash string `json:",omitempty"`
	// Lost says why the content is not known.
	Lost string `json:",omitempty"`
}

func (s state) absent() bool { return s == state{} }

func lost(why error) state { return state{Lost: why.Error()} }

// stateOf returns the state of a file that has this content, unless err says why that is not known.
func stateOf(mode fs.FileMode, data []byte, err error) state {
	if err != nil {
		return lost(err)
	}
	return state{Mode: mode, Hash: snapshot.Hash(data)}
}

// step is a change, and the times on its recorder's clock between which it was made.
type step struct {
	change
	begin, end int
}

// merge returns the one step that a file's steps make together. They are in the order of their beginnings, and overlap
// when subagents work side by side.
func merge(steps []step) step {
	all := steps[0]
	for _, next := range steps[1:] {
		sure, nextSure := all.Uncertain == "", next.Uncertain == ""
		changedBetween := next.begin > all.end && next.Before != all.After
		switch {
		case sure && !nextSure:
			all.LaterUncertain = next.Uncertain
		case !sure && nextSure, changedBetween:
			// Someone else changed the file between the steps, so only the part from here on is the turn's.
			all = next
			all.Partial = true
		case next.end > all.end:
			all.After, all.end = next.After, next.end
		}
	}
	return all
}
