package knowledge

import (
	"strconv"
	"strings"
	"unicode"

	"bulkhead/internal/textfmt"
)

// maxNesting is how deep front matter is read; what lies deeper stays text.
const maxNesting = 8

// node is a value of front matter.
//
// Front matter is meant to be YAML, but real files say "description: Use when: …" and "argument-hint: [from] [to]",
// which a YAML parser refuses, and "description: Fix issue #12", which it cuts short. So this reader goes by
// indentation, cannot fail, and keeps each value's text beside whatever structure it finds.
type node struct {
	text   string
	items  []node
	fields []field // in order, which matters to permissions
}

type field struct {
	key   string
	value node
}

// get returns the last field with one of the keys, however its words are joined or capitalised.
func (n node) get(keys ...string) node {
	var found node
	for _, f := range n.fields {
		for _, key := range keys {
			if textfmt.Fold(f.key) == textfmt.Fold(key) {
				found = f.value
			}
		}
	}
	return found
}

func (n node) empty() bool { return n.text == "" && n.items == nil && n.fields == nil }

// word returns the text without a comment, for values that are not prose.
func (n node) word() string {
	text, _, _ := strings.Cut(n.text, " #")
	return strings.TrimSpace(text)
}

func (n node) isTrue() bool  { return equalsAnyFold(n.word(), "true", "yes", "on") }
func (n node) isFalse() bool { return equalsAnyFold(n.word(), "false", "no", "off") }

// list returns the items of a list, or the words of a text.
func (n node) list() (words []string) {
	if n.items == nil {
		return splitOutside(n.word(), ", ")
	}
	for _, item := range n.items {
		words = append(words, item.word())
	}
	return words
}

func indentOf(line string) int {
	return len([]rune(line)) - len([]rune(strings.TrimLeftFunc(line, unicode.IsSpace)))
}

func isBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

func isItem(line string) bool {
	line = strings.TrimSpace(line)
	return line == "-" || strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "-\t")
}

// parseBlock reads lines as a list or as keys with values.
func parseBlock(lines []string, depth int) (n node) {
	for i := 0; i < len(lines); {
		line := lines[i]
		below := continuation(line, lines[i+1:])
		i += 1 + len(below)
		if isItem(line) {
			n.items = append(n.items, parseItem(line, below, depth))
		} else if key, rest, ok := cutKey(line); ok && !isBlank(line) {
			n.fields = append(n.fields, field{key, parseValue(rest, below, depth+1)})
		}
	}
	return n
}

// continuation returns the lines that belong to the entry that starts with first. Beside what is indented, that is a
// list under a key, and the rest of a sentence that was wrapped without indenting it.
func continuation(first string, following []string) []string {
	if isBlank(first) {
		return nil
	}
	indent := indentOf(first)
	inList := isItem(first)
	for i, line := range following {
		if isBlank(line) || indentOf(line) > indent {
			continue
		}
		_, _, isKey := cutKey(line)
		if inList || isKey && !isItem(line) {
			return following[:i]
		}
	}
	return following
}

func parseItem(line string, below []string, depth int) node {
	rest := strings.TrimSpace(strings.TrimSpace(line)[1:])
	if key, _, ok := cutKey(rest); ok && depth < maxNesting && !strings.ContainsAny(key, "({[") {
		first := strings.Repeat(" ", indentOf(line)+len("- ")) + rest
		n := parseBlock(append([]string{first}, below...), depth+1)
		n.text = rest
		return n
	}
	return parseValue(rest, below, depth+1)
}

// cutKey splits "key: value". A key may be quoted; a plain word needs no space after its colon.
func cutKey(line string) (key, rest string, ok bool) {
	line = strings.TrimSpace(line)
	if key, after, quoted := cutQuoted(line); quoted {
		rest, ok = strings.CutPrefix(strings.TrimSpace(after), ":")
		return key, strings.TrimSpace(rest), ok
	}
	key, rest, ok = strings.Cut(line, ":")
	if ok && strings.ContainsFunc(strings.TrimSpace(key), func(r rune) bool { return !unicode.IsLetter(r) && r != '-' && r != '_' }) {
		key, rest, ok = strings.Cut(strings.ReplaceAll(line, ":\t", ": ")+" ", ": ")
	}
	return strings.TrimSpace(key), strings.TrimSpace(rest), ok && !strings.HasPrefix(rest, "//")
}

func parseValue(first string, below []string, depth int) node {
	header, _, _ := strings.Cut(first, " #")
	isBlockText := header != "" && strings.ContainsAny(header[:1], "|>") && strings.Trim(header[1:], "+-123456789 ") == ""
	var parts []string
	if !isBlockText && !isBlank(first) {
		parts = append(parts, first)
	}
	for _, line := range below {
		line = strings.TrimSpace(line)
		if line != "" && (isBlockText || !isBlank(line)) {
			parts = append(parts, line)
		}
	}
	text := strings.Join(parts, " ")
	switch {
	case isBlockText || depth > maxNesting:
		return node{text: text}
	case isBlank(first) && !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{"):
		n := parseBlock(below, depth)
		n.text = parseInline(text, depth).text
		return n
	}
	return parseInline(text, depth)
}

// parseInline reads a quoted or plain text, [a, list] or {some: keys}.
func parseInline(text string, depth int) node {
	if inside, after, ok := cutQuoted(text); ok && isBlank(after) {
		return node{text: inside}
	}
	n := node{text: text}
	if depth > maxNesting {
		return n
	}
	switch word := n.word(); {
	case word == "null" || word == "~":
		return node{}
	case strings.HasPrefix(word, "[") && strings.HasSuffix(word, "]"):
		n.items = []node{}
		for _, part := range splitOutside(word[1:len(word)-1], ",") {
			n.items = append(n.items, parseInline(part, depth+1))
		}
	case strings.HasPrefix(word, "{") && strings.HasSuffix(word, "}"):
		n.fields = []field{}
		for _, part := range splitOutside(word[1:len(word)-1], ",") {
			if key, rest, ok := cutKey(part); ok {
				n.fields = append(n.fields, field{key, parseInline(rest, depth+1)})
			}
		}
	}
	return n
}

// cutQuoted reads the quoted string that text starts with.
func cutQuoted(text string) (inside, after string, ok bool) {
	if rest, curly := strings.CutPrefix(text, "“"); curly {
		return strings.Cut(rest, "”")
	}
	if text == "" || text[0] != '"' && text[0] != '\'' {
		return "", "", false
	}
	for i, quote := 1, text[0]; i < len(text); i++ {
		switch {
		case quote == '"' && text[i] == '\\', quote == '\'' && strings.HasPrefix(text[i:], "''"):
			i++
		case text[i] != quote:
		case quote == '\'':
			return strings.ReplaceAll(text[1:i], "''", "'"), text[i+1:], true
		default:
			inside, err := strconv.Unquote(text[:i+1])
			if err != nil {
				inside = text[1:i]
			}
			return inside, text[i+1:], true
		}
	}
	return "", "", false
}

// splitOutside splits text at the separators that stand outside brackets and double quotes.
func splitOutside(text, separators string) (parts []string) {
	depth, start := 0, 0
	quoted := false
	flush := func(end int) {
		if part := strings.TrimSpace(text[start:end]); part != "" {
			parts = append(parts, part)
		}
		start = end + 1
	}
	for i, r := range text {
		switch {
		case r == '"':
			quoted = !quoted
		case quoted:
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r):
			depth--
		case depth <= 0 && strings.ContainsRune(separators, r):
			flush(i)
		}
	}
	flush(len(text))
	return parts
}
