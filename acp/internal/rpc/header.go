package rpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/sourcegraph/jsonrpc2"
)

// header is the members of a line that say what kind of message it is, and its parameters.
type header struct {
	Version json.RawMessage `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Method  json.RawMessage `json:"method"`
	Params  json.RawMessage `json:"params"`
	Result  present         `json:"result"`
	Error   present         `json:"error"`
}

// present records that a member is there, without copying its value.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

// readHeader fails only for a line that is not JSON. A value that is not an object has an empty header.
func readHeader(line []byte) (header, error) {
	var h header
	err := json.Unmarshal(line, &h)
	if _, notObject := errors.AsType[*json.UnmarshalTypeError](err); notObject {
		return header{}, nil
	}
	return h, err
}

// readTruncatedHeader returns the members that it finds in the start of a line.
func readTruncatedHeader(start []byte) (h header) {
	d := json.NewDecoder(bytes.NewReader(start))
	if first, _ := d.Token(); first != json.Delim('{') {
		return h
	}
	for d.More() {
		name, _ := d.Token() // If this fails, so does Decode.
		var value json.RawMessage
		err := d.Decode(&value)
		cut := err != nil || d.InputOffset() == int64(len(start)) // A number that is cut short still decodes.
		if cut {
			value = json.RawMessage{}
		}
		switch name {
		case "id":
			h.ID = value
		case "method":
			h.Method = value
		case "result":
			h.Result = true
		case "error":
			h.Error = true
		}
		if cut {
			break
		}
	}
	return h
}

func (h header) isResponse() bool { return h.Method == nil && bool(h.Result || h.Error) }

// callID returns the id, if it could be that of a call of ours.
func (h header) callID() (uint64, bool) {
	id, err := strconv.ParseUint(string(h.ID), 10, 64)
	return id, err == nil
}

// problem says why the line is not a request or a notification, and is empty if it is one.
func (h header) problem() string {
	switch {
	case stringOf(h.Method) == "":
		return `A message must be one object with a "method" that is a string. Batches are not supported.`
	case stringOf(h.Version) != "2.0":
		return `A message must have "jsonrpc": "2.0".`
	case h.ID != nil && !validID(h.ID):
		return `A request's "id" must be a string or an integer.`
	}
	return ""
}

// request returns a line that has no problem as the library would, but with its parameters untouched.
func (h header) request() *jsonrpc2.Request {
	r := &jsonrpc2.Request{Method: stringOf(h.Method), Notif: h.ID == nil}
	if number, err := strconv.ParseInt(string(h.ID), 10, 64); err == nil {
		r.ID = jsonrpc2.ID{Num: uint64(number)}
	} else if h.ID != nil {
		r.ID = jsonrpc2.ID{Str: stringOf(h.ID), IsString: true}
	}
	if h.Params != nil {
		r.Params = &h.Params
	}
	return r
}

func validID(id json.RawMessage) bool {
	_, err := strconv.ParseInt(string(id), 10, 64)
	return err == nil || bytes.HasPrefix(id, []byte(`"`))
}

// stringOf returns the text of a JSON string, and "" for any other value.
func stringOf(value json.RawMessage) (text string) {
	_ = json.Unmarshal(value, &text)
	return text
}
