package alias

import (
	"encoding/json"
	"strings"
)

func renamePath(o object) {
	o.rename("path", "file_path", "file", "file_name", "absolute_path", "target_file")
}

func renameFolder(o object, name string) {
	o.rename(name, "dir", "dir_path", "directory", "directory_path", "folder", "target_directory")
}

func translateRead(o object, called string) {
	renamePath(o)
	renameFolder(o, "path")
	o.dropIf("command", "view")
	if listsFolder(called) {
		o.rename("path", "relative_workspace_path")
		// A listing is only one folder deep, so showing the names that these would hide costs little.
		o.drop("ignore", "ignore_globs")
		o.dropIf("depth", "1")
		o.dropIf("recursive", "false")
		if text(o["path"]) == "" {
			o["path"] = encode(".")
		}
	}
	// Cursor's tool demands a range, and ignores it when it is to read everything.
	if strings.EqualFold(text(o["should_read_entire_file"]), "true") {
		o.drop("should_read_entire_file", "start_line_one_indexed", "end_line_one_indexed_inclusive")
	}
	o.dropIf("should_read_entire_file", "false")
	splitRange(o)
	o.rename("offset", "start_line", "line_start", "start_line_one_indexed")
	o.rename("limit", "max_lines", "num_lines", "line_count")
	o.dropIf("end_line", "-1")
	o.convert("limit", func(end json.RawMessage) json.RawMessage { return lineCount(o["offset"], end) },
		"end_line", "line_end", "end_line_one_indexed_inclusive")
}

// splitRange turns a view_range of [first, last] into two fields.
func splitRange(o object) {
	lines, _ := decodeList[int](o["view_range"])
	if len(lines) != 2 {
		return
	}
	if ok := o.set("start_line", encode(lines[0])); !ok {
		return
	}
	if ok := o.set("end_line", encode(lines[1])); ok {
		delete(o, "view_range")
	}
}

// lineCount returns the number of lines from start, which may be absent, to end.
func lineCount(start, end json.RawMessage) json.RawMessage {
	first, _ := integer(start)
	first = max(first, 1)
	last, ok := integer(end)
	if !ok || last < first {
		return nil
	}
	return encode(last - first + 1)
}

func translateWrite(o object) {
	renamePath(o)
	o.rename("content", "contents", "file_text", "file_content", "text")
	o.dropIf("command", "create")
	o.dropIf("overwrite", "true")
	o.drop("line_count")
}

func translateEdit(o object) {
	o.hoist("edits")
	renamePath(o)
	o.rename("old_string", "old_str", "old_text", "old")
	o.rename("new_string", "new_str", "new_text", "new")
	o.rename("replace_all", "allow_multiple")
	o.dropIf("command", "str_replace")
	if !strings.EqualFold(text(o["replace_all"]), "true") {
		o.dropIf("expected_replacements", "1")
	}
	// Gemini CLI has the model describe its edit in words too.
	o.drop("instruction")
}
