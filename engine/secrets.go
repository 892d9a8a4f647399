package engine

import (
	"slices"
	"strings"

	"bulkhead/engine/internal/model/provider"
	"bulkhead/internal/config"
)

// minKey is the length below which a key is taken for a placeholder, such as "ollama", and is not masked: that would
// hide the word in every file that the model reads.
const minKey = 12

// secretMask stands in the place of a secret, as it does in mcpsession.
const secretMask = "[hidden]"

func secretVars(settings *config.Settings) []string {
	return slices.Concat(provider.KeyVars(), settings.SecretVars, []string{"BULKHEAD_TOKEN"})
}

// childEnviron is our environment without the variables that hold our keys, but for those in pass.
func (e *Engine) childEnviron(settings *config.Settings, pass []string) []string {
	withheld := secretVars(settings)
	return slices.DeleteFunc(slices.Clone(e.env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		named := func(other string) bool { return strings.EqualFold(name, other) } // Windows ignores case
		return slices.ContainsFunc(withheld, named) && !slices.ContainsFunc(pass, named)
	})
}

// ownSecrets returns the values of our keys, the longest first.
func (e *Engine) ownSecrets(settings *config.Settings) []string {
	values := slices.Clone(settings.Secrets)
	for _, name := range secretVars(settings) {
		values = append(values, e.env.Get(name))
	}
	stored, _ := e.keys.List() // keys that cannot be read cannot be shown either
	for _, id := range stored {
		values = append(values, e.keys.Get(id))
	}
	values = slices.DeleteFunc(values, func(v string) bool { return len(v) < minKey })
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) })
	return values
}

// maskedValues returns the values that mask hides.
func (s *Session) maskedValues() []string {
	s.mu.Lock()
	own := s.secrets
	s.mu.Unlock()
	return slices.Concat(own, s.scope.Secrets())
}

// mask hides our keys and the credentials of the session's servers in what a tool has produced.
func (s *Session) mask(text string) string {
	s.mu.Lock()
	secrets := s.secrets
	s.mu.Unlock()
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, secretMask)
	}
	return s.scope.Mask(text)
}
