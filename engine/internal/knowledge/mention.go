package knowledge

import (
	"iter"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxMention is how many bytes after an @ may belong to a file's name.
const maxMention = 512

// mention is an @ in prose. It may be an import, but also a person, a package or a decorator.
type mention struct {
	// names are the ways to read it, the shortest first, since nothing marks where a name with spaces ends.
	names []string
	// whole is the name that fills the mention's line, if one does.
	whole string
	// quoted says that quotes give the one name.
	quoted bool
}

// mentions yields the mentions outside code and comments.
func mentions(text string) iter.Seq[mention] {
	return func(yield func(mention) bool) {
		if !strings.Contains(text, "@") {
			return
		}
		for line := range strings.Lines(prose(text)) {
			first := len(line) - len(trimBullets(line))
			for i := range len(line) {
				if line[i] != '@' || i > 0 && continuesWord(line[i-1]) {
					continue
				}
				m := parseMention(line[i+1:min(len(line), i+1+maxMention)], i == first)
				if len(m.names) > 0 && !yield(m) {
					return
				}
			}
		}
	}
}

// continuesWord reports whether an @ after c is part of an address, a URL or a version, or is escaped.
func continuesWord(c byte) bool { return isAlphanumeric(c) || strings.IndexByte(`/\@=`, c) >= 0 }

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

// parseMention reads the rest of a line after an @.
func parseMention(rest string, startsLine bool) (m mention) {
	if name, ok := quotedName(rest); ok {
		return mention{names: []string{strings.ReplaceAll(name, `\`, "/")}, quoted: true}
	}
	rest, _, _ = strings.Cut(rest, " @")
	firstWord := rest[:endOfWord(rest)]
	if trimPunctuation(firstWord) == "" {
		return m
	}
	ends := append(extensionEnds(rest), len(trimPunctuation(firstWord)))
	if startsLine {
		ends = append(ends, len(trimPunctuation(rest))) // a name with spaces need have no extension
	}
	slices.Sort(ends)
	unescape := strings.NewReplacer(`\ `, " ", `\`, "/")
	for _, end := range slices.Compact(ends) {
		name := unescape.Replace(rest[:end])
		m.names = append(m.names, name)
		if startsLine && trimPunctuation(rest[end:]) == "" {
			m.whole = name
		}
	}
	return m
}

func quotedName(text string) (inside string, ok bool) {
	for _, quotes := range [][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}, {"‘", "’"}, {"<", ">"}} {
		if rest, opened := strings.CutPrefix(text, quotes[0]); opened {
			inside, _, closed := strings.Cut(rest, quotes[1])
			return inside, closed && inside != ""
		}
	}
	return "", false
}

// endOfWord returns the index of the first space that no backslash escapes.
func endOfWord(text string) int {
	for i, r := range text {
		if unicode.IsSpace(r) && !strings.HasSuffix(text[:i], `\`) {
			return i
		}
	}
	return len(text)
}

func trimPunctuation(text string) string {
	return strings.TrimRightFunc(text, func(r rune) bool {
		return r != '/' && unicode.IsPunct(r) || unicode.IsSpace(r) || r == '>' || r == '|'
	})
}

// extensionEnds returns the index after each thing in text that looks like a file's extension. So a name is found
// whatever follows it: "a.md#setup", "a.md's" or "a.mdを読む".
func extensionEnds(text string) (ends []int) {
	for dot := range len(text) {
		if text[dot] != '.' {
			continue
		}
		end := dot + 1
		for end < len(text) && isAlphanumeric(text[end]) {
			end++
		}
		goesOn := end+1 < len(text) && strings.IndexByte(`._-/\`, text[end]) >= 0 && isAlphanumeric(text[end+1])
		if end > dot+1 && !goesOn {
			ends = append(ends, end)
		}
	}
	return ends
}

// intendedName is for a mention that names no existing file. It returns the name if m is still plainly an import, and ""
// if m may be something else. inFolder reports whether a name starts with a folder that exists.
func (m mention) intendedName(inFolder func(name string) bool) string {
	first := m.names[0]
	switch {
	case isDocument(first) || isData(first) || isWellKnown(first):
		return first
	case m.quoted:
		return onlyIf(first, strings.Contains(first, "/"))
	}
	if spaced := m.intendedSpacedName(inFolder); spaced != "" {
		return spaced
	}
	explicit := strings.HasPrefix(first, "./") || strings.HasPrefix(first, "../") || strings.HasPrefix(first, "~/")
	// A package may look like a path, as @highlightjs/highlight.js does.
	likeFile := strings.Contains(first, "/") && path.Ext(first) != "" && !strings.Contains(first, "@")
	alone := first == m.whole
	return onlyIf(first, explicit || inFolder(first) && likeFile || alone && (strings.HasSuffix(first, "/") || isSource(first)))
}

// intendedSpacedName tells "@docs/My Notes.md" from a sentence such as "@ann owns README.md".
func (m mention) intendedSpacedName(inFolder func(name string) bool) string {
	i := slices.IndexFunc(m.names, isDocument)
	if i < 0 {
		return ""
	}
	name := m.names[i]
	words := strings.Fields(name)
	if len(words) < 2 {
		return name
	}
	likeSentence := slices.ContainsFunc(words[1:len(words)-1], startsInLowerCase)
	if name == m.whole {
		return onlyIf(name, !likeSentence || inFolder(name))
	}
	return onlyIf(name, !likeSentence && inFolder(name))
}

func startsInLowerCase(word string) bool {
	r, _ := utf8.DecodeRuneInString(word)
	return unicode.IsLower(r)
}

func onlyIf(name string, condition bool) string {
	if condition {
		return name
	}
	return ""
}

func isDocument(name string) bool {
	return equalsAnyFold(path.Ext(name), ".md", ".markdown", ".mdc", ".mdx", ".txt", ".rst", ".adoc")
}

// isData is true of "package.json", but not of a file in a package, such as "tsconfig/node20/tsconfig.json".
func isData(name string) bool {
	return !strings.Contains(name, "/") && equalsAnyFold(path.Ext(name), ".json", ".yaml", ".yml", ".toml")
}

// isWellKnown is true of the files without an extension that many projects have.
func isWellKnown(name string) bool {
	return slices.Contains([]string{"README", "CONTRIBUTING", "CHANGELOG", "LICENSE", "Makefile", "Dockerfile", "Gemfile"}, path.Base(name))
}

// isSource is true of code and settings. It leaves out JavaScript and JSON, whose packages have names that start with @.
func isSource(name string) bool {
	return equalsAnyFold(path.Ext(name), ".sh", ".py", ".go", ".rs", ".rb", ".java", ".kt", ".swift", ".c", ".h", ".cpp", ".cs", ".php",
		".sql", ".proto", ".yaml", ".yml", ".toml", ".ini", ".xml", ".csv")
}
