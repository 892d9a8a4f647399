package config

import "strings"

func (e *serverEntry) readEnvFile(b *binder, line int) {
	path := absolute(expandHome(e.EnvFile, b.expander.home), b.expander.workspace)
	text, err := b.expander.file(path)
	if err != nil {
		b.fault(line, "%v", err)
		return
	}
	e.Environment = overlay(parseEnvFile(text), e.Environment)
}

// parseEnvFile reads NAME=value lines, with the comments, quotes and "export" that such files have.
func parseEnvFile(text string) map[string]string {
	env := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		name = strings.TrimSpace(name)
		if ok && isVariableName(name) {
			env[name] = envValue(strings.TrimSpace(value))
		}
	}
	return env
}

func envValue(text string) string {
	if text == "" || text[0] != '"' && text[0] != '\'' {
		text, _, _ = strings.Cut(text, " #")
		return strings.TrimSpace(text)
	}
	quote := text[0]
	var value strings.Builder
	for i := 1; i < len(text) && text[i] != quote; i++ {
		c := text[i]
		if quote == '"' && c == '\\' && i+1 < len(text) && strings.Contains(`n"\`, text[i+1:i+2]) {
			i, c = i+1, text[i+1]
			if c == 'n' {
				c = '\n'
			}
		}
		value.WriteByte(c)
	}
	return value.String()
}
