package config

import (
	"fmt"
	"slices"
	"time"

	"bulkhead/internal/rule"
	"bulkhead/mcpsession"
)

// Settings is what all the files that apply to one folder say together. It is shared: do not change it.
type Settings struct {
	// Root is the root of the repository, or else the folder itself.
	Root  string
	Model string
	// Mode is that of new sessions, or "".
	Mode      string
	Providers map[string]Provider
	// Servers is sorted by name, and tuned.
	Servers     []mcpsession.Definition
	Tools       map[string]bool
	Permissions []rule.Rule
	// RulesLost is set while a file that may hold restrictions cannot be read. Permissions then asks about everything,
	// and no mode should waive that.
	RulesLost bool
	// PassEnv names the withheld variables that commands get all the same.
	PassEnv []string
	// SecretVars names the variables that providers' keys and headers are read from, and Secrets holds the values.
	SecretVars []string
	Secrets    []string
	// Files lists every path where settings were looked for, found or not.
	Files    []string
	Problems []Problem
	// Untrusted is set while the project's files ask for something that needs the user's trust.
	Untrusted *Untrusted

	idleTimeout map[string]time.Duration
	share       map[string]bool
	sandbox     map[string]sandboxEntry
	// mustConfine has the names that a file confines which is untrusted or cannot be read. Nothing lifts that.
	mustConfine map[string]bool
}

// RulesAfter returns an agent's rules followed by Permissions. While a file is unreadable, Permissions starts with a
// rule that asks about everything, which simply appended would turn the agent's denials into questions.
func (s *Settings) RulesAfter(agent []rule.Rule) []rule.Rule {
	if s.RulesLost {
		return append(askForAll(agent), s.Permissions[1:]...)
	}
	return slices.Concat(agent, s.Permissions)
}

// Tune applies the settings that go by a server's name, which reach an editor's servers as well as our own.
func (s *Settings) Tune(d mcpsession.Definition) mcpsession.Definition {
	if _, timeout, ok := rule.Lookup(s.idleTimeout, d.Name); ok && d.IdleTimeout == 0 {
		d.IdleTimeout = timeout
	}
	if _, share, ok := rule.Lookup(s.share, d.Name); ok {
		d.Share = share
	}
	return d
}

// Untrusted describes project settings that wait for the user's trust.
type Untrusted struct {
	// Digest stands for the content that Summary describes. Pass it to Loader.Trust.
	Digest string
	Files  []string
	// Summary says, one thing to a line, what trusting would start, name or loosen. Nothing in it is expanded.
	Summary string
}

// Problem is a mistake in a settings file. It quotes keys but no value that could be a secret.
type Problem struct {
	File    string
	Line    int // from 1; 0 for the file as a whole
	Message string
}

func (p Problem) String() string {
	if p.Line == 0 {
		return p.File + ": " + p.Message
	}
	return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Message)
}

// Provider describes a model provider, or changes a built-in one.
type Provider struct {
	API          string            `json:"api" enum:"APIs" doc:"The wire API that the endpoint speaks."`
	BaseURL      string            `json:"baseURL" doc:"The endpoint, as that API's own SDK takes it."`
	APIKey       string            `json:"apiKey" doc:"The key, best given as {env:NAME} or {file:PATH}."`
	Headers      map[string]string `json:"headers" doc:"Headers to send with each request."`
	Models       map[string]Model  `json:"models" doc:"The provider's models, by id."`
	Disabled     bool              `json:"disabled" doc:"Hides the provider and its models."`
	StallTimeout int               `json:"stallTimeout" doc:"Milliseconds of silence after which a reply is given up."`
}

// Model describes one of a provider's models. What is left out comes from the catalog.
type Model struct {
	Name          string `json:"name" doc:"The name that editors show."`
	ContextWindow int    `json:"contextWindow" doc:"Tokens that fit in a request and its reply."`
	MaxOutput     int    `json:"maxOutput" doc:"Tokens that fit in a reply."`
	Images        *bool  `json:"images" doc:"Whether it takes images."`
	PDFs          *bool  `json:"pdfs" doc:"Whether it takes PDF files."`
	Reasoning     *bool  `json:"reasoning" doc:"Whether it can think before it answers."`
	Patches       *bool  `json:"patches" doc:"Whether it is trained on apply_patch."`
	Price         *Price `json:"price" doc:"US dollars for a million tokens."`
}

// Price is in US dollars for a million tokens.
type Price struct {
	Input      float64 `json:"input"`
	Output     float64 `json:"output"`
	CacheRead  float64 `json:"cacheRead"`
	CacheWrite float64 `json:"cacheWrite"`
}
