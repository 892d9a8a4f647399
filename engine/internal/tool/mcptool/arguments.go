package mcptool

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"bulkhead/mcpsession"
)

// Hint describes a prompt's arguments as they are typed: <required> [optional].
func Hint(wanted []mcpsession.PromptArgument) string {
	words := make([]string, len(wanted))
	for i, arg := range wanted {
		if arg.Required {
			words[i] = "<" + arg.Name + ">"
		} else {
			words[i] = "[" + arg.Name + "]"
		}
	}
	return strings.Join(words, " ")
}

// Arguments reads what the user typed after a prompt's name: values in order or as name=value, in quotes if they hold
// spaces. The last argument takes all that is left, as it was typed.
func Arguments(wanted []mcpsession.PromptArgument, typed string) (map[string]string, error) {
	values := map[string]string{}
	missing := func() []mcpsession.PromptArgument {
		return slices.DeleteFunc(slices.Clone(wanted), func(arg mcpsession.PromptArgument) bool {
			_, given := values[arg.Name]
			return given
		})
	}
	for typed = strings.TrimSpace(typed); typed != "" && len(missing()) > 0; typed = strings.TrimSpace(typed) {
		left := missing()
		name := left[0].Name
		if key, rest, ok := strings.Cut(typed, "="); ok && slices.ContainsFunc(left, func(arg mcpsession.PromptArgument) bool { return arg.Name == key }) {
			name, typed = key, rest
		}
		value, rest := cutWord(typed)
		if len(left) == 1 && strings.TrimSpace(rest) != "" {
			value, rest = typed, ""
		}
		values[name] = value
		typed = rest
	}
	for _, arg := range missing() {
		if arg.Required {
			return nil, fmt.Errorf("%s is missing. The arguments are: %s", arg.Name, Hint(wanted))
		}
	}
	return values, nil
}

// cutWord splits off the first word of text, or its first quotation.
func cutWord(text string) (first, rest string) {
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		if quoted, rest, closed := strings.Cut(text[1:], text[:1]); closed {
			return quoted, rest
		}
	}
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}
