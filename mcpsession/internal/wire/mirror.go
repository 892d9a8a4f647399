package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const (
	mirrorKeyword = "x-mcp-header"
	// maxSchemaDepth bounds the search for mirrorKeyword.
	maxSchemaDepth = 32
)

// Mirror is a tool's argument that revision 2026-07-28 repeats in a header, for
// gateways to route by.
type Mirror struct {
	header string
	path   []string
}

// Mirrors returns the mirrors that an input schema asks for. It fails if one of them is not allowed.
func Mirrors(schema json.RawMessage) ([]Mirror, error) {
	if !bytes.Contains(schema, []byte(mirrorKeyword)) {
		return nil, nil
	}
	var found []Mirror
	err := findMirrors(&found, schema, nil, true, 0)
	return found, err
}

// findMirrors walks a schema. direct says that only "properties" led here.
func findMirrors(found *[]Mirror, schema json.RawMessage, path []string, direct bool, depth int) error {
	if !bytes.Contains(schema, []byte(mirrorKeyword)) {
		return nil
	}
	if depth > maxSchemaDepth {
		return errors.New(mirrorKeyword + " is nested too deeply")
	}
	keywords := members(schema)
	for keyword, value := range keywords {
		var err error
		switch keyword {
		case mirrorKeyword:
			err = addMirror(found, value, keywords["type"], path, direct)
		case "properties":
			for name, property := range members(value) {
				err = errors.Join(err, findMirrors(found, property, append(slices.Clip(path), name), direct, depth+1))
			}
		case "default", "const", "enum", "examples": // data, and not schemas
		default:
			err = findMirrors(found, value, path, false, depth+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// members returns an object's members, or an array's elements by index.
func members(value json.RawMessage) map[string]json.RawMessage {
	all := map[string]json.RawMessage{}
	var list []json.RawMessage
	if err := json.Unmarshal(value, &list); err != nil {
		_ = json.Unmarshal(value, &all) // a scalar has none
	}
	for i, element := range list {
		all[strconv.Itoa(i)] = element
	}
	return all
}

func addMirror(found *[]Mirror, value, kind json.RawMessage, path []string, direct bool) error {
	var name string
	if err := json.Unmarshal(value, &name); err != nil || !IsToken(name) {
		return errors.New(mirrorKeyword + " is not a header's name")
	}
	header := http.CanonicalHeaderKey("Mcp-Param-" + name)
	switch {
	case !direct || len(path) == 0 || !slices.Contains([]string{`"string"`, `"integer"`, `"boolean"`}, string(kind)):
		return fmt.Errorf("%s %q is not on a plain string, integer or boolean property", mirrorKeyword, name)
	case slices.ContainsFunc(*found, func(m Mirror) bool { return m.header == header }):
		return fmt.Errorf("%s %q is used twice", mirrorKeyword, name)
	}
	*found = append(*found, Mirror{header, path})
	return nil
}

// IsToken reports whether name may be a header's.
func IsToken(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

// MirrorHeaders returns the headers that repeat a call's arguments.
func MirrorHeaders(mirrors []Mirror, args json.RawMessage) http.Header {
	header := http.Header{}
	for _, m := range mirrors {
		value := args
		for _, key := range m.path {
			value = members(value)[key]
		}
		if len(value) == 0 || string(value) == "null" {
			continue
		}
		text := string(value)
		_ = json.Unmarshal(value, &text) // a number or boolean stays as written
		header.Set(m.header, headerValue(text))
	}
	return header
}

func headerValue(text string) string {
	const opening, closing = "=?base64?", "?="
	if text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) ||
		strings.HasPrefix(text, opening) && strings.HasSuffix(text, closing) {
		return opening + base64.StdEncoding.EncodeToString([]byte(text)) + closing
	}
	return text
}
