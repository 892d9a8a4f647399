package command

import (
	"context"
	"fmt"
	"slices"

	"bulkhead/engine/internal/facts"
	"bulkhead/engine/internal/history"
	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/toolset"
	"bulkhead/engine/internal/window"
)

// Contents is what the next request would hold.
type Contents struct {
	Model         model.Info
	System        string
	Tools         *toolset.Set
	Facts         []history.Fact
	HistoryTokens int // without the facts
	Usage         record.Usage
}

type contextTurn interface {
	speaker
	Contents() (Contents, error)
}

func contextCommand() Command {
	return Command{
		Name: "context", Description: "Show what fills the context window",
		Run: func(_ context.Context, t Turn, _ string) ([]model.Part, error) { return nil, showContext(t) },
	}
}

func showContext(t contextTurn) error {
	c, err := t.Contents()
	if err != nil {
		return err
	}
	size := c.Model.ContextWindow
	t.Say("| In the context of %s | Tokens | Of %d |\n|---|--:|--:|\n", cell(c.Model.ID), size)
	row := func(what string, tokens int) {
		t.Say("| %s | %d | %.1f%% |\n", cell(what), tokens, 100*float64(tokens)/float64(size))
	}
	total := 0
	for _, share := range c.shares() {
		row(share.what, share.tokens)
		total += share.tokens
	}
	row("**Total**", total)
	t.Say("\nThese are estimates.%s", describeUsage(c.Usage))
	return nil
}

// share is a row of the table.
type share struct {
	what   string
	tokens int
}

func (c Contents) shares() (shares []share) {
	add := func(what string, tokens int) {
		i := slices.IndexFunc(shares, func(s share) bool { return s.what == what })
		if i < 0 {
			shares = append(shares, share{what, tokens})
			return
		}
		shares[i].tokens += tokens
	}
	add("System prompt", window.TextTokens(c.System))
	for _, offered := range c.Tools.Offered {
		what := "Built-in tools"
		if server := c.Tools.Named(offered.Name).Server; server != "" {
			what = "Tools of " + server
		}
		add(what, window.ToolTokens(offered))
	}
	for _, entry := range c.Tools.Entries {
		if entry.CodeMode {
			add("Tools of "+entry.Server+" (behind execute)", 0)
		}
	}
	for _, fact := range c.Facts {
		what := "Skills, agents, folders, git, date and mode"
		if facts.IsInstructions(fact) {
			what = fact.Key
		}
		add(what, window.TextTokens(fact.Text))
	}
	add("History", c.HistoryTokens)
	return shares
}

func describeUsage(u record.Usage) string {
	if u.InputTokens+u.CacheReadTokens == 0 {
		return ""
	}
	cost := ""
	if u.Cost != 0 {
		cost = fmt.Sprintf(", at $%.4f", u.Cost)
	}
	return fmt.Sprintf(" The last request came to %d tokens. So far the session has sent %d, of which %d were cached, and received %d%s.",
		u.ContextUsed, u.InputTokens+u.CacheReadTokens+u.CacheWriteTokens, u.CacheReadTokens, u.OutputTokens, cost)
}
