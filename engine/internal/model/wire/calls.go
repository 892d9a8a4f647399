package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"bulkhead/engine/internal/model"
)

// Some gateways repeat themselves: they send a call again in a later event, or its arguments again within the call.
// Adapters pass on what they get, and this file removes the duplicates.

// arguments returns a call's arguments, without what a gateway repeated of them. Pieces that join into valid JSON are
// always taken as they are.
func (b *Block) arguments() string {
	text := b.Text()
	if json.Valid([]byte(text)) {
		return text
	}
	latest := text[b.restart:]
	if object, ok := repeatedObject(latest); ok {
		return object
	}
	return latest
}

// Complete reports whether a call's arguments are a whole object.
func (b *Block) Complete() bool {
	return strings.HasSuffix(strings.TrimSpace(b.Text()), "}") && isObject([]byte(b.arguments()))
}

// repeatedObject returns the object of which text is one or more copies. Empty objects among them are placeholders.
func repeatedObject(text string) (string, bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	object := "{}"
	for copies := 0; ; copies++ {
		var next json.RawMessage
		err := decoder.Decode(&next)
		switch {
		case err != nil:
			return object, errors.Is(err, io.EOF) && copies > 0
		case next[0] != '{':
			return "", false
		case object == "{}":
			object = string(next)
		case string(next) != "{}" && canonical(string(next)) != canonical(object):
			return "", false
		}
	}
}

// canonical returns the same text for arguments that differ only in space, escapes and the order of keys.
func canonical(text string) string {
	args, bad := arguments(text)
	if bad != "" {
		return bad
	}
	decoder := json.NewDecoder(bytes.NewReader(args))
	decoder.UseNumber()
	var value any
	_ = decoder.Decode(&value) // it is valid
	return string(Encode(value))
}

// Restate takes one call of a closing event that repeats the whole reply. position is its index among that event's calls.
// It adds what the stream left out, and returns the call's block if that is new.
func (r *Reply) Restate(position int, id, name, args string) *Block {
	calls := slices.DeleteFunc(slices.Clone(r.blocks), func(b *Block) bool { return b.kind != model.KindCall })
	if position < len(calls) {
		b := calls[position]
		if cmp.Or(b.Name, name) == name && args != "" && !b.Complete() {
			b.Reset()
			b.Write(args)
		}
		b.ID, b.Name = cmp.Or(b.ID, id), cmp.Or(b.Name, name)
		return nil
	}
	b := r.Open(model.KindCall)
	b.ID, b.Name = id, name
	b.Write(args)
	return b
}

// dropRestated leaves one block of each call: the first, with the arguments of the most complete.
func (r *Reply) dropRestated() {
	var kept []*Block
	for _, b := range r.blocks {
		i := slices.IndexFunc(kept, b.restates)
		if i < 0 {
			kept = append(kept, b)
			continue
		}
		first := kept[i]
		if !first.Complete() && b.Complete() {
			first.Reset()
			first.Write(b.arguments())
		}
		first.ID = cmp.Or(first.ID, b.ID)
		if first.Opaque == nil {
			first.Opaque = b.Opaque
		}
	}
	r.blocks = kept
}

// restates reports whether b is the call earlier, sent again. Some servers give all calls one id or one index, so the
// content must agree too.
func (b *Block) restates(earlier *Block) bool {
	if b.kind != model.KindCall || earlier.kind != model.KindCall || b.Name != earlier.Name {
		return false
	}
	if b.ID != "" && b.ID == earlier.ID {
		return b.sameArguments(earlier) || b.completes(earlier) || earlier.completes(b)
	}
	return !b.listedApart(earlier) && b.sameArguments(earlier)
}

// listedApart reports whether the server presents b and earlier, which share no id, as two calls.
func (b *Block) listedApart(earlier *Block) bool {
	indexed := b.Index != nil && earlier.Index != nil
	sameIndex := indexed && *b.Index == *earlier.Index
	switch {
	case b.event == earlier.event:
		return true
	case b.ID != "" && earlier.ID != "":
		return !sameIndex
	case earlier.ID != "":
		// A server that gives ids would have given one to a new call.
		return false
	}
	return indexed && !sameIndex
}

func (b *Block) sameArguments(other *Block) bool {
	return canonical(b.arguments()) == canonical(other.arguments())
}

// completes reports whether b has the whole of the arguments that begun has the start of.
func (b *Block) completes(begun *Block) bool {
	return !begun.Whole && b.Complete() && strings.HasPrefix(b.arguments(), begun.arguments())
}

// JoinName returns the name of a call that has the name first and then gets the name next. It reports false if next
// starts another call. Only the offered tools can tell the two apart.
func (r *Reply) JoinName(first, next string) (string, bool) {
	offered := func(name string) bool {
		return slices.ContainsFunc(r.tools, func(t *model.Tool) bool { return toolName(t.Name) == name })
	}
	startsOffered := slices.ContainsFunc(r.tools, func(t *model.Tool) bool { return strings.HasPrefix(toolName(t.Name), first+next) })
	switch {
	case startsOffered:
		return first + next, true
	case offered(first):
		return "", false
	case strings.HasPrefix(next, first):
		return next, true
	case offered(next):
		return "", false
	}
	return first + next, true
}
