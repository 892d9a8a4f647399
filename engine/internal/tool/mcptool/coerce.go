package mcptool

import (
	"encoding/json"

	"bulkhead/engine/internal/model/schema"
)

// Coerce gives a call's arguments the types that the tool's schema wants, where a model sent them as strings and the
// meaning is sure. It returns args itself when there is nothing to change.
func Coerce(inputSchema, args json.RawMessage) json.RawMessage {
	return schema.Coerce(inputSchema, args)
}
