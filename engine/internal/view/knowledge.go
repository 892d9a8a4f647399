package view

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/permission"
	"bulkhead/internal/rule"
)

func (v *View) places() knowledge.Places {
	return knowledge.Places{Dir: v.Dir, Root: v.Checkouts.InFirst(v.Settings.Root), Home: v.Paths.Home, ConfigDir: v.Paths.ConfigDir}
}

// NestedInstructions returns the instructions of the folders between the session's and a file below it.
func (s *Source) NestedInstructions(path string) (folders []knowledge.Folder, problems []string) {
	return knowledge.Nested(s.Current().places(), s.Guard(), path)
}

// Unreported returns the problems that the library of the user's own session does not list, and so has not reported.
func (v *View) Unreported(problems []string) []string {
	reported := v.main().Library.Problems
	return slices.DeleteFunc(slices.Clone(problems), func(problem string) bool { return slices.Contains(reported, problem) })
}

// Guard holds one reading of instructions, skills, commands or agents to the session's rules for reading files.
func (s *Source) Guard() knowledge.Guard {
	return guard{
		mask:      s.Mask,
		allRules:  sync.OnceValue(func() *permission.Policy { return s.Current().Policy() }),
		pathRules: sync.OnceValue(func() *permission.Policy { return liftBlanketRules(s.Current().Policy()) }),
	}
}

// guard makes its policies only if there is a file to judge.
type guard struct {
	mask                func(string) string
	allRules, pathRules func() *permission.Policy
}

func (g guard) Mask(text string) string { return g.mask(text) }

func (g guard) CheckImport(resolved, named string) error {
	return checkRead(g.allRules(), resolved, named)
}

// CheckFound heeds only the rules that name a path: an agent that may read no file still needs its instructions.
func (g guard) CheckFound(resolved, named string) error {
	return checkRead(g.pathRules(), resolved, named)
}

// checkRead refuses a file that a rule denies or asks about. There is no call here that the user could be asked about.
func checkRead(policy *permission.Policy, resolved, named string) error {
	need := permission.Need{Action: "read", Class: permission.Read, Resource: resolved, Incidental: true}
	if named != resolved {
		need.Named = named
	}
	if decision := policy.Decide(need); decision.Effect != rule.Allow {
		return errors.New(decision.Reason)
	}
	return nil
}

// liftBlanketRules turns each rule that names no resource into one that allows. The policy must not have been used yet.
func liftBlanketRules(policy *permission.Policy) *permission.Policy {
	for p := policy; p != nil; p = p.Parent {
		p.Rules = slices.Clone(p.Rules)
		for i, r := range p.Rules {
			if strings.Trim(r.Resource, "*") == "" {
				p.Rules[i].Effect = rule.Allow
			}
		}
	}
	return policy
}
