package config

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"bulkhead/internal/config/jsonc"
)

// command is a list of words, one string, or the object of older Zed versions.
type command struct {
	words []string
	env   pairs
	line  bool // given as one string, which may hold arguments too
}

type zedCommand struct {
	Path string   `json:"path"`
	Args []string `json:"args"`
	Env  pairs    `json:"env"`
}

func (c *command) bind(b *binder, v *jsonc.Value) {
	*c = command{line: v.Kind == jsonc.String}
	if v.Kind != jsonc.Object {
		bindTo(b, v, &c.words)
		return
	}
	var zed zedCommand
	bindTo(b, v, &zed)
	c.words, c.env = append([]string{zed.Path}, zed.Args...), zed.Env
}

// splitCommandLine reads "npx -y server" as three words and "/My Tools/server" as one. Backslashes are not escapes,
// since on Windows they are in every path.
func splitCommandLine(line, dir, home string) []string {
	var words []string
	var word strings.Builder
	var quote rune
	started := false
	for _, r := range line + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote, started = r, true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			started = true
		case started:
			words, started = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 || len(words) == 0 {
		return []string{line}
	}
	if strings.ContainsAny(words[0], `/\`) && strings.HasPrefix(line, words[0]) {
		if info, err := os.Stat(absolute(expandHome(words[0], home), dir)); err != nil || info.IsDir() {
			return []string{line}
		}
	}
	return words
}

// pairs is an object of strings, or the list of names and values that ACP uses.
type pairs map[string]string

type pair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (p *pairs) bind(b *binder, v *jsonc.Value) {
	if v.Kind != jsonc.Array {
		bindTo(b, withBracedVariables(b, v), (*map[string]string)(p))
		return
	}
	var list []pair
	bindTo(b, v, &list)
	for _, entry := range list {
		*p = overlay(*p, pairs{entry.Name: entry.Value})
	}
}

// withBracedVariables returns a copy of an object in which each $NAME is a reference like any other.
func withBracedVariables(b *binder, v *jsonc.Value) *jsonc.Value {
	object := *v
	object.Members = slices.Clone(v.Members)
	for i, m := range object.Members {
		if before, name, ok := bareVariable(m.Value.Text); ok && b.expander != nil {
			value := *m.Value
			value.Text = before + "${" + name + "}"
			object.Members[i].Value = &value
		}
	}
	return &object
}

// timeouts is our object, or the single number of other programs.
type timeouts struct {
	Startup   int `json:"startup" doc:"For the server to start and answer."`
	Catalog   int `json:"catalog" doc:"For it to list its tools, prompts and resources."`
	Execution int `json:"execution" doc:"For one call; progress restarts the wait."`
}

func (t *timeouts) bind(b *binder, v *jsonc.Value) {
	if v.Kind == jsonc.Object {
		b.bindStruct(v, reflect.ValueOf(t).Elem())
		return
	}
	var n int
	bindTo(b, v, &n)
	// Some programs count in seconds, and nobody gives a server less than a second for everything.
	if n < 1000 {
		n *= 1000
	}
	*t = timeouts{n, n, n}
}

// oauthOption is false, true or an object.
type oauthOption struct {
	ClientID     string   `json:"client_id" doc:"A client that is registered already, or the https URL of its metadata document."`
	ClientSecret string   `json:"client_secret" doc:"That client's secret, if it has one."`
	Scope        []string `json:"scope" alias:"scopes" doc:"The scopes to ask for."`
	CallbackPort int      `json:"callback_port" doc:"The loopback port that the browser returns to."`
	RedirectURI  string   `json:"redirect_uri" doc:"The whole loopback URL that the browser returns to."`
	MetadataURL  string   `json:"auth_server_metadata_url" doc:"The authorization server's metadata, in place of discovery."`
	Enabled      *bool    `json:"enabled" doc:"False is the same as \"oauth\": false."`

	off bool
}

func (o *oauthOption) bind(b *binder, v *jsonc.Value) {
	if v.Kind == jsonc.Object {
		b.bindStruct(v, reflect.ValueOf(o).Elem())
		return
	}
	var on bool
	bindTo(b, v, &on)
	o.off = !on
}
