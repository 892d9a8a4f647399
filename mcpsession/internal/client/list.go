package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"bulkhead/mcpsession/internal/bounded"
)

// The bounds of one list.
const (
	MaxPages     = 1000
	MaxItems     = bounded.Max
	maxListBytes = 16 << 20
)

// Forever is the TTL of a list that is fresh until the server announces a change.
const Forever = 100 * 365 * 24 * time.Hour

// The methods that list.
const (
	ListTools     = "tools/list"
	ListPrompts   = "prompts/list"
	ListResources = "resources/list"
	ListTemplates = "resources/templates/list"
)

// Listing is every page of a list, or what came before a bound.
type Listing struct {
	Items []json.RawMessage
	Cut   string        // which bound, if any
	TTL   time.Duration // the shortest for which a page was said to be fresh
}

type entries = bounded.List[json.RawMessage]

type page struct {
	entries
	next *string // nil on the last
	ttl  time.Duration
}

// List fetches a list by one of the methods above.
func (s *Session) List(ctx context.Context, method string) (Listing, error) {
	l, seen, size := Listing{TTL: Forever}, map[string]bool{}, 0
	for cursor := (*string)(nil); ; {
		p, err := s.page(ctx, method, cursor)
		if cursor != nil && *cursor == "" && l.emptyCursorMeantEnd(p, err) {
			return l, nil
		}
		if err != nil {
			return Listing{}, err
		}
		l.TTL = min(l.TTL, p.ttl)
		if p.next != nil {
			size += len(*p.next)
		}
		for _, item := range p.Items {
			size += len(item)
			if size > maxListBytes {
				break
			}
			l.Items = append(l.Items, item)
		}
		switch {
		case p.Cut || len(l.Items) > MaxItems:
			l.Items, l.Cut = l.Items[:min(len(l.Items), MaxItems)], fmt.Sprintf("it has more than %d entries", MaxItems)
		case size > maxListBytes:
			l.Cut = fmt.Sprintf("it is larger than %d MiB", maxListBytes>>20)
		case p.next == nil:
		case seen[*p.next]:
			l.Cut = "its pages go round in a circle"
		case len(seen)+1 == MaxPages:
			l.Cut = fmt.Sprintf("it has more than %d pages", MaxPages)
		default:
			cursor, seen[*p.next] = p.next, true
			continue
		}
		return l, nil
	}
}

// emptyCursorMeantEnd recognises a server that meant an empty cursor as the end, by its
// answer to being sent that cursor: it refuses, or starts over.
func (l Listing) emptyCursorMeantEnd(p page, err error) bool {
	if err != nil {
		_, refused := errors.AsType[*rpcError](err)
		return refused
	}
	if len(p.Items) == 0 || len(l.Items) == 0 {
		return len(p.Items) == 0 && p.next != nil && *p.next == ""
	}
	return bytes.Equal(p.Items[0], l.Items[0])
}

// requestPage asks for the first page if cursor is nil.
func (s *Session) requestPage(ctx context.Context, method string, cursor *string) (json.RawMessage, error) {
	ex, from := &exchange{}, ""
	if cursor != nil {
		from = *cursor
	}
	if from == "" {
		ex.extra.Cursor = cursor
	}
	switch method {
	case ListTools:
		return request(ctx, s, ex, s.sdk.ListTools, &mcp.ListToolsParams{Cursor: from})
	case ListPrompts:
		return request(ctx, s, ex, s.sdk.ListPrompts, &mcp.ListPromptsParams{Cursor: from})
	case ListResources:
		return request(ctx, s, ex, s.sdk.ListResources, &mcp.ListResourcesParams{Cursor: from})
	default:
		return request(ctx, s, ex, s.sdk.ListResourceTemplates, &mcp.ListResourceTemplatesParams{Cursor: from})
	}
}

func (s *Session) page(ctx context.Context, method string, cursor *string) (page, error) {
	raw, err := s.requestPage(ctx, method, cursor)
	if err != nil {
		return page{}, err
	}
	var result struct {
		Tools, Prompts, Resources, ResourceTemplates entries
		NextCursor                                   json.RawMessage
		TTLMs                                        float64
	}
	_ = json.Unmarshal(raw, &result) // an odd TTL counts as none
	p := page{ttl: Forever, entries: map[string]entries{
		ListTools: result.Tools, ListPrompts: result.Prompts, ListResources: result.Resources, ListTemplates: result.ResourceTemplates,
	}[method]}
	if p.Wrong || !bytes.HasPrefix(raw, []byte("{")) && string(raw) != "null" {
		return page{}, fmt.Errorf("the answer to %s holds no list", method)
	}
	// Anything but a string ends the list. So does an empty one, before 2026-07-28.
	if err := json.Unmarshal(result.NextCursor, &p.next); err != nil || p.next != nil && *p.next == "" && !s.modern() {
		p.next = nil
	}
	if s.modern() {
		p.ttl = time.Duration(min(max(result.TTLMs, 0), float64(Forever.Milliseconds()))) * time.Millisecond
	}
	return p, nil
}
