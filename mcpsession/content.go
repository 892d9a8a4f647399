package mcpsession

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"bulkhead/mcpsession/internal/bounded"
)

// ToolResult is a server's answer to a tool call.
type ToolResult struct {
	Raw        json.RawMessage // the whole result, with U+FFFD for what is not Unicode
	Content    []Content
	Structured json.RawMessage
	IsError    bool
}

// ResourceResult is a server's answer to reading a resource.
type ResourceResult struct {
	Raw      json.RawMessage // the whole result, with U+FFFD for what is not Unicode
	Contents []Content       // of type "resource", or "text" for a remark on what could not be used
}

// PromptMessage is one message of a filled-in prompt.
type PromptMessage struct {
	Role    string // "user" or "assistant"
	Content Content
}

// Content is one block of a result.
type Content struct {
	Type string // "text", "image", "audio", "resource" or "resource_link"
	Text string // of a text or a textual resource; the description of a link
	MIME string
	URI  string
	Name string
	Data []byte // of an image, audio or a binary resource, decoded
}

var errNoObject = errors.New("its answer is not a JSON object")

// block is a content block or a resource's contents, as a server sends it.
type block struct {
	Type, Text, Data, Blob string
	MimeType               string
	URI, Name, Description string
	Resource               *block
}

// content turns what cannot be used into a text that says so, since one odd
// block should not cost the rest of a result.
func (b block) content() Content {
	c := Content{Type: b.Type, MIME: b.MimeType, URI: b.URI, Name: b.Name, Text: b.Text}
	encoded := b.Data
	switch b.Type {
	case "text":
		return c
	case "resource_link":
		c.Text = b.Description
		return c
	case "image", "audio":
	case "resource":
		if r := b.Resource; r != nil {
			b = *r
		}
		c.MIME, c.URI, c.Text, encoded = b.MimeType, b.URI, b.Text, b.Blob
		if encoded == "" {
			return c
		}
	default:
		return Content{Type: "text", Text: fmt.Sprintf("[The server sent content of the unknown type %.40q.]", b.Type)}
	}
	c.Data = decodeBase64(encoded)
	if len(c.Data) == 0 {
		return Content{Type: "text", Text: fmt.Sprintf("[The server sent %s content whose data is not base64.]", c.Type)}
	}
	return c
}

func cutShort() Content {
	return Content{Type: "text", Text: fmt.Sprintf("[The server sent more than %d blocks; the rest are left out.]", bounded.Max)}
}

// decodeBase64 also takes a data URL, the URL alphabet and missing padding.
func decodeBase64(text string) []byte {
	if _, rest, ok := strings.Cut(text, ";base64,"); ok {
		text = rest
	}
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	data, err := encoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	if err != nil {
		return nil
	}
	return data
}

func parseToolResult(raw json.RawMessage) (*ToolResult, error) {
	if ifObject(raw) == nil {
		return nil, errNoObject
	}
	var r struct {
		Content           bounded.List[block]
		StructuredContent json.RawMessage
		IsError           bool
	}
	decodeLenient(raw, &r)
	result := &ToolResult{Raw: raw, IsError: r.IsError}
	if !absent(r.StructuredContent) {
		result.Structured = r.StructuredContent
	}
	for _, b := range r.Content.Items {
		result.Content = append(result.Content, b.content())
	}
	if r.Content.Cut {
		result.Content = append(result.Content, cutShort())
	}
	return result, nil
}

func parseResourceResult(raw json.RawMessage) (*ResourceResult, error) {
	if ifObject(raw) == nil {
		return nil, errNoObject
	}
	var r struct{ Contents bounded.List[block] }
	decodeLenient(raw, &r)
	result := &ResourceResult{Raw: raw}
	for _, b := range r.Contents.Items {
		result.Contents = append(result.Contents, block{Type: "resource", Resource: &b}.content())
	}
	if r.Contents.Cut {
		result.Contents = append(result.Contents, cutShort())
	}
	return result, nil
}

func parsePromptResult(raw json.RawMessage) ([]PromptMessage, error) {
	if ifObject(raw) == nil {
		return nil, errNoObject
	}
	var r struct {
		Messages bounded.List[struct {
			Role    string
			Content block
		}]
	}
	decodeLenient(raw, &r)
	messages := make([]PromptMessage, 0, len(r.Messages.Items))
	for _, m := range r.Messages.Items {
		if m.Role != "assistant" {
			m.Role = "user"
		}
		messages = append(messages, PromptMessage{Role: m.Role, Content: m.Content.content()})
	}
	if r.Messages.Cut {
		messages = append(messages, PromptMessage{Role: "user", Content: cutShort()})
	}
	return messages, nil
}
