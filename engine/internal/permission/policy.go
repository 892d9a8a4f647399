package permission

import (
	"fmt"
	"slices"
	"sync"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/engine/internal/permission/shell"
	"bulkhead/internal/rule"
)

// Mode sets what happens to the calls that no rule names.
type Mode string

// The modes.
const (
	Default     Mode = "default"
	AcceptEdits Mode = "accept-edits"
	Plan        Mode = "plan"
	FullAccess  Mode = "full-access"
	Sandbox     Mode = "sandbox"
)

// Policy is everything that decides a call. It resolves its paths once, at first use, and must not change after that:
// make one for each call. Its methods are safe for concurrent use.
type Policy struct {
	Mode Mode
	// Rules are the agent's, then the settings', then the session's.
	Rules  []rule.Rule
	Grants []Grant
	// Dir and Home anchor the rules whose paths are relative or start with ~.
	Dir, Home string
	// Folders are the session's, Dir included.
	Folders []string
	// Readable are further folders that may be read, such as those of saved outputs and skills.
	Readable []string
	// Protected are bulkhead's own settings files and its data folder.
	Protected []string
	// Worktrees is the folder of the sessions' worktrees. It lies in the data folder, but is not protected.
	Worktrees string
	// Checkouts is set for a session that works in a worktree.
	Checkouts Checkouts
	// Getenv reads the variables that move credentials out of Home. It may be nil.
	Getenv func(name string) string
	// OnlyRefuses marks a ceiling that denies what its mode denies, and asks about nothing.
	OnlyRefuses bool
	// Parent is the policy of the session above. The stricter of the two wins.
	Parent *Policy

	once     sync.Once
	resolved *resolvedPaths
}

// Decision is the verdict on a call.
type Decision struct {
	Effect rule.Effect
	// Reason says in words which rule or mode decided.
	Reason string
	// Always is what an "always" answer would store. When it is empty, that answer must not be offered.
	Always []Grant
	// AlwaysLabel says exactly what Always covers, to follow "Always allow" or "Always reject".
	AlwaysLabel string
}

// verdict is the decision on one need.
type verdict struct {
	effect rule.Effect
	reason string
	// specific marks a question about this very resource, as opposed to one about every resource of its action.
	specific bool
	// everyTime marks a question for which no "always" answer is offered or accepted.
	everyTime bool
}

func strictness(e rule.Effect) int {
	switch e {
	case rule.Allow:
		return 0
	case rule.Ask:
		return 1
	default:
		return 2
	}
}

// stricter returns the stricter of two verdicts. Of two with the same effect it prefers the specific one.
func (v verdict) stricter(w verdict) verdict {
	d := strictness(w.effect) - strictness(v.effect)
	if d > 0 || d == 0 && w.specific && !v.specific {
		v, w = w, v
	}
	v.everyTime = v.everyTime || w.everyTime
	return v
}

// blocks reports whether v stops a need even inside a call that was permitted as a whole.
func (v verdict) blocks() bool { return v.effect == rule.Deny || v.effect == rule.Ask && v.specific }

// Decide judges a call by all of its needs.
func (p *Policy) Decide(needs ...Need) Decision {
	all := verdict{effect: rule.Allow}
	var always []Grant
	for _, n := range needs {
		v := p.judgeWithParents(n)
		if v.effect == rule.Deny {
			return Decision{Effect: rule.Deny, Reason: v.reason}
		}
		if n.Incidental && !v.blocks() {
			continue
		}
		if v.effect == rule.Ask {
			g, ok := grantFor(n)
			v.everyTime = v.everyTime || !ok
			if !slices.Contains(always, g) {
				always = append(always, g)
			}
		}
		all = all.stricter(v)
	}
	d := Decision{Effect: all.effect, Reason: all.reason}
	if all.effect == rule.Ask && !all.everyTime && len(always) <= maxGrants {
		d.Always, d.AlwaysLabel = always, Label(always)
	}
	return d
}

// Within reports whether a call that was permitted as a whole, such as a search of a folder, may go on to n.
func (p *Policy) Within(n Need) bool { return !p.judgeWithParents(n).blocks() }

// Denies reports whether the rules deny every use of action, and by which rule.
func (p *Policy) Denies(action string) (reason string, whole bool) {
	for ; p != nil; p = p.Parent {
		for _, r := range slices.Backward(p.Rules) {
			if !matchesAction(r, action) {
				continue
			}
			if r.Effect != rule.Deny {
				break
			}
			if isBlanket(r) {
				return fmt.Sprintf("the rule %q denies it", r), true
			}
		}
	}
	return "", false
}

func (p *Policy) judgeWithParents(n Need) verdict {
	if n.Class == Command && n.command == nil {
		n.command = shell.Unparsed(n.Resource)
	}
	v := p.judge(n)
	if p.Parent != nil {
		v = v.stricter(p.Parent.judgeWithParents(n))
	}
	return v
}

func (p *Policy) judge(n Need) verdict {
	r := p.match(n)
	if r != nil && r.Effect == rule.Deny {
		return verdict{effect: rule.Deny, reason: fmt.Sprintf("the rule %q denies %s", r, n)}
	}
	if p.granted(n, rule.Deny) {
		return verdict{effect: rule.Deny, reason: fmt.Sprintf("the user chose to always reject %s", n)}
	}
	if reason := p.planForbids(n); reason != "" {
		return verdict{effect: rule.Deny, reason: reason}
	}
	if p.OnlyRefuses {
		return verdict{effect: rule.Allow}
	}
	v := p.judgeByRuleAndMode(n, r).stricter(p.judgeGuards(n)).stricter(p.judgeUnknown(n)).stricter(p.judgeSimilar(n, r))
	// A prefix is too wide to answer a rule that asks about this very command.
	if v.effect == rule.Ask && !v.everyTime && (p.granted(n, rule.Allow) || !v.specific && p.grantedByPrefix(n)) {
		return verdict{effect: rule.Allow}
	}
	return v
}

func (p *Policy) planForbids(n Need) string {
	switch {
	case p.Mode != Plan:
		return ""
	case n.Class == Edit && n.wall.Confinement == Reading && (n.unresolved || !fspath.AnyInside(p.paths().folders, n.Resource)):
		return "" // it may be a temporary file, and the wall stops any other
	case n.Class == Edit:
		return fmt.Sprintf("plan mode changes nothing, so %s cannot be written", n.Resource)
	case n.Class == MCP:
		return fmt.Sprintf("plan mode changes nothing, and the server does not mark %s as read-only", n.Action)
	case n.MayWrite():
		return fmt.Sprintf("plan mode runs only commands that plainly just read, and %s is not known to be one", n)
	}
	return ""
}

// judgeByRuleAndMode returns the verdict of the matching rule r, which may be nil, and of the mode.
func (p *Policy) judgeByRuleAndMode(n Need, r *rule.Rule) verdict {
	if r != nil && r.Effect == rule.Allow && n.takesOwnRule() && r.Action != n.Action {
		r = nil
	}
	// An MCP tool has no resource: its name is as specific as a rule about it gets.
	specific := r != nil && (!isBlanket(*r) || (n.Class == MCP || n.Class == MCPRead) && r.Action != "*")
	inside := n.isPath() && !n.unresolved && !n.opening && fspath.AnyInside(p.paths().folders, n.Resource)
	switch {
	case r != nil && r.Effect == rule.Allow:
	case r == nil && n.Class == Connect && n.takesOwnRule():
		return verdict{effect: rule.Ask, reason: "no rule allows " + n.String()}
	case !specific && (p.Mode == FullAccess || p.isAuxiliary(n)):
	case !specific && n.Class == Edit && inside && (p.Mode == AcceptEdits || p.Mode == Sandbox || n.wall.Confinement == Writing && !n.redirected):
	case !specific && (n.Class == Command || n.redirected) && p.runsConfined(n, r):
	// If every command is allowed, tee can write anywhere, so asking about a redirection protects nothing.
	case !specific && n.redirected && (r == nil || r.Action == "*") && p.allowsAllCommands():
	case r != nil:
		return verdict{effect: rule.Ask, reason: fmt.Sprintf("the rule %q asks about %s", r, n), specific: specific}
	case n.Class == Harmless, p.readsInside(n):
	case n.opening:
		return verdict{effect: rule.Ask, reason: "no rule opens " + n.Resource + " to the sandbox"}
	case n.Class == Read && (inside || !n.unresolved && fspath.AnyInside(p.paths().readable, n.Resource)):
	case n.isPath() && !inside:
		return verdict{effect: rule.Ask, reason: n.Resource + " is outside the session's folders"}
	default:
		return verdict{effect: rule.Ask, reason: "no rule allows " + n.String()}
	}
	return verdict{effect: rule.Allow}
}

// allowsAllCommands reports whether a command that no rule names runs without a question.
func (p *Policy) allowsAllCommands() bool {
	for _, r := range slices.Backward(p.Rules) {
		if isBlanket(r) && matchesAction(r, commandAction) {
			return r.Effect == rule.Allow || p.Mode == FullAccess
		}
	}
	return p.Mode == FullAccess
}

// judgeSimilar asks about a command that is similar to the pattern of a rule that denies or asks. Only the rules after
// matched count, since matched overrides those before it.
func (p *Policy) judgeSimilar(n Need, matched *rule.Rule) verdict {
	for i := len(p.Rules) - 1; n.Class == Command && i >= 0 && &p.Rules[i] != matched; i-- {
		r := p.Rules[i]
		if r.Effect != rule.Allow && appliesTo(r, n) && n.command.Compare(r.Resource) != shell.Different {
			return verdict{effect: rule.Ask, reason: fmt.Sprintf("%s might fall under the rule %q", n, r), specific: true}
		}
	}
	return verdict{effect: rule.Allow}
}

// judgeUnknown asks about a need that is not fully known before it runs, where it might turn out to be something
// forbidden.
func (p *Policy) judgeUnknown(n Need) verdict {
	if !n.unresolved && (n.command == nil || len(n.command.KnownPrefixes) == 0) {
		return verdict{effect: rule.Allow}
	}
	if n.unresolved && p.runsConfined(n, nil) { // the wall enforces the rules about paths
		return verdict{effect: rule.Allow}
	}
	ask := verdict{effect: rule.Ask, specific: true, everyTime: true}
	if n.unresolved && !p.allowsAllCommands() {
		ask.reason = fmt.Sprintf("which file %s is cannot be known before the command runs", n.Resource)
		return ask
	}
	for _, r := range slices.Backward(p.Rules) {
		if !appliesTo(r, n) {
			continue
		}
		if isBlanket(r) {
			break
		}
		if r.Effect != rule.Allow && (n.unresolved || mightMatch(r.Resource, n.command)) {
			ask.reason = fmt.Sprintf("%s is not fully known before it runs, and might fall under the rule %q", n, r)
			return ask
		}
	}
	return verdict{effect: rule.Allow}
}
