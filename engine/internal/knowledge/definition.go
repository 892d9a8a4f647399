package knowledge

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"

	"bulkhead/internal/textfmt"
)

const (
	maxName        = 64
	maxDescription = 1024
	maxSummary     = 120 // of a description that is taken from the text
)

// definition is a file that defines a skill, a command or an agent.
type definition struct {
	meta node
	body string
}

func (l *loader) readDefinition(f boundary, path string) (definition, error) {
	text, err := l.read(f, path)
	if err != nil {
		return definition{}, err
	}
	if equalsAnyFold(filepath.Ext(path), ".toml") {
		return parseTOML(text)
	}
	return parseMarkdown(text)
}

// parseMarkdown splits the front matter from the text.
func parseMarkdown(text string) (definition, error) {
	isFence := func(line string) bool {
		line = strings.TrimRightFunc(line, unicode.IsSpace)
		return len(line) >= 3 && strings.Trim(line, "-") == "" || line == "—" || line == "–"
	}
	text = strings.TrimSpace(text)
	line, rest, _ := strings.Cut(text, "\n")
	if !isFence(line) {
		return definition{body: text}, nil
	}
	var lines []string
	for rest != "" {
		line, rest, _ = strings.Cut(rest, "\n")
		if isFence(line) || strings.TrimRight(line, " ") == "..." {
			return definition{parseBlock(lines, 0), strings.TrimSpace(rest)}, nil
		}
		lines = append(lines, line)
	}
	return definition{}, errors.New("left out: its front matter is never closed; end it with a line of ---")
}

// parseTOML reads a command of Gemini CLI or an agent of Codex.
func parseTOML(text string) (definition, error) {
	var file struct {
		Name         string `toml:"name"`
		Description  string `toml:"description"`
		Prompt       string `toml:"prompt"`
		Instructions string `toml:"developer_instructions"`
		Sandbox      string `toml:"sandbox_mode"`
	}
	if err := toml.Unmarshal([]byte(text), &file); err != nil {
		if e, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := e.Position()
			return definition{}, fmt.Errorf("left out: line %d: %w", line, err)
		}
		return definition{}, fmt.Errorf("left out: %w", err)
	}
	meta := node{fields: []field{
		{"name", node{text: file.Name}},
		{"description", node{text: file.Description}},
		{"sandbox_mode", node{text: file.Sandbox}},
	}}
	return definition{meta, strings.TrimSpace(cmp.Or(file.Prompt, file.Instructions))}, nil
}

// name returns the declared name, or else the fallback, as one word.
func (d definition) name(fallback string) string {
	return cmp.Or(slug(d.meta.get("name").text), slug(fallback))
}

// description returns one line: the declared description, or else the start of the text.
func (d definition) description() string {
	if declared := oneLine(d.meta.get("description").text, maxDescription); declared != "" {
		return declared
	}
	first, _, _ := strings.Cut(strings.TrimLeft(d.body, "# \n"), "\n")
	return oneLine(first, maxSummary)
}

func (d definition) hint() string { return oneLine(d.meta.get("argument-hint").text, maxSummary) }

// slug makes a name that can be typed after a slash.
func slug(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && !strings.ContainsRune("-_.:", r)
	})
	runes := []rune(strings.Join(words, "-"))
	return string(runes[:min(len(runes), maxName)])
}

func oneLine(text string, limit int) string {
	line, _ := textfmt.Line(text, limit)
	return line
}
