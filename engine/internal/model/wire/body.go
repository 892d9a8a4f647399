package wire

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"slices"

	"bulkhead/engine/internal/model"
)

// Body is a request body in pieces, which nobody changes.
type Body [][]byte

// Open starts a body with the fields of the struct head, and leaves the object open.
func Open[T any](head T) Body {
	object := Encode(head)
	return Body{object[:len(object)-1]}
}

// Text adds literal JSON.
func (b Body) Text(s string) Body { return append(b, []byte(s)) }

// List adds a comma and then encoded values between two literals, unless there are none.
func (b Body) List(before string, values []byte, after string) Body {
	if len(values) == 0 {
		return b
	}
	return append(b, []byte(","+before), values, []byte(after))
}

// Turns adds turns, joined by commas. With cache, it marks the ends of the last two user turns as Anthropic's cache
// points: the later to be written, and the earlier to be read however many blocks lie between them. The encoded form
// of a user turn must then end with the last block of a list that is the last field of an object.
func (b Body) Turns(turns []*Turn, cache bool) Body {
	comma := []byte(",")
	b = append(make(Body, 0, len(b)+2*len(turns)+8), b...)
	for i, t := range turns {
		if i > 0 {
			b = append(b, comma)
		}
		if open, ok := bytes.CutSuffix(t.encoded, []byte("}]}")); ok && cache && t.Role == model.User && i >= len(turns)-3 {
			b = append(b, open).Text("," + CachePoint + "}]}")
		} else {
			b = append(b, t.encoded)
		}
	}
	return b
}

// CachePoint is the field that asks Anthropic to cache a request up to the block that has it.
const CachePoint = `"cache_control":{"type":"ephemeral"}`

// attach makes b the body of req, in a way that can be sent again on a fresh connection.
func (b Body) attach(req *http.Request) {
	for _, piece := range b {
		req.ContentLength += int64(len(piece))
	}
	req.GetBody = func() (io.ReadCloser, error) {
		pieces := net.Buffers(slices.Clone(b))
		return io.NopCloser(&pieces), nil
	}
	req.Body, _ = req.GetBody()
	req.Header.Set("Content-Type", "application/json")
}
