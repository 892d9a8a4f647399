package config

import (
	"cmp"
	"slices"
	"strings"

	"bulkhead/internal/config/jsonc"
	"bulkhead/internal/rule"
	"bulkhead/internal/textfmt"
)

type ruleEntry struct {
	origin
	Action   string `json:"action" doc:"A tool's name, or edit for every tool that changes a file. * is a wildcard."`
	Resource string `json:"resource" doc:"A path, a command, a URL or a host. * is a wildcard. Left out, it matches all."`
	Effect   string `json:"effect" enum:"allow,ask,deny"`
}

// ruleList is the permission rules of one file, each broken one replaced by something no looser.
type ruleList struct {
	rules []rule.Rule
	// lost is set when a rule may have been a restriction, and is too broken to be replaced by a stricter one.
	lost bool
}

const askingAdvice = "until this is mended, every tool call that is not denied asks first"

func (l *ruleList) bind(b *binder, v *jsonc.Value) {
	if v.Kind != jsonc.Array {
		l.lost = true
		b.report(v.Line, `expected a list like [{"action": "bash", "resource": "rm *", "effect": "deny"}]; %s`, askingAdvice)
		return
	}
	for _, item := range v.Items {
		if item.Kind != jsonc.Null {
			l.add(b, item)
		}
	}
}

func (l *ruleList) add(b *binder, v *jsonc.Value) {
	var e ruleEntry
	bindTo(b, v, &e)
	r := rule.Rule{Action: toolName(e.Action), Resource: e.Resource, Effect: rule.Effect(e.Effect)}
	sound := !e.broken && !e.doubtful
	if likely := likelyTool(r.Action); likely != "" {
		b.report(v.Line, "no tool is named %s%s", quoteKey(r.Action), didYouMean(likely))
		r.Action, sound = likely, false
	}
	if sound && r.Validate() != nil {
		b.report(v.Line, `a rule needs an "action" (a tool's name, or *) and an "effect" (allow, ask or deny)`)
		sound = false
	}
	switch {
	case sound:
		l.rules = append(l.rules, r)
	case r.Effect == rule.Allow && !repeatsEffect(v):
		b.report(v.Line, "until it is mended, this rule allows nothing")
	case r.Action == "":
		l.lost = true
		b.report(v.Line, askingAdvice)
	default:
		r.Effect = rule.Deny
		if e.doubtful {
			r.Resource = "" // it may be the key that is misspelt or repeated
		}
		l.rules = append(l.rules, r)
		b.report(v.Line, "until it is mended, this rule denies what it may cover")
	}
}

func repeatsEffect(v *jsonc.Value) bool {
	others := slices.DeleteFunc(slices.Clone(v.Members), func(m jsonc.Member) bool { return isOneOf(m.Key, "effect") })
	return len(v.Members)-len(others) > 1
}

// builtinTools returns the built-in tools, and the two actions of a sandbox.
func builtinTools() []string {
	return strings.Fields("read write edit bash job grep glob fetch task todo question skill execute network unconfined")
}

// toolName forgives "Bash" for "bash". The names of MCP tools keep their case.
func toolName(name string) string {
	name = strings.TrimSpace(name)
	if lower := strings.ToLower(name); slices.Contains(builtinTools(), lower) {
		return lower
	}
	return name
}

// likelyTool returns the built-in tool that name misspells, or "". An MCP tool's name always has an underscore.
func likelyTool(name string) string {
	if meant := rule.Meant(name); meant != name {
		return cmp.Or(likelyTool(meant), meant)
	}
	if strings.ContainsAny(name, "_*") || slices.Contains(builtinTools(), name) {
		return ""
	}
	switch textfmt.Fold(name) {
	case "shell":
		return "bash"
	case "webfetch":
		return "fetch"
	}
	return textfmt.Misspelled(name, builtinTools())
}

// askForAll returns rules under which every call asks, except those that the given rules deny. The catch-all goes
// first, since the last match wins and it would otherwise turn a denial into a question.
func askForAll(rules []rule.Rule) []rule.Rule {
	strict := []rule.Rule{{Action: "*", Effect: rule.Ask}}
	for _, r := range rules {
		if r.Effect == rule.Allow {
			r.Effect = rule.Ask
		}
		strict = append(strict, r)
	}
	return strict
}
