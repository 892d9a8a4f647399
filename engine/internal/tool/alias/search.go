package alias

import (
	"encoding/json"
	"strings"
)

func translateGlob(o object) {
	o.rename("pattern", "glob", "glob_pattern", "file_pattern")
	renameFolder(o, "path")
	o.rename("limit", "head_limit", "max_results")
	o.dropIf("case_sensitive", "true")
	o.dropIf("respect_git_ignore", "true")
	o.dropIf("recursive", "true")
}

func translateGrep(o object, called string) {
	o.rename("pattern", "regex", "query")
	renamePath(o)
	renameFolder(o, "path")
	o.convert("glob", oneGlob, "include", "include_pattern", "file_pattern", "glob_pattern")
	o.convert("glob", excludingGlob, "exclude")
	o.convert("glob", globOfType, "type")
	o.rename("ignore_case", "-i", "case_insensitive")
	o.convert("ignore_case", negate, "case_sensitive")
	o.rename("literal", "-F", "fixed_strings")
	o.convert("literal", negate, "is_regexp")
	o.rename("files_only", "-l", "names_only", "files_with_matches")
	o.rename("count", "-c")
	o.rename("limit", "head_limit", "max_results", "total_max_matches")
	o.rename("context", "-C", "context_lines")
	widenContext(o)
	translateOutputMode(o)
	if foldTool(called) == "grepfiles" {
		o.set("files_only", encode(true))
	}
	// Lines are always numbered, and folders always searched to the bottom.
	o.drop("-n", "line_numbers")
	o.dropIf("-r", "true")
	o.dropIf("recursive", "true")
	o.dropIf("multiline", "false")
}

// widenContext shows on both sides of a match the lines that were asked for on one.
func widenContext(o object) {
	for _, key := range o.keys("-A", "-B", "after", "before", "after_context", "before_context") {
		lines, ok := integer(o[key])
		if !ok {
			continue
		}
		context, _ := integer(o["context"])
		o["context"] = encode(max(context, lines))
		delete(o, key)
	}
}

func translateOutputMode(o object) {
	for _, key := range o.keys("output_mode") {
		translated := false
		switch text(o[key]) {
		case "content":
			translated = text(o["files_only"]) != "true"
		case "files_with_matches":
			translated = o.set("files_only", encode(true))
		case "count":
			translated = o.set("count", encode(true))
		}
		if translated {
			delete(o, key)
		}
	}
}

// oneGlob joins a list of globs into one.
func oneGlob(value json.RawMessage) json.RawMessage {
	globs, isList := decodeList[string](value)
	switch {
	case !isList:
		return value
	case len(globs) == 0 || len(globs) > 1 && strings.Contains(text(value), "!"):
		return nil
	case len(globs) == 1:
		return encode(globs[0])
	}
	return encode("{" + strings.Join(globs, ",") + "}")
}

// excludingGlob negates a glob. A plain name is left alone, since it may be a folder's, which a glob would not match.
func excludingGlob(value json.RawMessage) json.RawMessage {
	glob := text(oneGlob(value))
	if !strings.Contains(glob, "*") || strings.Contains(glob, "!") {
		return nil
	}
	return encode("!" + glob)
}

// globOfType returns the glob for one of ripgrep's common file types.
func globOfType(value json.RawMessage) json.RawMessage {
	switch name := text(value); name {
	case "go", "java", "json", "toml", "css", "html", "php", "swift", "sql", "lua", "xml", "txt", "cs", "dart", "zig":
		return encode("*." + name)
	case "js", "javascript":
		return encode("*.{js,jsx,mjs,cjs,vue}")
	case "ts", "typescript":
		return encode("*.{ts,tsx,mts,cts}")
	case "py", "python":
		return encode("*.{py,pyi}")
	case "rs", "rust":
		return encode("*.rs")
	case "rb", "ruby":
		return encode("*.rb")
	case "c":
		return encode("*.{c,h}")
	case "cpp":
		return encode("*.{cpp,cc,cxx,h,hh,hpp,hxx}")
	case "md", "markdown":
		return encode("*.{md,markdown,mdx}")
	case "yaml":
		return encode("*.{yaml,yml}")
	}
	return nil
}

func negate(value json.RawMessage) json.RawMessage {
	switch strings.ToLower(text(value)) {
	case "true":
		return encode(false)
	case "false":
		return encode(true)
	}
	return nil
}
