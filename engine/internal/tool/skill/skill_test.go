package skill

import (
	"errors"
	"testing"

	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/tooltest"
)

type guard struct{ refusal error }

func (g guard) CheckImport(_, _ string) error { return g.refusal }
func (g guard) CheckFound(_, _ string) error  { return g.refusal }
func (guard) Mask(text string) string         { return text }

func TestASkillIsLoadedUnderThePresentRules(t *testing.T) {
	b := tooltest.New(t, ".claude/skills/release/SKILL.md", "---\nname: release\ndescription: Ships it.\n---\nTag, then push.")
	library := knowledge.Load(knowledge.Places{Dir: b.Dir, Root: b.Dir}, guard{})
	var rules guard
	b.Tools = []*tool.Tool{New(func() *knowledge.Library { return library }, func() knowledge.Guard { return rules })}

	b.Says("skill", tooltest.Args{"name": "Release"}, "Tag, then push.")
	b.Fails("skill", tooltest.Args{"name": "deploy"}, "- release")
	rules.refusal = errors.New("a rule denies it")
	b.Fails("skill", tooltest.Args{"name": "release"}, "a rule denies it")
}
