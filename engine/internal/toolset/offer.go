package toolset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"bulkhead/engine/internal/codemode"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/note"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/window"
)

const (
	// MCP tools are all offered directly while their definitions fit directBytes and directTools. Past that, the largest
	// servers go behind execute until the rest fit crowdedBytes, which leaves room for execute's index of indexBytes.
	directBytes  = 32 << 10
	directTools  = 100
	crowdedBytes = 9 << 10
	indexBytes   = 3 << 10
	// maxOffered is the most tools that the strictest API takes in a request.
	maxOffered = 128
)

// size is about the bytes of the tool's definition in a request.
func (e *Entry) size() int { return len(e.Name) + len(e.Tool.Description) + len(e.Tool.Schema) + 64 }

// moveBehindScripts marks the tools of the servers that the model reaches only through execute.
func (s *Set) moveBehindScripts(served []*Entry) {
	behind := map[string]bool{} // a server that is in it has been decided, by the settings or here
	for _, server := range s.View.Servers.Servers {
		if server.CodeMode != nil {
			behind[server.Name] = *server.CodeMode
		}
	}
	sizes, counts := map[string]int{}, map[string]int{}
	var size, count int
	for _, entry := range served {
		if entry.Available && !behind[entry.Server] {
			sizes[entry.Server] += entry.size()
			counts[entry.Server]++
			size += entry.size()
			count++
		}
	}
	if size > directBytes || count > directTools {
		largestFirst := func(a, b string) int { return cmp.Or(sizes[b]-sizes[a], cmp.Compare(a, b)) }
		for _, server := range slices.SortedFunc(maps.Keys(sizes), largestFirst) {
			_, decided := behind[server]
			if !decided && (size > crowdedBytes || count > directTools) {
				behind[server] = true
				size -= sizes[server]
				count -= counts[server]
			}
		}
	}
	for _, entry := range served {
		entry.CodeMode = entry.Available && behind[entry.Server]
	}
}

func (s *Set) scriptsNeeded() bool {
	return len(s.Entries) > maxOffered || slices.ContainsFunc(s.Entries, func(e *Entry) bool { return e.CodeMode })
}

// offer lists the definitions that a request carries.
func (s *Set) offer(situation tool.Situation) {
	for _, entry := range s.Entries {
		if !entry.Available || entry.CodeMode {
			continue
		}
		switch {
		case !s.worthDescribing(entry.Tool, situation):
			entry.Undescribed = true
		case len(s.Offered) < maxOffered:
			s.Offered = append(s.Offered, &entry.Tool.Tool)
		case s.Available(codemode.ToolName):
			entry.CodeMode = true
		default:
			entry.Available = false
			entry.Reason = fmt.Sprintf("a request takes at most %d tools, and execute is not available", maxOffered)
		}
	}
	for i, offered := range s.Offered {
		if offered.Name == codemode.ToolName {
			s.Offered[i] = s.withIndex(*offered)
		}
		s.Tokens += window.ToolTokens(s.Offered[i])
	}
}

func (s *Set) worthDescribing(t *tool.Tool, situation tool.Situation) bool {
	return !s.View.Model.Small || t.WorthDescribing == nil || s.View.SwitchedOn(t.Name) || t.WorthDescribing(situation)
}

// withIndex adds to execute's definition an index of the tools that are offered in no other way.
func (s *Set) withIndex(execute model.Tool) *model.Tool {
	var behind []codemode.Tool
	for _, t := range s.Scriptable {
		if s.OfServer(t.Server, t.Name).CodeMode {
			behind = append(behind, t)
		}
	}
	if len(behind) > 0 {
		execute.Description += "\n\n" + note.Escape(codemode.Index(behind, indexBytes))
	}
	return &execute
}
