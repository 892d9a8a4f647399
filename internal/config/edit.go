package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"bulkhead/internal/config/jsonc"
	"bulkhead/internal/textfile"
	"bulkhead/mcpsession"
)

// AddServer puts a server into a settings file, in place of any of that name, and makes the file if need be. Comments
// and layout stay.
func AddServer(file, name string, raw json.RawMessage) error {
	_, server, err := parseServer(name, raw)
	if err != nil {
		return err
	}
	return editFile(file, func(text string, root *jsonc.Value) (string, error) {
		text, root = withoutServer(text, root, name)
		path := []string{"mcp", "servers"}
		if filepath.Base(file) == ".mcp.json" {
			path = []string{"mcpServers"}
		}
		if lists := serverLists(root); len(lists) > 0 {
			return jsonc.Append(text, lists[0], name, server), nil
		}
		return appendAt(text, root, append(path, name), server)
	})
}

// RemoveServer takes a server out of a settings file. Comments outside the server stay.
func RemoveServer(file, name string) error {
	return editFile(file, func(text string, root *jsonc.Value) (string, error) {
		edited, _ := withoutServer(text, root, name)
		if edited == text {
			return "", fmt.Errorf("%w: %s has none named %q", mcpsession.ErrNoServer, file, name)
		}
		return edited, nil
	})
}

// NameProvider lists a built-in provider in a settings file that lacks it, which is all that a local server needs.
func NameProvider(file, id string) error {
	return editFile(file, func(text string, root *jsonc.Value) (string, error) {
		return appendAt(text, root, []string{"providers", id}, &jsonc.Value{Kind: jsonc.Object})
	})
}

// SetMode adds the mode of new sessions to a settings file that has none.
func SetMode(file, mode string) error {
	return editFile(file, func(text string, root *jsonc.Value) (string, error) {
		if slices.ContainsFunc(root.Members, func(m jsonc.Member) bool { return isOneOf(m.Key, "mode") }) {
			return "", fmt.Errorf(`%s has a "mode" already`, file)
		}
		return jsonc.Append(text, root, "mode", &jsonc.Value{Kind: jsonc.String, Text: mode}), nil
	})
}

// editFile writes UTF-8, and keeps CRLF line ends.
func editFile(file string, edit func(text string, root *jsonc.Value) (string, error)) error {
	text, err := textfile.Read(file, maxFileSize)
	root, problem := source{path: file}.parse(text, err)
	if problem != nil {
		return errors.New(problem.String())
	}
	if root == nil {
		text = strings.TrimLeft(text+"\n", "\n") + "{}\n"
		root, _ = jsonc.Parse(text)
	}
	text, err = edit(text, root)
	if err != nil {
		return err
	}
	if _, err := jsonc.Parse(text); err != nil || len(text) > maxFileSize {
		return fmt.Errorf("%s would grow too large to be read", file)
	}
	if old, _ := os.ReadFile(file); strings.Contains(string(old), "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return textfile.Replace(file, []byte(text))
}

// serverLists returns the objects that hold nothing but servers.
func serverLists(root *jsonc.Value) []*jsonc.Value {
	var lists []*jsonc.Value
	for _, mcp := range objectsAt(root, "mcp") {
		lists = append(lists, objectsAt(mcp, "servers", "mcpServers")...)
	}
	return append(lists, objectsAt(root, "mcpServers", "servers", "context_servers")...)
}

func objectsAt(parent *jsonc.Value, keys ...string) (objects []*jsonc.Value) {
	for _, m := range parent.Members {
		if m.Value.Kind == jsonc.Object && isOneOf(m.Key, keys...) {
			objects = append(objects, m.Value)
		}
	}
	return objects
}

// withoutServer deletes every mention of a server, and returns the new text with its tree.
func withoutServer(text string, root *jsonc.Value, name string) (string, *jsonc.Value) {
	lists := serverLists(root)
	for _, object := range slices.Concat(lists, objectsAt(root, "mcp"), []*jsonc.Value{root}) {
		for i, m := range object.Members {
			if m.Key == name && (slices.Contains(lists, object) || looksLikeServer(m.Value)) {
				text = jsonc.Delete(text, object, i)
				root, _ = jsonc.Parse(text) // Delete keeps it valid
				return withoutServer(text, root, name)
			}
		}
	}
	return text, root
}

// appendAt adds value at a path of keys, with the objects that are missing on the way.
func appendAt(text string, object *jsonc.Value, path []string, value *jsonc.Value) (string, error) {
	if len(path) > 1 {
		if next := objectsAt(object, path[0]); len(next) > 0 {
			return appendAt(text, next[0], path[1:], value)
		}
		if slices.ContainsFunc(object.Members, func(m jsonc.Member) bool { return isOneOf(m.Key, path[0]) }) {
			return "", fmt.Errorf("%q in the file is not an object: mend it first", path[0])
		}
	}
	for _, key := range slices.Backward(path[1:]) {
		value = &jsonc.Value{Kind: jsonc.Object, Members: []jsonc.Member{{Key: key, Value: value}}}
	}
	return jsonc.Append(text, object, path[0], value), nil
}
