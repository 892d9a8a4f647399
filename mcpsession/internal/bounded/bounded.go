// Package bounded decodes JSON arrays that a server sent. A limit on bytes is not
// enough for those: three bytes of JSON can become hundreds in memory.
package bounded

import (
	"bytes"
	"encoding/json"
)

// Max is how many elements of an array are kept.
const Max = 10_000

// List is the beginning of an array. A field of an element that has the wrong
// type stays empty.
type List[T any] struct {
	Items []T
	Cut   bool // there were more than Max
	Wrong bool // it was neither an array nor null
}

// UnmarshalJSON never fails, as that would cost the fields around the list.
func (l *List[T]) UnmarshalJSON(data []byte) error {
	*l = List[T]{}
	switch {
	case !bytes.HasPrefix(data, []byte("[")):
		l.Wrong = string(data) != "null"
	case bytes.Count(data, []byte(",")) < Max: // this spares a large image the decoder's copy
		_ = json.Unmarshal(data, &l.Items)
	default:
		decoder := json.NewDecoder(bytes.NewReader(data))
		_, _ = decoder.Token()
		for decoder.More() && len(l.Items) < Max {
			var item T
			_ = decoder.Decode(&item)
			l.Items = append(l.Items, item)
		}
		l.Cut = decoder.More()
	}
	return nil
}
