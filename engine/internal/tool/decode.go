package tool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"bulkhead/internal/textfmt"
)

// Decode reads a call's arguments into the struct T. It corrects mistakes whose meaning is clear, such as "5" for 5 or
// a list sent as a string of JSON. Its errors tell the model what to send instead.
func Decode[T any](args json.RawMessage) (T, error) {
	var value T
	if len(bytes.TrimSpace(args)) == 0 {
		return value, nil
	}
	converted := map[string]bool{}
	for {
		err := json.Unmarshal(args, &value)
		wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
		if err == nil {
			return value, checkNames(args, reflect.TypeFor[T]())
		}
		if !ok {
			return value, fmt.Errorf("the arguments are not valid: %w", err)
		}
		if wrong.Field == "" {
			return value, errors.New("the arguments must be a JSON object")
		}
		args, ok = convertArgument(args, wrong)
		if !ok || converted[wrong.Field] {
			return value, fmt.Errorf("%q must be %s, but got %s", wrong.Field, typeName(wrong.Type), wrong.Value)
		}
		converted[wrong.Field] = true
	}
}

// checkNames refuses an argument that t does not have. Models send the arguments of other agents, and ignoring one is
// not safe: a write that ignores "append" destroys the file. Empty values and remarks for the user are let through.
func checkNames(args json.RawMessage, t reflect.Type) error {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(args, &given); err != nil || t.Kind() != reflect.Struct {
		return nil
	}
	var names []string
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names = append(names, cmp.Or(name, field.Name))
	}
	harmless := append([]string{"description", "explanation", "justification", "reason", "prompt"}, names...)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		empty := slices.Contains([]string{"null", "false", `""`, "0", "[]", "{}"}, string(given[name]))
		if !empty && !slices.ContainsFunc(harmless, func(known string) bool { return strings.EqualFold(known, name) }) {
			return unknownArgument(name, names, given)
		}
	}
	return nil
}

// unknownArgument is the error for name, which is not among names. It suggests the nearest that was not given too.
func unknownArgument(name string, names []string, given map[string]json.RawMessage) error {
	message := fmt.Sprintf("there is no argument %.50q, so nothing was done: this tool takes %s", name, strings.Join(names, ", "))
	for _, near := range textfmt.Nearest(name, names) {
		if given[near] == nil {
			return fmt.Errorf("%s. Did you mean %q?", message, near)
		}
	}
	return errors.New(message)
}

// convertArgument converts the argument that has the wrong type, and reports whether it could.
func convertArgument(args json.RawMessage, wrong *json.UnmarshalTypeError) (json.RawMessage, bool) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(args, &fields); err != nil || fields[wrong.Field] == nil {
		return nil, false
	}
	text := string(fields[wrong.Field])
	err := json.Unmarshal(fields[wrong.Field], &text)
	quoted := err == nil
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	switch kind := wrong.Type.Kind(); {
	case kind == reflect.String && err == nil:
		text = strconv.Quote(text)
	case kind == reflect.String:
		return nil, false
	case err == nil && number == math.Trunc(number):
		text = strconv.FormatFloat(number, 'f', -1, 64)
	case quoted && text == "":
		text = "null"
	case kind == reflect.Bool:
		text = strings.ToLower(text)
	}
	fields[wrong.Field] = json.RawMessage(text)
	args, err = json.Marshal(fields)
	return args, err == nil
}

func typeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice, reflect.Array:
		return "an array"
	case reflect.Struct, reflect.Map:
		return "an object"
	case reflect.Float32, reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
