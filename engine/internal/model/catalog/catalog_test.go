package catalog

import (
	"slices"
	"strings"
	"testing"
)

func TestEveryLineIsSound(t *testing.T) {
	counts := map[string]int{}
	for line := range strings.Lines(table) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		provider, _, _ := strings.Cut(line, "\t")
		e := parse(line)
		counts[provider]++
		found, ok := Find(provider, e.ID)
		if !ok || found.Name != e.Name || e.ContextWindow < 1000 || e.Price.CacheRead > e.Price.Input || e.Price.CacheWrite < e.Price.Input {
			t.Errorf("%q reads as %+v", line, e)
		}
	}
	for provider, n := range counts {
		if models := Models(provider); len(models) != n || !slices.ContainsFunc(models, func(e Entry) bool { return e.Default }) {
			t.Errorf("%s has %d models of %d, or no default", provider, len(models), n)
		}
	}
}

func TestFind(t *testing.T) {
	if e, ok := Find("anthropic", "claude-haiku-4-5"); !ok || e.ID != "claude-haiku-4-5" || e.Price.CacheRead != 0.1 || e.Price.CacheWrite != 1.25 {
		t.Errorf("a name without its date: %+v", e)
	}
	for _, absent := range [][2]string{{"anthropic", "claude"}, {"anthropic", ""}, {"", "gpt-5"}, {"gemini", "gpt-5"}} {
		if e, ok := Find(absent[0], absent[1]); ok {
			t.Errorf("%q found %+v", absent, e)
		}
	}
}

func TestWhatProvidersRefuseIsCorrected(t *testing.T) {
	for _, want := range []struct {
		provider, id, weakest string
		window                int
	}{
		{"openai", "gpt-5", "minimal", 272_000},
		{"openai", "gpt-5.2", "low", 272_000},
		{"openai", "gpt-5-codex", "low", 272_000},
		{"openai", "gpt-5.4", "low", 922_000},
		{"azure", "gpt-5-mini", "low", 272_000},
		{"openrouter", "openai/gpt-5.4", "low", 922_000},
		{"groq", "openai/gpt-oss-120b", "low", 131_072},
	} {
		if e, ok := Find(want.provider, want.id); !ok || e.ContextWindow != want.window || e.Efforts[0] != want.weakest {
			t.Errorf("got %+v, want %+v", e, want)
		}
	}
	if e, ok := Find("groq", "moonshotai/kimi-k2-instruct-0905"); ok {
		t.Errorf("a model that was shut down is listed: %+v", e)
	}
}
