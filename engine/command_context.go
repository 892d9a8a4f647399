package engine

import (
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/window"
)

func contextCommand(t *turn, _ string) (_ []Block, err error) {
	s := t.s
	if t.model, err = s.openModel(t.ctx); err != nil {
		return nil, err
	}
	s.settle(t.ctx)
	tools, size := s.tools(), t.model.Info.ContextWindow
	type share struct {
		what   string
		tokens int
	}
	shares := []share{{"System prompt", window.TextTokens(s.systemPrompt())}}
	add := func(what string, tokens int) {
		if i := slices.IndexFunc(shares, func(s share) bool { return s.what == what }); i >= 0 {
			shares[i].tokens += tokens
		} else {
			shares = append(shares, share{what, tokens})
		}
	}
	for _, offered := range tools.offered {
		what := "Built-in tools"
		if server := tools.byName[offered.Name].Server; server != "" {
			what = "Tools of " + server
		}
		add(what, toolTokens(offered))
	}
	for _, entry := range tools.entries {
		if entry.CodeMode {
			add("Tools of "+entry.Server+" (behind execute)", 0)
		}
	}
	for _, fact := range t.facts(tools) {
		what := "Skills, agents, folders, git, date and mode"
		if strings.HasPrefix(fact.Key, "Instructions ") {
			what = fact.Key
		}
		add(what, window.TextTokens(fact.Text))
	}
	s.mu.Lock()
	add("History", s.history.Tokens()-s.history.FactTokens())
	usage := s.state.Usage
	s.mu.Unlock()

	t.say("| In the context of %s | Tokens | Of %d |\n|---|--:|--:|\n", cell(t.model.Info.ID), size)
	row := func(what string, tokens int) {
		t.say("| %s | %d | %.1f%% |\n", cell(what), tokens, 100*float64(tokens)/float64(size))
	}
	total := 0
	for _, share := range shares {
		row(share.what, share.tokens)
		total += share.tokens
	}
	row("**Total**", total)
	t.say("\nThese are estimates.")
	if usage.InputTokens+usage.CacheReadTokens > 0 {
		cost := unless(usage.Cost == 0, fmt.Sprintf(", at $%.4f", usage.Cost))
		t.say(" The last request came to %d tokens. So far the session has sent %d, of which %d were cached, and received %d%s.",
			usage.ContextUsed, usage.InputTokens+usage.CacheReadTokens+usage.CacheWriteTokens, usage.CacheReadTokens, usage.OutputTokens, cost)
	}
	return nil, nil
}
