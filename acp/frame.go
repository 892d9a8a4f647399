package acp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"iter"
)

const (
	// maxMessage is the longest line that we take, without its line end.
	maxMessage = 64 << 20
	// readBuffer is what a pipe holds, so that a long line takes few reads.
	readBuffer = 64 << 10
)

var errTooLong = errors.New("the line is too long")

// readLine returns the next line, which is the caller's to keep. A line longer than limit is read to its end and
// dropped but for its start, which comes with errTooLong.
func readLine(r *bufio.Reader, limit int) ([]byte, error) {
	var pieces [][]byte // Growing one slice would hold a long line twice before it is known to fit.
	for size := 0; ; {
		piece, err := r.ReadSlice('\n')
		piece = bytes.TrimSuffix(piece, []byte("\n"))
		size += len(piece)
		if size <= limit || pieces == nil {
			pieces = append(pieces, bytes.Clone(piece))
		} else {
			clear(pieces[1:])
		}
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
		case err != nil && size == 0:
			return nil, err
		case size > limit:
			return pieces[0], errTooLong
		case len(pieces) == 1:
			return pieces[0], nil
		default:
			return bytes.Join(pieces, nil), nil
		}
	}
}

// envelope is the members of a JSON-RPC message, as slices of its line. One that is absent is nil.
type envelope struct {
	version, id, method, params, result, failure []byte
}

func openEnvelope(line []byte) (e envelope) {
	for name, value := range members(line) {
		switch name {
		case "jsonrpc":
			e.version = value
		case "id":
			e.id = value
		case "method":
			e.method = value
		case "params":
			e.params = value
		case "result":
			e.result = value
		case "error":
			e.failure = value
		}
	}
	return e
}

// member returns the value of an object's member, or nil.
func member(object []byte, name string) (found []byte) {
	for n, value := range members(object) {
		if n == name {
			found = value
		}
	}
	return found
}

// members walks a JSON object without decoding or copying its values, which encoding/json cannot do: it would hold
// the read loop for several passes over a message of many megabytes. It does not validate. In an object that is cut
// short, the member that was cut has an empty value.
func members(object []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		rest, ok := bytes.CutPrefix(trimSpace(object), []byte("{"))
		for ok {
			var name, value []byte
			name, rest = cutValue(rest)
			if rest, ok = bytes.CutPrefix(rest, []byte(":")); !ok {
				return
			}
			value, rest = cutValue(rest)
			if !yield(unquote(name), value) {
				return
			}
			rest, ok = bytes.CutPrefix(rest, []byte(","))
		}
	}
}

// cutValue splits JSON text at the punctuation that follows its first value.
func cutValue(text []byte) (value, rest []byte) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			i = closingQuote(text, i)
		case c == '{' || c == '[':
			depth++
		case depth > 0 && (c == '}' || c == ']'):
			depth--
		case depth == 0 && (c == ',' || c == ':' || c == '}'):
			return trimSpace(text[:i]), text[i:]
		}
	}
	return []byte{}, nil
}

func closingQuote(text []byte, opening int) int {
	for i := opening; ; {
		next := bytes.IndexByte(text[i+1:], '"')
		if next < 0 {
			return len(text)
		}
		i += 1 + next
		escapes := 0
		for text[i-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}

func trimSpace(text []byte) []byte { return bytes.Trim(text, " \t\r\n") }

// unquote returns a JSON string's text, and "" for any other value.
func unquote(value []byte) (text string) {
	_ = json.Unmarshal(value, &text)
	return text
}
