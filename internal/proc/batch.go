package proc

import (
	"fmt"
	"path/filepath"
	"strings"
)

// isBatch reports whether Windows runs the file through cmd.exe, as it does npx.cmd and its kind.
func isBatch(path string) bool {
	ext := strings.ToLower(filepath.Ext(path))
	return ext == ".cmd" || ext == ".bat"
}

// batchLine returns the command line with which cmd.exe runs a batch file on args. The line is read twice, by cmd.exe
// and then by the program to which the file passes %*, and each argument must be plain text to both.
func batchLine(path string, args []string) (string, error) {
	var line strings.Builder
	// /d skips AutoRun, /v:off disarms "!", /e:on enables the substring below, and /s strips just the outer quotes.
	line.WriteString(`cmd.exe /d /e:on /v:off /s /c "`)
	for i, arg := range append([]string{path}, args...) {
		if strings.ContainsAny(arg, "\r\n") {
			return "", fmt.Errorf("argument %d has a line break, which a .cmd or .bat file cannot be given", i)
		}
		if i > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(batchQuote(arg))
	}
	return line.String() + `"`, nil
}

func batchQuote(arg string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.:/@+"
	if arg != "" && strings.Trim(arg, plain) == "" {
		return arg // a batch file that compares %1 with a word expects no quotes
	}
	quoted := []byte{'"'}
	slashes := 0
	for _, c := range []byte(arg) {
		switch c {
		case '"':
			// A quote is doubled, so that cmd.exe is still inside quotes after it. Backslashes are special only before a
			// quote.
			quoted = append(quoted, strings.Repeat(`\`, slashes)+`""`...)
		case '%':
			// Quotes do not stop %NAME%. An empty substring of %cd% after each sign keeps it from opening a name.
			quoted = append(quoted, `%%cd:~,%`...)
		default:
			quoted = append(quoted, c)
		}
		slashes++
		if c != '\\' {
			slashes = 0
		}
	}
	return string(quoted) + strings.Repeat(`\`, slashes) + `"`
}
