package jsonc

import (
	"bytes"
	"encoding/json"
	"strings"
)

// Append returns text with a member added at the end of object, which was parsed from text.
func Append(text string, object *Value, key string, value *Value) string {
	outer := indentAt(text, object.start)
	inner := outer + "  "
	closer := object.end - 1
	head := text[:closer]
	if n := len(object.Members); n > 0 {
		last := object.Members[n-1]
		if last.Line != object.Line {
			inner = indentAt(text, last.start)
		}
		if last.comma == 0 {
			head = text[:last.Value.end] + "," + text[last.Value.end:closer]
		}
	}
	var pretty bytes.Buffer
	_ = json.Indent(&pretty, []byte(value.String()), inner, "  ") // String returns valid JSON
	return strings.TrimRight(head, " \t\n") + "\n" + inner + quote(key) + ": " + pretty.String() + "\n" + outer + text[closer:]
}

// Delete returns text without the member of object at index i. It leaves no trailing comma that was not there, since
// other programs read some of our files as strict JSON.
func Delete(text string, object *Value, i int) string {
	m := object.Members[i]
	if m.comma != 0 {
		text = text[:m.comma] + text[m.comma+1:]
	}
	before, after := text[:m.start], text[m.Value.end:]
	bareBefore, bareAfter := strings.TrimRight(before, " \t"), strings.TrimLeft(after, " \t")
	if strings.HasSuffix(bareBefore, "\n") && strings.HasPrefix(bareAfter, "\n") {
		before, after = bareBefore, bareAfter[1:]
	}
	if m.comma == 0 && i > 0 {
		comma := object.Members[i-1].comma
		before = before[:comma] + before[comma+1:]
	}
	return before + after
}

// indentAt returns the indentation of the line that holds offset.
func indentAt(text string, offset int) string {
	line := text[strings.LastIndexByte(text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
