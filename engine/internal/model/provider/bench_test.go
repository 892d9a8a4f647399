package provider

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"bulkhead/engine/internal/model"
	"bulkhead/fixtures/scripted"
	"bulkhead/internal/config"
)

// replaying returns a chat whose server reads nothing of a request and plays back one reply, so that a benchmark
// measures the client.
func replaying(b *testing.B, api string, reply scripted.Reply) *chat {
	c := newChat(b, api)
	recording := httptest.NewRecorder()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if recording.Body.Len() == 0 {
			c.server.ServeHTTP(recording, r)
		}
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = w.Write(recording.Body.Bytes())
	}))
	b.Cleanup(server.Close)
	c.change(api, func(p *config.Provider) { p.BaseURL = strings.Replace(p.BaseURL, c.server.URL, server.URL, 1) })
	c.step(reply)
	return c
}

func (c *chat) loop(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := c.conversation.Step(b.Context(), c.request, func(model.Delta) {}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkStream10000Chunks(b *testing.B) {
	for _, api := range scripted.APIs() {
		b.Run(api, func(b *testing.B) {
			replaying(b, api, scripted.Reply{Chunks: slices.Repeat([]string{"word "}, 10000)}).loop(b)
		})
	}
}

func BenchmarkStepWith400KB(b *testing.B) {
	for _, api := range scripted.APIs() {
		b.Run(api, func(b *testing.B) {
			c := replaying(b, api, scripted.Say("ok"))
			for i := range 200 {
				parts := []model.Part{model.Text(strings.Repeat("a line of \"text\" 12\n", 100))}
				c.request.Messages = append(c.request.Messages, &model.Message{Role: []model.Role{model.User, model.Assistant}[i%2], Parts: parts})
			}
			c.loop(b)
		})
	}
}
