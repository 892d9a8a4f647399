package wire

import (
	"context"

	"bulkhead/engine/internal/model"
)

// usage returns what a request cost. A reply that was stopped or broke off is billed too, but most providers count only
// at the end of a stream, so what they have not told of it is estimated.
func (c *conversation) usage(ctx context.Context, request *Request, reply *Reply, failed bool) model.Usage {
	usage := reply.Usage
	if !failed {
		c.cached = 0
		if usage.CacheRead+usage.CacheWrite > 0 {
			c.cached = usage.Total() - usage.Output
		}
		return usage
	}
	stopped := reply.opened && ctx.Err() != nil
	if len(reply.blocks) == 0 && !stopped {
		return usage
	}
	if usage.Total() == usage.Output {
		input := request.tokens()
		usage.CacheRead = min(c.cached, input)
		usage.Input = input - usage.CacheRead
	}
	var written []model.Part
	for _, b := range reply.blocks {
		written = append(written, model.Text(b.Text()))
	}
	usage.Output = max(usage.Output, model.Tokens(written))
	return usage
}

// tokens estimates the size of the request.
func (r *Request) tokens() int {
	sum := (len(r.System) + len(r.Tools)) / 3
	for _, t := range r.Turns {
		sum += t.tokens
	}
	return sum
}
