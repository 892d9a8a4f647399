package tool

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Two names can look the same and differ: macOS puts a narrow no-break space into the name of a screenshot, and stores
// é as e and an accent. A model can neither see nor reliably type the difference, so such a name is matched by its
// visible form, and shown with escapes.

// OneLine quotes a file's name if it has characters that cannot be seen or would break a list of names, and spells those
// out as escapes. Workspace.Resolve takes the name in that form too.
func OneLine(name string) string {
	if !needsEscaping(name) {
		return name
	}
	composed := norm.NFC.IsNormalString(name)
	var b strings.Builder
	// Quote escapes most of them, but takes accents and variation selectors for printable.
	for _, r := range strconv.Quote(name) {
		if invisible(r) || !composed && (unicode.IsMark(r) || !norm.NFC.IsNormalString(string(r))) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func needsEscaping(path string) bool {
	if !utf8.ValidString(path) {
		return true
	}
	names := strings.Split(filepath.ToSlash(path), "/")
	return slices.ContainsFunc(names, func(name string) bool { return VisibleForm(name) != name })
}

// Unescape is the reverse of OneLine. Anything else it returns as it is.
func Unescape(name string) string {
	plain, err := strconv.Unquote(name)
	if err != nil || name[0] != '"' || !needsEscaping(plain) {
		return name
	}
	return plain
}

// invisible reports whether r takes up no room.
func invisible(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r)
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// VisibleForm returns a name as a reader sees it: without invisible characters, with plain spaces, and with accents
// composed.
func VisibleForm(name string) string {
	if !utf8.ValidString(name) {
		return name
	}
	visible := strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case invisible(r):
			return -1
		}
		return r
	}, name)
	return norm.NFC.String(strings.Trim(visible, " "))
}

// MatchLookalikes replaces each missing name in an absolute path with the one entry of its folder that looks the same. It
// stops at a name that has none, or several, which it reports as ambiguous.
func MatchLookalikes(path string) (found string, ambiguous bool) {
	const separator = string(filepath.Separator)
	volume := filepath.VolumeName(path)
	// Merely looking at a Windows share sends the user's credentials to its host.
	if len(volume) > len("C:") || exists(path) {
		return path, false
	}
	// The path is not cleaned, since what ".." means depends on the links before it.
	names := strings.Split(path[len(volume):], separator)
	for i := 1; i < len(names); i++ {
		dir := volume + strings.Join(names[:i], separator) + separator
		if exists(dir + names[i]) {
			continue
		}
		alike := lookalikes(dir, names[i])
		if len(alike) != 1 {
			ambiguous = len(alike) > 1
			break
		}
		names[i] = alike[0]
	}
	return volume + strings.Join(names, separator), ambiguous
}

// lookalikes returns the entry of dir that is name with its escapes undone, or else those that look like name. dir ends
// in a separator, which keeps a named pipe from being opened.
func lookalikes(dir, name string) []string {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.Readdirnames(-1) // what was read before an error still helps
	unescaped := Unescape(`"` + strings.Trim(name, `"`) + `"`)
	if slices.Contains(entries, unescaped) {
		return []string{unescaped}
	}
	wanted := VisibleForm(name)
	return slices.DeleteFunc(entries, func(entry string) bool { return wanted == "" || VisibleForm(entry) != wanted })
}
