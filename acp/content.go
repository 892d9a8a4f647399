package acp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	"bulkhead/engine"
)

// block is a content block of any type. The SDK's union decodes and encodes its megabytes several times over.
type block struct {
	Type     engine.BlockType `json:"type"`
	Text     *string          `json:"text,omitempty"`
	MIME     string           `json:"mimeType,omitempty"`
	Data     string           `json:"data,omitempty"`
	URI      string           `json:"uri,omitempty"`
	Name     string           `json:"name,omitempty"`
	Resource *resource        `json:"resource,omitempty"`
}

type resource struct {
	URI  string  `json:"uri"`
	MIME string  `json:"mimeType,omitempty"`
	Text *string `json:"text,omitempty"`
	Blob *string `json:"blob,omitempty"`
}

func textBlock(text string) block { return block{Type: engine.BlockText, Text: &text} }

func fromWire(prompt []block) ([]engine.Block, error) {
	if len(prompt) == 0 {
		return nil, invalid(`The "prompt" is empty. Send at least one content block.`)
	}
	blocks := make([]engine.Block, len(prompt))
	for i, b := range prompt {
		var err error
		if blocks[i], err = b.toEngine(); err != nil {
			return nil, invalid("Block %d of the prompt %v.", i+1, err)
		}
	}
	return blocks, nil
}

func (b block) toEngine() (engine.Block, error) {
	out := engine.Block{Type: b.Type, MIME: b.MIME, URI: b.URI, Name: b.Name}
	var err error
	switch r := b.Resource; {
	case b.Type == engine.BlockText && b.Text != nil:
		out.Text = *b.Text
	case b.Type == engine.BlockLink && b.URI != "":
	case (b.Type == engine.BlockImage || b.Type == engine.BlockAudio) && b.Data != "":
		out.Data, err = decodeBase64(b.Data)
	case b.Type == engine.BlockResource && r != nil && r.Text != nil:
		out.URI, out.MIME, out.Text = r.URI, r.MIME, *r.Text
	case b.Type == engine.BlockResource && r != nil && r.Blob != nil:
		out.URI, out.MIME = r.URI, r.MIME
		out.Data, err = decodeBase64(*r.Blob)
	default:
		err = fmt.Errorf(`has the type %.40q and not what that needs: "text" for text, "data" for image, `+
			`"uri" for resource_link, and a "resource" with "text" or "blob" for resource`, b.Type)
	}
	return out, err
}

// decodeBase64 takes its text with or without padding, wrapped in lines, or as a data URL.
func decodeBase64(text string) ([]byte, error) {
	if strings.HasPrefix(text, "data:") {
		_, text, _ = strings.Cut(text, ",")
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	if err != nil {
		return nil, fmt.Errorf("is not base64: %w", err)
	}
	return data, nil
}

func toWire(b engine.Block) block {
	data := base64.StdEncoding.EncodeToString(b.Data)
	switch {
	case (b.Type == engine.BlockImage || b.Type == engine.BlockAudio) && data != "":
		return block{Type: b.Type, MIME: cmp.Or(b.MIME, "application/octet-stream"), Data: data}
	case b.Type == engine.BlockLink && b.URI != "":
		return block{Type: b.Type, URI: b.URI, Name: cmp.Or(b.Name, b.URI), MIME: b.MIME}
	case b.Type == engine.BlockResource && data != "":
		return block{Type: b.Type, Resource: &resource{URI: b.URI, MIME: b.MIME, Blob: &data}}
	case b.Type == engine.BlockResource:
		return block{Type: b.Type, Resource: &resource{URI: b.URI, MIME: b.MIME, Text: &b.Text}}
	}
	return textBlock(b.Text)
}
