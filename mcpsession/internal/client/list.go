package client

import (
	"context"
	"encoding/json"
	"fmt"
)

// The bounds of one list.
const (
	MaxPages     = 1000
	MaxItems     = 10_000
	MaxListBytes = 16 << 20
)

// List fetches every page of a list whose items are under key. If the server
// goes past a bound, it returns what came before, and cut says which.
func (s *Session) List(ctx context.Context, method, key string) (items []json.RawMessage, cut string, err error) {
	seen, size := map[string]bool{"": true}, 0
	for cursor := ""; ; {
		page, next, err := s.page(ctx, method, key, cursor)
		if err != nil {
			return nil, "", err
		}
		size += len(next)
		for _, item := range page {
			if size += len(item); size > MaxListBytes {
				break
			}
			if len(items) == MaxItems {
				return items, fmt.Sprintf("it has more than %d entries", MaxItems), nil
			}
			items = append(items, item)
		}
		switch {
		case size > MaxListBytes:
			return items, fmt.Sprintf("it is larger than %d MiB", MaxListBytes>>20), nil
		case next == "":
			return items, "", nil
		case seen[next]:
			return items, "its pages go round in a circle", nil
		case len(seen) == MaxPages:
			return items, fmt.Sprintf("it has more than %d pages", MaxPages), nil
		}
		cursor, seen[next] = next, true
	}
}

func (s *Session) page(ctx context.Context, method, key, cursor string) (items []json.RawMessage, next string, err error) {
	raw, err := s.request(ctx, &exchange{method: method}, &params{Cursor: cursor})
	if err != nil {
		return nil, "", err
	}
	var page map[string]json.RawMessage
	if json.Unmarshal(raw, &page) != nil || page[key] != nil && json.Unmarshal(page[key], &items) != nil {
		return nil, "", fmt.Errorf("the answer to %s holds no list of %s", method, key)
	}
	_ = json.Unmarshal(page["nextCursor"], &next) // anything but a string ends the list
	return items, next, nil
}
