package v1

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
)

// Prompt is the parameters of session/prompt, or of a request with the same shape.
type Prompt struct {
	Blocks []engine.Block
	Meta   sdk.Meta
}

// BlockError says what is wrong with a block of a prompt.
type BlockError struct {
	Index int
	Err   error
}

func (e *BlockError) Error() string {
	return fmt.Sprintf("Block %d of the prompt %v.", e.Index+1, e.Err)
}

// UnmarshalJSON gives a *BlockError for a block that is wrong.
func (p *Prompt) UnmarshalJSON(params []byte) error {
	var request sdk.PromptRequest
	err := request.UnmarshalJSON(params)
	emptyText := func(b sdk.ContentBlock) bool { return b.Text != nil && b.Text.Text == "" }
	if err != nil || slices.ContainsFunc(request.Prompt, emptyText) {
		request, err = decodeByBlock(params)
	}
	if err != nil {
		return err
	}
	p.Blocks, p.Meta = make([]engine.Block, len(request.Prompt)), request.Meta
	for i, b := range request.Prompt {
		p.Blocks[i], err = toEngine(b)
		if err != nil {
			return &BlockError{i, err}
		}
	}
	return nil
}

// decodeByBlock decodes a prompt that the SDK refuses or may have misread, so that an error can name its block.
func decodeByBlock(params []byte) (sdk.PromptRequest, error) {
	var raw struct {
		Prompt []json.RawMessage `json:"prompt"`
		Meta   sdk.Meta          `json:"_meta"`
	}
	if err := json.Unmarshal(params, &raw); err != nil {
		return sdk.PromptRequest{}, err
	}
	request := sdk.PromptRequest{Meta: raw.Meta}
	for i, block := range raw.Prompt {
		decoded, err := decodeBlock(block)
		if err != nil {
			return request, &BlockError{i, err}
		}
		request.Prompt = append(request.Prompt, decoded)
	}
	return request, nil
}

// decodeBlock differs from the SDK in two things: it refuses a text block without text, and takes a resource without a uri.
func decodeBlock(raw json.RawMessage) (block sdk.ContentBlock, err error) {
	var members struct {
		Type     engine.BlockType
		Text     *string
		Resource struct {
			URI                  string
			MimeType, Text, Blob *string
		}
	}
	err = json.Unmarshal(raw, &members)
	r := members.Resource
	switch {
	case err != nil, members.Type == engine.BlockText && members.Text == nil:
		return block, incomplete(members.Type)
	case members.Type == engine.BlockResource && r.Text != nil:
		text := &sdk.TextResourceContents{Uri: r.URI, MimeType: r.MimeType, Text: *r.Text}
		return sdk.ResourceBlock(sdk.EmbeddedResourceResource{TextResourceContents: text}), nil
	case members.Type == engine.BlockResource && r.Blob != nil:
		blob := &sdk.BlobResourceContents{Uri: r.URI, MimeType: r.MimeType, Blob: *r.Blob}
		return sdk.ResourceBlock(sdk.EmbeddedResourceResource{BlobResourceContents: blob}), nil
	}
	if err := json.Unmarshal(raw, &block); err != nil {
		return block, incomplete(members.Type)
	}
	return block, nil
}

func incomplete(kind engine.BlockType) error {
	return fmt.Errorf(`has the type %.40q and not what that needs: "text" for text, "data" for image, `+
		`"uri" for resource_link, and a "resource" with "text" or "blob" for resource`, kind)
}

func toEngine(b sdk.ContentBlock) (engine.Block, error) {
	switch {
	case b.Text != nil:
		return engine.Text(b.Text.Text), nil
	case b.Image != nil:
		return withMedia(engine.Block{Type: engine.BlockImage, MIME: b.Image.MimeType, URI: orEmpty(b.Image.Uri)}, b.Image.Data)
	case b.Audio != nil:
		return withMedia(engine.Block{Type: engine.BlockAudio, MIME: b.Audio.MimeType}, b.Audio.Data)
	case b.ResourceLink != nil:
		link := b.ResourceLink
		if link.Uri == "" {
			return engine.Block{}, incomplete(engine.BlockLink)
		}
		return engine.Block{Type: engine.BlockLink, URI: link.Uri, Name: link.Name, MIME: orEmpty(link.MimeType)}, nil
	case b.Resource != nil && b.Resource.Resource.TextResourceContents != nil:
		r := b.Resource.Resource.TextResourceContents
		return engine.Block{Type: engine.BlockResource, URI: r.Uri, MIME: orEmpty(r.MimeType), Text: r.Text}, nil
	case b.Resource != nil && b.Resource.Resource.BlobResourceContents != nil:
		r := b.Resource.Resource.BlobResourceContents
		data, err := decodeBase64(r.Blob)
		return engine.Block{Type: engine.BlockResource, URI: r.Uri, MIME: orEmpty(r.MimeType), Data: data}, err
	}
	return engine.Block{}, incomplete(engine.BlockResource)
}

// withMedia adds the data of an image or a sound, which must not be empty.
func withMedia(b engine.Block, encoded string) (engine.Block, error) {
	if encoded == "" {
		return b, incomplete(b.Type)
	}
	var err error
	b.Data, err = decodeBase64(encoded)
	return b, err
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

func fromEngine(b engine.Block) sdk.ContentBlock {
	const unknownMIME = "application/octet-stream"
	data := base64.StdEncoding.EncodeToString(b.Data)
	switch {
	case b.Type == engine.BlockImage && data != "":
		return sdk.ImageBlock(data, cmp.Or(b.MIME, unknownMIME))
	case b.Type == engine.BlockAudio && data != "":
		return sdk.AudioBlock(data, cmp.Or(b.MIME, unknownMIME))
	case b.Type == engine.BlockLink && b.URI != "":
		link := sdk.ResourceLinkBlock(cmp.Or(b.Name, b.URI), b.URI)
		link.ResourceLink.MimeType = Optional(b.MIME)
		return link
	case b.Type == engine.BlockResource && data != "":
		blob := &sdk.BlobResourceContents{Uri: b.URI, MimeType: Optional(b.MIME), Blob: data}
		return sdk.ResourceBlock(sdk.EmbeddedResourceResource{BlobResourceContents: blob})
	case b.Type == engine.BlockResource:
		text := &sdk.TextResourceContents{Uri: b.URI, MimeType: Optional(b.MIME), Text: b.Text}
		return sdk.ResourceBlock(sdk.EmbeddedResourceResource{TextResourceContents: text})
	}
	return sdk.TextBlock(b.Text)
}

// Optional returns nil for an empty text, so that its member is left out.
func Optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
