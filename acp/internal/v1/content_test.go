package v1

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
)

func TestEveryKindOfBlockGoesBothWays(t *testing.T) {
	blocks := []engine.Block{
		engine.Text("words"),
		engine.Text(""),
		{Type: engine.BlockImage, MIME: "image/png", Data: []byte{1}},
		{Type: engine.BlockAudio, MIME: "audio/wav", Data: []byte{1, 2}},
		{Type: engine.BlockLink, URI: "file:///a", Name: "a", MIME: "text/plain"},
		{Type: engine.BlockResource, URI: "file:///b", Text: "b"},
		{Type: engine.BlockResource, URI: "file:///c", MIME: "image/png", Data: []byte{1, 2, 3}},
	}
	var request sdk.PromptRequest
	for _, b := range blocks {
		request.Prompt = append(request.Prompt, fromEngine(b))
	}
	params, err := json.Marshal(request)
	if err != nil {
		t.Fatal(err)
	}
	var got Prompt
	if err := json.Unmarshal(params, &got); err != nil || !reflect.DeepEqual(got.Blocks, blocks) {
		t.Errorf("%s became %+v (%v)", params, got.Blocks, err)
	}
}

func TestBadBlockIsNamed(t *testing.T) {
	for block, want := range map[string]string{
		`{"type":"video"}`:                       `"video"`,
		`{"type":"text"}`:                        `"text"`,
		`{"type":"text","text":7}`:               `"text"`,
		`{"type":"image"}`:                       `"image"`,
		`{"type":"image","data":"?!"}`:           "base64",
		`{"type":"resource_link"}`:               `"resource_link"`,
		`{"type":"resource"}`:                    `"resource"`,
		`{"type":"resource","resource":{"a":1}}`: `"resource"`,
		`null`:                                   `""`,
	} {
		params := []byte(`{"prompt":[{"type":"text","text":"fine"},` + block + `]}`)
		bad, _ := errors.AsType[*BlockError](json.Unmarshal(params, new(Prompt)))
		if bad == nil || bad.Index != 1 || !strings.Contains(strings.Split(bad.Error(), "needs")[0], want) {
			t.Errorf("%s: %v, want an error about block 2 with %s", block, bad, want)
		}
		if err := json.Unmarshal(params, new(sdk.PromptRequest)); err != nil && strings.Contains(err.Error(), want) {
			t.Errorf("%s: the SDK says what is wrong too: %v", block, err)
		}
	}
}

func BenchmarkLargePrompt(b *testing.B) {
	params := []byte(`{"sessionId":"s","prompt":[{"type":"image","mimeType":"image/png","data":"` + strings.Repeat("AAAA", 1<<20) + `"}]}`)
	for b.Loop() {
		if err := json.Unmarshal(params, new(Prompt)); err != nil {
			b.Fatal(err)
		}
	}
}

func TestResourceNeedsNoURI(t *testing.T) {
	params := []byte(`{"prompt":[{"type":"resource","resource":{"text":"a"}},{"type":"resource","resource":{"blob":"AQ=="}}]}`)
	want := []engine.Block{{Type: engine.BlockResource, Text: "a"}, {Type: engine.BlockResource, Data: []byte{1}}}
	var got Prompt
	if err := json.Unmarshal(params, &got); err != nil || !reflect.DeepEqual(got.Blocks, want) {
		t.Errorf("got %+v, %v", got.Blocks, err)
	}
	if err := json.Unmarshal(params, new(sdk.PromptRequest)); err == nil {
		t.Error("the SDK takes it too")
	}
}
