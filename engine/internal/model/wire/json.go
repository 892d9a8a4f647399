package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	fastjson "github.com/segmentio/encoding/json"

	"bulkhead/engine/internal/model"
	"bulkhead/internal/wellformed"
)

// Encode returns the well-formed JSON of values, joined by commas. Any raw JSON in them must be valid.
func Encode[T any](values ...T) []byte {
	var out bytes.Buffer
	for _, v := range values {
		if err := wellformed.Encode(&out, v); err != nil {
			panic(fmt.Sprintf("wire: cannot encode a %T: %v", v, err))
		}
		out.Bytes()[out.Len()-1] = ','
	}
	return bytes.TrimSuffix(out.Bytes(), []byte(","))
}

// Decode reads an event. It skips a field of an unexpected type, since servers that copy an API differ in fields that
// seldom matter.
func Decode[T any](data []byte, event *T) error {
	// The standard decoder would take most of the time that a fast stream costs.
	if fastjson.Unmarshal(data, event) == nil {
		return nil
	}
	*event = *new(T)
	err := json.Unmarshal(data, event)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); err == nil || mistyped {
		return nil
	}
	return errGarbled
}

// Opaque reads what an adapter stored with a part. What another adapter stored reads as zero.
func Opaque[T any](p *model.Part) T {
	var v T
	if len(p.Opaque) == 0 {
		return v
	}
	if err := json.Unmarshal(p.Opaque, &v); err != nil {
		return *new(T)
	}
	return v
}

// Present reports whether raw is a value other than null.
func Present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// Piece is a string that goes to [Block.Write]. It may start or end inside a letter, which a plain string would lose.
type Piece string

// UnmarshalJSON skips a value that is no string, as Decode does.
func (p *Piece) UnmarshalJSON(raw []byte) error {
	if raw[0] == '"' {
		*p = Piece(wellformed.Unquote(raw))
	}
	return nil
}

// Whole returns the text of pieces that have been joined.
func (p Piece) Whole() Piece { return Piece(wellformed.Text(string(p))) }

// Unquote returns, for [Block.Write], the content of a decoded field that is a string, nothing for null, and else its JSON.
func Unquote(raw json.RawMessage) string {
	switch {
	case !Present(raw):
		return ""
	case raw[0] != '"':
		return string(raw)
	}
	return wellformed.Unquote(raw)
}

func isObject(raw []byte) bool {
	raw = bytes.TrimSpace(raw)
	return len(raw) > 0 && raw[0] == '{' && json.Valid(raw)
}
