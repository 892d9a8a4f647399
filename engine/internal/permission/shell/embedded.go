package shell

import (
	"slices"
	"strings"

	"bulkhead/engine/internal/permission/fspath"
	"bulkhead/internal/rule"
)

// embedded is what a program does because of text in a language of its own: a sed script, an awk program, a git setting.
type embedded struct {
	// scripts are run by a shell, and outputs are files that are written.
	scripts, outputs []word
	// unknown says that it runs something that the text does not spell out.
	unknown bool
}

func embeddedIn(inv invocation) embedded {
	var e embedded
	programs := inv.valuesOf("-e")
	if inv.skipped() > 0 {
		programs = inv.words[:len(inv.words)-len(inv.targets())]
	}
	family, _, _ := strings.Cut(inv.name, " ")
	switch family {
	case "sed":
		e.sed(join(programs, func(w word) string { return w.text + "\n" }))
	case "awk":
		e.awk(join(programs, textOf))
	case "git":
		e.git(inv)
	case "tar":
		for _, action := range inv.valuesOf("--checkpoint-action") {
			if strings.HasPrefix(action.text, "exec=") {
				e.scripts = append(e.scripts, action.from(len("exec=")))
			}
		}
	case "ssh", "scp", "sftp":
		for _, setting := range inv.valuesOf("-o") {
			i := strings.IndexAny(setting.text, "= ")
			if i > 0 && strings.HasSuffix(fspath.Fold(setting.text[:i]), "command") {
				e.scripts = append(e.scripts, setting.from(i+1))
			}
		}
	}
	return e
}

// sed finds the commands e and w, and the flags of those names on s.
func (e *embedded) sed(script string) {
	for script != "" {
		command := script[0]
		script = script[1:]
		line, after, _ := strings.Cut(script, "\n")
		switch command {
		case '/':
			script = afterDelimiter(script, '/', regexpText)
		case '\\', 's', 'y':
			if script == "" {
				return
			}
			delimiter := script[0]
			script = afterDelimiter(script[1:], delimiter, regexpText)
			if command != '\\' {
				// The flag w is left to be read as the command of that name.
				script = afterDelimiter(script, delimiter, plainText)
				flags := script[:len(script)-len(strings.TrimLeft(script, "gpiImMe"+digits))]
				e.unknown = e.unknown || strings.Contains(flags, "e")
				script = script[len(flags):]
			}
		case 'e':
			if text := strings.TrimSpace(line); text == "" || text[0] == ';' || text[0] == '}' {
				e.unknown = true
			} else {
				e.scripts = append(e.scripts, literal(text))
			}
			script = after
		case 'w', 'W':
			e.outputs = append(e.outputs, literal(strings.TrimSpace(line)))
			script = after
		case 'a', 'i', 'c':
			for script = after; strings.HasSuffix(line, `\`); {
				line, script, _ = strings.Cut(script, "\n")
			}
		case 'r', 'R', '#':
			script = after
		case ':', 'b', 't', 'T':
			label, _, _ := strings.Cut(line, ";")
			script = script[len(label):]
		}
	}
}

// textKind is what stands between two delimiters in sed or awk.
type textKind int

const (
	plainText textKind = iota
	regexpText
)

// afterDelimiter returns what follows the first delimiter that no backslash protects. In a regular expression, brackets
// protect it too.
func afterDelimiter(text string, delimiter byte, kind textKind) string {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case delimiter:
			return text[i+1:]
		case '\\':
			i++
		case '[':
			if kind == regexpText {
				i += strings.IndexByte(text[i+1:], ']') + 1
			}
		}
	}
	return ""
}

// awk finds system(), pipes to and from commands, and the files that print writes to.
func (e *embedded) awk(program string) {
	tokens := awkTokens(program)
	at := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ";"
		}
		return tokens[i]
	}
	// run records the token at i as a command. beside is the next token outwards, which tells whether the string stands
	// alone or is joined to more text.
	run := func(i int, beside string) {
		text, isString := awkString(at(i))
		if isString && among(beside, "; ( ) { }") {
			e.scripts = append(e.scripts, literal(text))
		} else {
			e.unknown = true
		}
	}
	printing := false
	for i, token := range tokens {
		switch {
		case token == "system":
			run(i+2, at(i+3))
		case token == "|" && at(i+1) == "getline":
			run(i-1, at(i-2))
		case token == "|":
			run(i+1, at(i+2))
		case token == ">" && printing:
			if name, isString := awkString(at(i + 1)); isString {
				e.outputs = append(e.outputs, literal(name))
			}
		}
		printing = among(token, "print printf") || printing && !among(token, "; }")
	}
}

// awkTokens splits a program into names, strings, regular expressions and operators. A line's end is a ";".
func awkTokens(program string) []string {
	const nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" + digits
	var tokens []string
	last := ";"
	for {
		program = strings.TrimLeft(program, " \t")
		if program == "" {
			return tokens
		}
		afterValue := strings.ContainsAny(last[len(last)-1:], nameBytes+`)]"`) && last != "print" || among(last, "++ --")
		rest := program[1:]
		switch first := program[0]; {
		case first == '"':
			rest = afterDelimiter(rest, first, plainText)
		case first == '/' && !afterValue:
			rest = afterDelimiter(rest, first, regexpText)
		case first == '#':
			_, rest, _ = strings.Cut(rest, "\n")
		case strings.IndexByte(nameBytes, first) >= 0:
			rest = strings.TrimLeft(rest, nameBytes)
		case rest != "" && among(program[:2], "|| |& >> ++ --"):
			rest = rest[1:]
		}
		last, program = program[:len(program)-len(rest)], rest
		switch {
		case last == "\n" || last[0] == '#':
			last = ";"
		case last == "|&" || last == ">>":
			last = last[:1]
		}
		tokens = append(tokens, last)
	}
}

func awkString(token string) (string, bool) {
	text, ok := strings.CutPrefix(token, `"`)
	return unescape(strings.ReplaceAll(strings.TrimSuffix(text, `"`), `\"`, `"`)), ok
}

// gitScriptSettings are the settings whose value git runs, and gitFolderSettings those that lead it to programs or to
// more settings.
const (
	gitScriptSettings = "core.pager pager.* core.editor sequence.editor core.sshcommand core.askpass core.fsmonitor core.gitproxy " +
		"core.alternaterefscommand credential.*helper diff.external diff.*.command diff.*.textconv *tool.*.cmd *tool.*.path merge.*.driver " +
		"filter.*.clean filter.*.smudge filter.*.process gpg.*program interactive.difffilter remote.*.uploadpack remote.*.receivepack " +
		"uploadpack.packobjectshook trailer.*.cmd trailer.*.command"
	gitFolderSettings = "core.hookspath include.path includeif.*.path init.templatedir protocol.ext.allow protocol.allow"
)

func (e *embedded) git(inv invocation) {
	for _, setting := range inv.valuesOf("-c") {
		if key, _, ok := strings.Cut(setting.text, "="); ok {
			e.gitSetting(inv, key, setting.from(len(key)+1))
		}
	}
	for _, setting := range inv.valuesOf("--config-env") {
		key, _, _ := strings.Cut(setting.text, "=")
		e.gitSetting(inv, key, word{text: "$value", dynamic: true})
	}
	if n := len(inv.words); inv.name == "git config" && n >= 2 {
		e.gitSetting(inv, inv.words[n-2].text, inv.words[n-1])
	}
	if inv.name == "git grep" {
		e.scripts = append(e.scripts, inv.valuesOf("-O")...)
	}
	e.unknown = e.unknown || len(inv.valuesOf("--exec-path")) > 0
}

func (e *embedded) gitSetting(inv invocation, key string, value word) {
	key = fspath.Fold(key)
	isOneOf := func(list string) bool {
		return slices.ContainsFunc(strings.Fields(list), func(pattern string) bool { return rule.Match(pattern, key) })
	}
	alias, isAlias := strings.CutPrefix(key, "alias.")
	switch {
	case runsNothing(value):
	case isAlias:
		if strings.HasPrefix(value.text, "!") {
			value = value.from(1)
		} else {
			value.text = "git " + value.text
		}
		if fspath.Fold(inv.name) == "git "+alias {
			for _, o := range inv.options {
				if !among(o.names[0], "-c -C --config-env") {
					value.text += " " + Quote(o.names[0])
				}
			}
			value.text += " " + join(inv.words, word.String)
		}
		e.scripts = append(e.scripts, value)
	case isOneOf(gitScriptSettings):
		e.scripts = append(e.scripts, value.from(len(value.text)-len(strings.TrimPrefix(value.text, "!"))))
	case isOneOf(gitFolderSettings):
		e.unknown = e.unknown || inv.name != "git config"
	}
}

// runsNothing reports whether the value of a setting that names a program is a usual way to turn it off.
func runsNothing(value word) bool {
	return value.text == "" || among(value.text, "cat true false : never /dev/null")
}

// scriptVariables are the variables whose value many programs run.
const scriptVariables = "PAGER EDITOR VISUAL MANPAGER GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_SSH GIT_SSH_COMMAND " +
	"GIT_EXTERNAL_DIFF GIT_ASKPASS SSH_ASKPASS RSYNC_RSH"

// assignedScripts returns the commands that assignments such as GIT_PAGER=less name.
func assignedScripts(assigns []word) []word {
	var scripts []word
	for _, a := range assigns {
		name, _, _ := strings.Cut(a.text, "=")
		value := a.from(len(name) + 1)
		if among(name, scriptVariables) && a.certain() && !runsNothing(value) {
			scripts = append(scripts, value)
		}
	}
	return scripts
}
