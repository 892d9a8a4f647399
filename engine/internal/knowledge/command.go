package knowledge

import (
	"errors"
	"fmt"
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

func (l *loader) readCommands(s searchDir) {
	l.eachDefinition(s, []string{"commands", "command", "prompts"}, func(path string, relPath []string, d definition) {
		c := Command{Name: slug(strings.Join(relPath, ":")), Description: d.description(), Hint: d.hint(), template: d.body}
		if c.Name == "" || c.template == "" {
			l.report(path, errors.New("left out: a command needs a name and a text to send"))
			return
		}
		addEntry(l, l.commands, path, c.Name, c)
	})
}

// Expand returns the prompt for the text typed after the command's name. Arguments that the template has no place for
// are appended. Shell snippets and @ mentions stay text: the model may run or read them, under the session's rules.
func (c Command) Expand(g Guard, arguments string) string {
	arguments = strings.TrimSpace(arguments)
	f := filler{arguments: arguments, words: splitWords(arguments), hinted: strings.Count(c.Hint, "[") + strings.Count(c.Hint, "<")}
	template := c.template
	note := ""
	if c.skill != nil {
		var err error
		template, err = c.skill.template(g)
		if err != nil {
			return strings.TrimSpace(fmt.Sprintf("Tell me that my command failed, and why: %v\n\n%s", err, arguments))
		}
		f.folder = c.skill.Dir
		note = "\n\nThe files of this skill are in " + c.skill.Dir
	}
	if strings.Contains(template, "!`") || strings.Contains(template, "!{") {
		note += "\n\nCommands written above as !`…` or !{…} have not been run. Run those whose output you need."
	}
	text := f.fill(template)
	if !f.complete() {
		text += "\n\n" + arguments
	}
	return text + note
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
				word = text[:open] + text[open+1:open+1+length]
				end = open + length + 2
			}
		}
		words = append(words, word)
		text = text[end:]
	}
	return words
}
