package mcpsession

import (
	"bytes"
	"encoding/json"
)

// decodeLenient decodes what fits. A field of the wrong type stays empty, and the
// caller judges whether it can do without.
func decodeLenient(raw json.RawMessage, into any) { _ = json.Unmarshal(raw, into) }

// ifObject returns raw if it is a JSON object, and else nil.
func ifObject(raw json.RawMessage) json.RawMessage {
	if bytes.HasPrefix(raw, []byte("{")) {
		return raw
	}
	return nil
}

func absent(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// decodeIfPresent leaves into as it is if raw is missing or null.
func decodeIfPresent[T any](raw json.RawMessage, into *T) error {
	if absent(raw) {
		return nil
	}
	return json.Unmarshal(raw, into)
}
