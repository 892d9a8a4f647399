// Package wire is what the adapters of all model APIs share. It turns a history into turns that any API accepts,
// keeps their encoded form from step to step, sends them, reads the event stream, and tells failures in plain words.
//
// An adapter implements [Dialect], which holds only what is particular to its API.
package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	fastjson "github.com/segmentio/encoding/json"

	"bulkhead/engine/internal/model"
)

// Target is one model at one endpoint.
type Target struct {
	// Provider is the provider's name in settings, and Preset the same if it is a built-in one.
	Provider, Preset string
	BaseURL, APIKey  string
	Headers          map[string]string
	// KeyHelp says where the key came from and how to change it.
	KeyHelp string
	// Model is the provider's name for the model.
	Model string
	Info  model.Info
	// GuessedOutput says that Info.MaxOutput is not known, so a request should name no limit if it can.
	GuessedOutput bool
	// Budgeted says that the model takes its effort as a number of tokens, not as a level.
	Budgeted bool
	// Session lets a provider send related requests to the same cache.
	Session string
	// Stall is how long the provider may stay silent.
	Stall time.Duration
}

// URL returns the base URL with path added, keeping any query that the base has. A base that already ends with the
// path, or with its version, is a common slip and is not doubled.
func (t *Target) URL(path string, query url.Values) string {
	u, err := url.Parse(t.BaseURL)
	if err != nil {
		return t.BaseURL
	}
	base := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), path)
	if strings.HasPrefix(path, "/v1/") {
		base = strings.TrimSuffix(base, "/v1")
	}
	u.Path, u.RawPath = base+path, ""
	if len(query) > 0 {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+query.Encode(), "&")
	}
	return u.String()
}

// Bearer returns the header that carries the key to OpenAI's APIs and their imitators.
func (t *Target) Bearer() http.Header {
	header := http.Header{}
	switch {
	case t.APIKey == "":
	case t.Preset == "azure":
		header.Set("Api-Key", t.APIKey)
	default:
		header.Set("Authorization", "Bearer "+t.APIKey)
	}
	return header
}

// Dialect translates for one API. It belongs to one conversation.
type Dialect interface {
	// Rules says what the API demands of a history.
	Rules() Rules
	// Endpoint says where requests go, and with which headers.
	Endpoint() (url string, header http.Header)
	// Tool encodes a tool whose name and schema already fit.
	Tool(model.Tool) []byte
	// Turn encodes a turn as one or more JSON values, joined by commas.
	Turn(role model.Role, parts []model.Part) []byte
	// Body puts a request together, without copying what is already encoded.
	Body(*Request) Body
	// Reader returns the function that takes the data of each event of one reply. It must not keep the data.
	Reader(*Reply) func(data []byte) error
	// Adapt gives up an optional feature that the provider's complaint, in lower case, names. It reports whether
	// it did, and so whether the request is worth sending again.
	Adapt(complaint string) bool
}

// Rules are an API's demands on a history.
type Rules struct {
	// CallID returns an id that the API takes, and always the same one for the same id.
	CallID func(id string) string
	// MaxBytes and MaxMedia bound a request's size and its number of images and documents.
	MaxBytes, MaxMedia int
}

// Request is a request whose tools and history are encoded.
type Request struct {
	System string
	// Tools are joined by commas.
	Tools     []byte
	Turns     []*Turn
	Effort    string
	MaxOutput int
	// Limited says that MaxOutput is known to be right, or was asked for.
	Limited bool
}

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

// Encode returns the JSON of values, joined by commas. Any raw JSON in them must be valid.
func Encode[T any](values ...T) []byte {
	var out bytes.Buffer
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	for _, v := range values {
		if err := e.Encode(v); err != nil {
			panic(fmt.Sprintf("wire: cannot encode a %T: %v", v, err))
		}
		out.Bytes()[out.Len()-1] = ','
	}
	return bytes.TrimSuffix(out.Bytes(), []byte(","))
}

// Decode reads an event. It skips a field of an unexpected type, since imitators of an API differ in fields that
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
	if len(p.Opaque) > 0 && json.Unmarshal(p.Opaque, &v) != nil {
		return *new(T)
	}
	return v
}

// Present reports whether raw is a value other than null.
func Present(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// Unquote returns the content of a decoded field that is a string, nothing for null, and else its JSON.
func Unquote(raw json.RawMessage) string {
	switch {
	case !Present(raw):
		return ""
	case raw[0] != '"':
		return string(raw)
	case bytes.IndexByte(raw, '\\') < 0:
		return strings.ToValidUTF8(string(raw[1:len(raw)-1]), "\uFFFD")
	}
	var s string
	_ = Decode(raw, &s) // it has been decoded once
	return s
}

// GiveUp sets flag if it is not set and the complaint has one of the words, and reports whether it did.
func GiveUp(flag *bool, complaint string, words ...string) bool {
	if *flag || !mentions(complaint, words...) {
		return false
	}
	*flag = true
	return true
}

// Budget turns a level of effort into tokens of thought that leave room for an answer.
func Budget(effort string, maxOutput int) int {
	budget := 0
	switch effort {
	case "low":
		budget = 2048
	case "medium":
		budget = 8192
	case "high":
		budget = 24576
	}
	return min(budget, maxOutput*3/4)
}
