package mcpsession

import (
	"bytes"
	"encoding/json"
)

// lenient decodes what fits. A field of the wrong type stays empty, and the
// caller judges whether it can do without.
func lenient(raw json.RawMessage, into any) { _ = json.Unmarshal(raw, into) }

// object returns raw if it is a JSON object, and else nil.
func object(raw json.RawMessage) json.RawMessage {
	if bytes.HasPrefix(raw, []byte("{")) {
		return raw
	}
	return nil
}

func absent(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }
