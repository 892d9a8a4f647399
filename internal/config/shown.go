package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// hasSecretName judges a variable, a header or a flag by its name.
func hasSecretName(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "_pat") || slices.ContainsFunc(
		[]string{"key", "token", "secret", "passw", "auth", "credential", "cookie", "dsn"},
		func(word string) bool { return strings.Contains(name, word) })
}

// isToken reports whether a value is safe to hide. Anything that could be a command, a path or a reference is shown,
// since hiding it would let a file smuggle it past the user.
func isToken(value string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.:%"
	return value != "" && strings.Trim(value, letters) == ""
}

// shownValue hides a token under a name that sounds secret.
func shownValue(name, value string) string {
	if hasSecretName(name) && isToken(strings.TrimPrefix(strings.TrimPrefix(value, "Bearer "), "Basic ")) {
		return "…"
	}
	if strings.Contains(value, "://") {
		return shownURL(value)
	}
	return value
}

func shownCommand(words []string) string {
	shown := make([]string, len(words))
	for i, word := range words {
		if name, value, ok := strings.Cut(word, "="); ok && !strings.Contains(name, "://") {
			word = name + "=" + shownValue(name, value)
		} else if i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.Contains(words[i-1], "=") {
			word = shownValue(words[i-1], word)
		} else {
			word = shownValue("", word)
		}
		shown[i] = word
		if len(words) > 1 && (word == "" || strings.ContainsAny(word, " \"")) {
			shown[i] = strconv.Quote(word)
		}
	}
	return strings.Join(shown, " ")
}

func shownPairs(what string, values map[string]string) string {
	var shown []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		shown = append(shown, name+"="+shownValue(name, values[name]))
	}
	if shown == nil {
		return ""
	}
	return ", with the " + what + " " + strings.Join(shown, " ")
}

// shownURL hides a password and secret parameters. It works on the text, which may not parse before it is expanded.
func shownURL(text string) string {
	address, query, hasQuery := strings.Cut(text, "?")
	if scheme, rest, ok := strings.Cut(address, "://"); ok {
		authority := rest[:strings.IndexAny(rest+"/", `/\#`)]
		if at := strings.LastIndexByte(authority, '@'); at >= 0 && isToken(authority[:at]) {
			address = scheme + "://…" + rest[at:]
		}
	}
	if !hasQuery {
		return address
	}
	parameters := strings.Split(query, "&")
	for i, p := range parameters {
		if name, value, ok := strings.Cut(p, "="); ok && hasSecretName(name) && isToken(value) {
			parameters[i] = name + "=…"
		}
	}
	return address + "?" + strings.Join(parameters, "&")
}

func quoteKey(key string) string { return `"` + shownKey(key) + `"` }

// shownKey cuts a key where a value may have been pasted into it, as in "TOKEN=…" or "Authorization: …".
func shownKey(key string) string {
	const longest = 48
	if i := strings.IndexAny(key, "= "); i > 0 {
		key = key[:i] + "…"
	}
	if runes := []rune(key); len(runes) > longest {
		key = string(runes[:longest/4]) + "…"
	}
	return printable(key)
}

// printable escapes what could move a terminal's cursor or forge a line.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
