package shell

import (
	"slices"
	"strings"
)

// What a command does depends on its input and on where it runs, so its keys include both: "xargs rm" after find is not
// the same command as "xargs rm" after git ls-files.

// MaxKeyLength is the longest text of a pipeline that gets a key.
const MaxKeyLength = 400

// setKeys sets the Keys of every command. whole is the text of the script.
func (c *collector) setKeys(whole string) {
	for _, cmd := range c.commands {
		if !cmd.hasStdin && !cmd.argsFromFile {
			cmd.Keys = cmd.state.keys(cmd.Text, whole)
		}
	}
	for _, pl := range c.pipelines {
		c.setPipelineKeys(pl, whole)
	}
	for _, cmd := range c.commands {
		// A command that another one runs has the keys of that one.
		if cmd.Outer != nil {
			cmd.Keys = cmd.Outer.Keys
			cmd.OuterOpaque = cmd.Outer.Opaque || cmd.Outer.OuterOpaque
		}
	}
}

// setPipelineKeys sets the keys of a pipeline's commands. The first key is the pipeline up to its last stage that is not
// auxiliary. The others are the pipeline up to each stage from the command's own on.
func (c *collector) setPipelineKeys(pl pipeline, whole string) {
	var keys [][]string
	text := ""
	known := true
	lastMain := 0
	for i, s := range pl.stages {
		commands := c.commands[s.first:s.end]
		known = known && !s.opaque && !slices.ContainsFunc(commands, func(cmd collected) bool { return cmd.Opaque || cmd.argsFromFile })
		var key []string
		if known && len(text)+len(s.text) <= MaxKeyLength {
			key = pl.start.keys(text+s.text, whole)
			text += s.text + s.outputs + " | "
		} else {
			known = false
		}
		keys = append(keys, key)
		if slices.ContainsFunc(commands, func(cmd collected) bool { return !cmd.Auxiliary }) {
			lastMain = i
		}
	}
	for i, s := range pl.stages {
		for _, cmd := range c.commands[s.first:s.end] {
			p := cmd.Command
			switch {
			case !p.hasStdin && lastMain == 0:
			case !p.hasStdin:
				p.Keys = slices.Concat(keys[lastMain], p.Keys, slices.Concat(keys...))
			default:
				p.Keys = slices.Concat(keys[max(i, lastMain)], slices.Concat(keys[i:]...))
			}
		}
	}
}

// keys returns the key of a command that runs in this state, or none if the setup is not fully known.
func (s state) keys(command, whole string) []string {
	switch {
	case s.opaqueSetup:
		return nil
	case s.maybeSkipped:
		return []string{whole}
	case s.maybeFailed:
		return []string{strings.Join(append(slices.Clip(s.setup), command), "; ")}
	}
	return []string{strings.Join(append(slices.Clip(s.setup), command), " && ")}
}
