package wire

import (
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// maxObserved is the largest result, in bytes, that is looked at for a complaint.
const maxObserved = 8 << 10

// Observed returns a sink that also gives observe what a server complains of: its stderr, its errors, and the results of its
// tools that are errors.
func Observed(sink Sink, observe func(complaint string)) Sink { return observedSink{sink, observe} }

type observedSink struct {
	Sink
	observe func(string)
}

func (o observedSink) Text(line []byte) {
	o.observe(string(line))
	o.Sink.Text(line)
}

func (o observedSink) Receive(m jsonrpc.Message) {
	if response, ok := m.(*jsonrpc.Response); ok {
		o.observe(complaint(response))
	}
	o.Sink.Receive(m)
}

func complaint(response *jsonrpc.Response) string {
	if response.Error != nil {
		return response.Error.Error()
	}
	var result struct {
		IsError bool
		Content []struct{ Text string }
	}
	if len(response.Result) > maxObserved || json.Unmarshal(response.Result, &result) != nil || !result.IsError {
		return ""
	}
	var text strings.Builder
	for _, block := range result.Content {
		text.WriteString(block.Text + "\n")
	}
	return text.String()
}
