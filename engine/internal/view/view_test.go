package view_test

import (
	"os"
	"path/filepath"
	"testing"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/record"
	"bulkhead/engine/internal/saved"
	"bulkhead/engine/internal/view"
	"bulkhead/engine/internal/view/viewtest"
	"bulkhead/internal/config"
	"bulkhead/internal/rule"
	"bulkhead/mcpsession"
)

func TestWhichSwitchTakesAToolAway(t *testing.T) {
	type switches = map[string]bool
	for name, c := range map[string]struct {
		settings, session, agent, parent switches
		want                             string
	}{
		"none":                            {},
		"the settings":                    {settings: switches{"db_*": false}, want: `switched off by "db_*" in the settings`},
		"the session over the settings":   {settings: switches{"db_*": false}, session: switches{"db_query": true}},
		"the agent over the session":      {session: switches{"db_query": true}, agent: switches{"*": false}, want: `switched off by "*" in the agent's definition`},
		"the agent cannot switch back on": {settings: switches{"db_*": false}, agent: switches{"db_query": true}, want: `switched off by "db_*" in the settings`},
		"the parent over the session":     {session: switches{"db_query": true}, parent: switches{"*": false}, want: `in the parent session, switched off by "*" in the settings`},
	} {
		v := viewtest.Under(t, viewtest.New(t), view.Child)
		v.Settings.Tools, v.Choices.Config.Tools, v.Choices.Agent.Tools, v.Parent.Settings.Tools = c.settings, c.session, c.agent, c.parent
		if got := v.SwitchedOff("db_query"); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestASubagentHasTheModeAndTheGrantsOfItsParent(t *testing.T) {
	fetch := permission.Need{Action: "fetch", Class: permission.Network, Resource: "https://a.test/"}
	parent := viewtest.New(t)
	grant := parent.Policy().Decide(fetch).Always[0]
	grant.Effect = rule.Allow
	subagent := viewtest.Under(t, parent, view.Subagent)
	child := viewtest.Under(t, parent, view.Child)

	if got := subagent.Policy(grant).Decide(fetch).Effect; got != rule.Allow {
		t.Errorf("an answer given for a subagent gives %s", got)
	}
	if got := child.Policy(grant).Decide(fetch).Effect; got != rule.Ask {
		t.Errorf("an answer given in a child gives %s, past its parent", got)
	}
	parent.Choices.Config.Mode = string(permission.Plan)
	if !subagent.ReadOnly() || subagent.Mode() != permission.Plan || child.Mode() != permission.Default {
		t.Errorf("under plan mode the subagent is in %s and the child in %s", subagent.Mode(), child.Mode())
	}
}

// owners holds the parts of a view, for a test to replace.
type owners struct {
	parts   *view.View
	secrets []string
}

func (o *owners) Reload() *config.Settings   { return o.parts.Settings }
func (o *owners) Settings() *config.Settings { return o.parts.Settings }
func (o *owners) View() *mcpsession.View     { return o.parts.Servers }
func (o *owners) Secrets() []string          { return o.secrets }

func (o *owners) source(parent *view.Source) *view.Source {
	return view.NewSource(*o.parts.Place, view.Owners{
		Project: o, Servers: o, Keys: config.NewKeys(o.parts.Paths), Parent: parent,
		Saved:   func() *saved.Answers { return o.parts.Saved },
		Choices: func() *record.Choices { return o.parts.Choices },
		Client:  func() view.Abilities { return o.parts.Client },
		Jobs:    func() bool { return o.parts.Jobs },
	})
}

func TestTheViewChangesExactlyWhenAPartDoes(t *testing.T) {
	parent, child := &owners{parts: viewtest.New(t)}, &owners{parts: viewtest.New(t)}
	source := child.source(parent.source(nil))
	for what, change := range map[string]func(){
		"its settings":          func() { child.parts.Settings = &config.Settings{} },
		"its choices":           func() { child.parts.Choices = &record.Choices{} },
		"its saved answers":     func() { child.parts.Saved = &saved.Answers{} },
		"its servers":           func() { child.parts.Servers = &mcpsession.View{} },
		"its client":            func() { child.parts.Client.Forms = true },
		"its model":             func() { source.SetModel(view.Model{Small: true}) },
		"its parent's settings": func() { parent.parts.Settings = &config.Settings{} },
		"its parent's choices":  func() { parent.parts.Choices = &record.Choices{} },
		"its instructions": func() {
			if err := os.WriteFile(filepath.Join(child.parts.Dir, "AGENTS.md"), []byte("Use tabs."), 0o600); err != nil {
				t.Fatal(err)
			}
		},
	} {
		before := source.Reload()
		if source.Reload() != before {
			t.Errorf("the view changed before %s did", what)
		}
		change()
		if source.Reload() == before {
			t.Errorf("the view stayed after %s changed", what)
		}
	}
}

func TestMaskHidesKeysAndRenewedTokens(t *testing.T) {
	o := &owners{parts: viewtest.New(t)}
	o.parts.Env = config.Env{"OPENAI_API_KEY=sk-0123456789abcdef"}
	source := o.source(nil)
	source.Reload()
	o.secrets = []string{"renewed-token"}
	if got := source.Mask("sk-0123456789abcdef renewed-token"); got != "[hidden] [hidden]" {
		t.Errorf("got %q", got)
	}
}
