package wire

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Conn carries whole messages.
type Conn interface {
	Read(context.Context) (json.RawMessage, error)
	Write(context.Context, json.RawMessage) error
	Close() error
}

// Custom is the transport over a Conn.
type Custom struct {
	conn Conn
	life context.Context
	end  context.CancelFunc
	done chan struct{}
}

// NewCustom takes over conn.
func NewCustom(conn Conn, sink Sink) *Custom {
	c := &Custom{conn: conn, done: make(chan struct{})}
	c.life, c.end = context.WithCancel(context.Background())
	go c.read(sink)
	return c
}

func (c *Custom) read(sink Sink) {
	defer close(c.done)
	for c.life.Err() == nil {
		data, err := c.conn.Read(c.life)
		switch {
		case err != nil:
			sink.Broken(fmt.Errorf("the connection ended: %w", err))
			return
		case len(data) > MaxMessage:
			sink.Dropped(ErrTooLarge)
		default:
			if understood := receive(sink, data); !understood {
				sink.Text(data)
			}
		}
	}
}

// Send implements [Transport].
func (c *Custom) Send(ctx context.Context, m Message) error {
	data, err := jsonrpc.EncodeMessage(m.Body)
	if err != nil {
		return err
	}
	ctx, cancel := within(ctx, c.life)
	defer cancel()
	return c.conn.Write(ctx, data)
}

// Close implements [Transport].
func (c *Custom) Close() {
	c.end()
	_ = c.conn.Close() // there is nobody left to tell
	<-c.done
}
