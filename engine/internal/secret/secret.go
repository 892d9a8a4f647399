// Package secret knows which values are bulkhead's own keys. It keeps them out of the environment of child processes, and
// lists them for masking.
package secret

import (
	"slices"
	"strings"

	"bulkhead/engine/internal/model/provider"
	"bulkhead/internal/config"
)

// minKey is the length below which a key is taken for a placeholder, such as "ollama". Masking one would hide that word in
// every file that the model reads.
const minKey = 12

func variables(settings *config.Settings) []string {
	return slices.Concat(provider.KeyVars(), settings.SecretVars, []string{"BULKHEAD_TOKEN"})
}

// Withhold returns env without the variables that hold keys, except those named in pass.
func Withhold(env config.Env, settings *config.Settings, pass []string) []string {
	withheld := variables(settings)
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		named := func(other string) bool { return strings.EqualFold(name, other) } // Windows ignores case
		return slices.ContainsFunc(withheld, named) && !slices.ContainsFunc(pass, named)
	})
}

// Values returns the keys that the environment, the settings and the store of keys hold.
func Values(env config.Env, settings *config.Settings, keys *config.Keys) []string {
	values := slices.Clone(settings.Secrets)
	for _, name := range variables(settings) {
		values = append(values, env.Get(name))
	}
	stored, _ := keys.List() // keys that cannot be read cannot be shown either
	for _, id := range stored {
		values = append(values, keys.Get(id))
	}
	// A program can print the lines of a key apart, or with other line ends.
	for _, value := range slices.Clone(values) {
		for line := range strings.Lines(value) {
			values = append(values, strings.TrimSpace(line))
		}
	}
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(v string) bool { return len(v) < minKey })
}
