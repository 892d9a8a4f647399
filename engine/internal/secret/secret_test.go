package secret

import (
	"slices"
	"testing"

	"bulkhead/internal/config"
)

func TestWithhold(t *testing.T) {
	env := config.Env{"PATH=/bin", "OPENAI_API_KEY=a", "anthropic_api_key=b", "TEAM_KEY=c", "BULKHEAD_TOKEN=d"}
	got := Withhold(env, &config.Settings{SecretVars: []string{"TEAM_KEY"}}, []string{"OPENAI_API_KEY"})
	if want := []string{"PATH=/bin", "OPENAI_API_KEY=a"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestValues(t *testing.T) {
	keys := config.NewKeys(config.Paths{Data: t.TempDir()})
	if err := keys.Set("openai", "a-stored-key-123"); err != nil {
		t.Fatal(err)
	}
	settings := &config.Settings{Secrets: []string{"first-line-123\r\nsecond-line-123"}}
	got := Values(config.Env{"OPENAI_API_KEY=ollama"}, settings, keys)
	if want := []string{"a-stored-key-123", "first-line-123", settings.Secrets[0], "second-line-123"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
