package cli

import (
	"cmp"
	"fmt"
	"strings"

	"bulkhead/engine"
	"bulkhead/internal/textfmt"
)

// blocksText gives the text of blocks, and names those that are something else.
func blocksText(blocks []engine.Block) string {
	parts := make([]string, len(blocks))
	for i, block := range blocks {
		parts[i] = strings.TrimRight(block.Text, "\n")
		if block.Type != engine.BlockText {
			parts[i] = fmt.Sprintf("[%s %s]", block.Type, cmp.Or(block.URI, block.MIME))
		}
	}
	return strings.Join(parts, "\n\n")
}

func planText(plan []engine.PlanEntry) string {
	var b strings.Builder
	for _, entry := range plan {
		mark := " "
		switch entry.Status {
		case "completed":
			mark = "x"
		case "in_progress":
			mark = "~"
		}
		fmt.Fprintf(&b, "- [%s] %s\n", mark, oneLine(entry.Content))
	}
	return b.String()
}

func usageText(u engine.Usage) string {
	text := ""
	if in := u.InputTokens + u.CacheReadTokens + u.CacheWriteTokens; in+u.OutputTokens > 0 {
		text = fmt.Sprintf(", %d tokens in, %d out", in, u.OutputTokens)
	}
	if u.Cost > 0 {
		text += fmt.Sprintf(", $%.4f", u.Cost)
	}
	return text
}

// endText says why a turn ended otherwise than it should.
func endText(end engine.TurnEnd) string {
	switch end.Reason {
	case engine.StopCancelled:
		return "the turn was cancelled"
	case engine.StopMaxTokens:
		return "the answer was cut at the model's limit of output"
	case engine.StopRefusal:
		return "the model refused to answer"
	case engine.StopLoop:
		return "the model kept repeating itself, and was stopped"
	case engine.StopInterrupted:
		return "bulkhead ended in the middle of the turn"
	default:
		return cmp.Or(end.Error, string(end.Reason))
	}
}

// callDetail is all that someone must see to permit a call: the whole command, the diffs, or else the arguments.
func callDetail(call *engine.ToolCall) string {
	switch {
	case call.Command != "":
		return "$ " + call.Command
	case len(call.Diffs) > 0:
		return diffsText(call.Diffs)
	case string(call.Input) == "{}":
		return ""
	}
	return string(call.Input)
}

func diffsText(diffs []engine.Diff) string {
	var b strings.Builder
	for _, d := range diffs {
		b.WriteString(textfmt.Diff(d.Path, d.Old, d.New, d.Deleted))
	}
	return b.String()
}
