package knowledge

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// maxExpanded bounds a command's text once its arguments are in.
const maxExpanded = 4 << 20

// Command is a prompt that the user sends by typing a slash and its name.
type Command struct {
	Name        string
	Description string
	Hint        string // what to type after the name

	template string
	skill    *Skill // supplies the template, if the command stands for a skill
}

func initCommand() Command {
	return Command{
		Name:        "init",
		Description: "Write or improve this project's AGENTS.md",
		Hint:        "what to focus on",
		template: `Study this repository, then write an AGENTS.md at its root for coding agents that will work here. If there is one, improve it and keep what is still true.

Read the README, the build and CI files, and any CLAUDE.md, GEMINI.md, .cursor/rules or .github/copilot-instructions.md. Then record only what a capable newcomer would get wrong or take long to find:
- the exact commands to build, lint and test, and to run one test;
- how the code is laid out, and the design that no single file shows;
- conventions that differ from the language's usual ones;
- generated files, required set-up and other traps.

Check each statement against the repository. Leave out general advice. Stay under 80 lines.`,
	}
}

func (l *loader) readCommands(s shelf) {
	l.eachDefinition(s, []string{"commands", "command", "prompts"}, func(path string, trail []string, d definition) {
		c := Command{Name: slug(strings.Join(trail, ":")), Description: d.description(), Hint: d.hint(), template: d.body}
		if c.Name == "" || c.template == "" {
			l.report(path, errors.New("left out: a command needs a name and a text to send"))
			return
		}
		admit(l, l.commands, path, c.Name, c)
	})
}

// Expand returns the prompt for the text typed after the command's name. Arguments that the template has no place for
// are appended. Shell snippets stay text: the model may run them, under the session's rules.
func (c Command) Expand(arguments string) string {
	template, note := c.template, ""
	if c.skill != nil {
		var err error
		if template, err = c.skill.Load(); err != nil {
			template = fmt.Sprintf("Tell me that my command failed, and why: %v", err)
		}
		note = "\n\nThe files of this skill are in " + c.skill.Dir
	}
	if strings.Contains(template, "!`") || strings.Contains(template, "!{") {
		note += "\n\nCommands written above as !`…` or !{…} have not been run. Run those whose output you need."
	}
	arguments = strings.TrimSpace(arguments)
	text, complete := substitute(template, arguments)
	if !complete && arguments != "" {
		text += "\n\n" + arguments
	}
	return text + note
}

// substitute fills in the placeholders in one pass, so that an argument is never read as one. It reports whether every
// argument found a place.
func substitute(template, arguments string) (text string, complete bool) {
	words := splitWords(arguments)
	placed := map[int]bool{}
	first := 1
	if len(words) > 0 && countsFromZero(template) {
		first = 0
	}
	var b strings.Builder
	for rest := template; rest != ""; {
		index, width := placeholderAt(rest, words, first)
		switch {
		case width == 0 || b.Len()+len(arguments) > maxExpanded:
			width = 1
			b.WriteByte(rest[0])
		case index == allArguments:
			complete = true
			b.WriteString(arguments)
		case index < len(words):
			placed[index] = true
			b.WriteString(strings.TrimPrefix(words[index], rest[1:width]+"="))
		}
		rest = rest[width:]
	}
	return b.String(), complete || len(placed) == len(words)
}

// countsFromZero is true of a template for Claude Code that has its $0. Its older versions, opencode and Codex start at $1.
func countsFromZero(template string) bool {
	for _, after := range strings.Split(template, "$0")[1:] {
		if _, width := placeholderAt("$0"+after, nil, 0); width > 0 {
			return true
		}
	}
	return false
}

const allArguments = -1

// placeholderAt returns which word the placeholder at the start of s stands for, and its width; 0 if there is none.
// The first word has the number first.
func placeholderAt(s string, words []string, first int) (index, width int) {
	const digits, capitals = "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	if strings.HasPrefix(s, "{{args}}") {
		return allArguments, len("{{args}}")
	}
	if s[0] != '$' {
		return 0, 0
	}
	after := strings.TrimLeft(s[1:], digits+capitals)
	width = len(s) - len(after)
	name := s[1:width]
	switch {
	case name == "ARGUMENTS":
		if len(after) >= 3 && after[0] == '[' && after[2] == ']' && strings.Contains(digits, after[1:2]) {
			return int(after[1] - '0'), width + len("[0]")
		}
		return allArguments, width
	case len(name) == 1 && strings.Contains(digits[first:], name):
		if isPrice := len(after) > 1 && strings.Contains(".,", after[:1]) && strings.Contains(digits, after[1:2]); !isPrice {
			n, _ := strconv.Atoi(name)
			return n - first, width
		}
	case name != "":
		for i, word := range words {
			if strings.HasPrefix(word, name+"=") {
				return i, width
			}
		}
	}
	return 0, 0
}

// splitWords splits at spaces outside quotes. An apostrophe inside a word, as in "don't", is a letter.
func splitWords(text string) (words []string) {
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimLeftFunc(text, unicode.IsSpace) {
		end := strings.IndexFunc(text, unicode.IsSpace)
		if end < 0 {
			end = len(text)
		}
		word := text[:end]
		if open := strings.IndexAny(word, `"'`); open == 0 || open > 0 && word[open-1] == '=' {
			if length := strings.IndexByte(text[open+1:], text[open]); length >= 0 {
				word, end = text[:open]+text[open+1:open+1+length], open+length+2
			}
		}
		words, text = append(words, word), text[end:]
	}
	return words
}
