// Package skill holds the tool that loads a skill's instructions.
package skill

import (
	"context"

	"bulkhead/engine/internal/knowledge"
	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
)

type arguments struct {
	Name string `json:"name"`
}

// New returns the skill tool. library gives the skills as they are now, and guard the rules for reading one.
func New(library func() *knowledge.Library, guard func() knowledge.Guard) *tool.Tool {
	return &tool.Tool{
		Tool: tool.Spec("skill", "Loads the instructions of one of the listed skills.",
			`{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`),
		Kind: tool.KindRead, Parallel: true,
		Unavailable: func(in tool.Situation) string { return tool.Unless(in.Skills, "there are no skills") },
		Prepare: tool.PrepareWith(func(args arguments) (*tool.Call, error) {
			skill, err := tool.Pick("skill", args.Name, library().Skills, func(s knowledge.Skill) string { return s.Name })
			if err != nil {
				return nil, err
			}
			return &tool.Call{
				Title: "Load the skill " + skill.Name,
				Needs: []permission.Need{{Action: "skill", Resource: skill.Name}},
				Run: func(context.Context, tool.Runtime) (tool.Result, error) {
					text, err := skill.Load(guard())
					return tool.Text(text + "\n\nThe skill's own files are in " + skill.Dir), err
				},
			}, nil
		}),
	}
}
