package wire

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"bulkhead/internal/wellformed"
	"bulkhead/mcpsession/internal/bounded"
)

// decode returns the messages in data: one, those of a batch, or none. They do not share memory with data.
func decode(data []byte) (messages []jsonrpc.Message) {
	data = wellformed.JSON(bytes.TrimSpace(data))
	batch := bounded.List[json.RawMessage]{Items: []json.RawMessage{data}}
	if bytes.HasPrefix(data, []byte("[")) {
		if err := json.Unmarshal(data, &batch); err != nil {
			return nil
		}
	}
	for _, item := range batch.Items {
		if msg, err := jsonrpc.DecodeMessage(item); err == nil {
			messages = append(messages, msg)
		} else if response := decodeMalformedError(item); response != nil {
			messages = append(messages, response)
		}
	}
	return messages
}

// decodeMalformedError reads a response whose error is not in JSON-RPC's form, and returns nil for anything else.
// Without it, the request would wait for its timeout.
func decodeMalformedError(data []byte) *jsonrpc.Response {
	var m struct {
		JSONRPC, Method string
		ID              any
		Error           json.RawMessage
	}
	if err := json.Unmarshal(data, &m); err != nil || m.JSONRPC == "" || m.Method != "" || m.Error == nil {
		return nil
	}
	id, err := jsonrpc.MakeID(m.ID)
	if err != nil || !id.IsValid() {
		return nil
	}
	return &jsonrpc.Response{ID: id, Error: fmt.Errorf("the server answered with the error %s", m.Error)}
}

// receive passes the messages in data to sink, and reports whether there were any.
func receive(sink Sink, data []byte) bool {
	messages := decode(data)
	for _, msg := range messages {
		sink.Receive(msg)
	}
	return len(messages) > 0
}
