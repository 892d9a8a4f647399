package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/zap"

	"bulkhead/mcpsession/internal/wire"
)

// drainTime is how long Close waits for the requests in flight when the session has
// expired. One that the server refuses in that time can safely be sent again.
const drainTime = time.Second

// Lists is a set of the kinds of thing that a server lists.
type Lists uint8

// The kinds of list. Resources covers templates too.
const (
	Tools Lists = 1 << iota
	Prompts
	Resources
	allLists = Tools | Prompts | Resources
)

// Config says how to reach a server and how to answer it.
type Config struct {
	Dial Dialer
	// Fallback, if set, is tried when Dial's server refuses the first POST.
	Fallback Dialer
	Opening  Opening
	// Fatal reports whether a transport's error ends the session, besides those
	// that match wire.ErrUnsent.
	Fatal func(error) bool
	// Roots returns the folders that the server may be told of.
	Roots func() []string
	// Stale is called when lists have changed, and must not block.
	Stale  func(Lists)
	Output *Output
	Log    *zap.Logger
}

// Dialer opens a transport.
type Dialer func(context.Context, wire.Sink) (wire.Transport, error)

// Session is an open connection. Its exported fields do not change.
type Session struct {
	Instructions string
	Offers       Lists
	PID          int

	config    Config
	dialed    <-chan struct{} // closed once transport is set; a server can speak before that
	transport wire.Transport
	http      *wire.Streamable // transport, if it is that
	sdk       *mcp.ClientSession
	// sendBySDK sends any of the SDK's methods, and discoveryMeta is the _meta that a request of the newest revision needs.
	sendBySDK     mcp.MethodHandler
	discoveryMeta mcp.Meta
	version       string // "" until negotiated
	logging       bool
	discoveryOnly bool // the handshake must not be tried

	life      context.Context // its cause says why the session ended
	end       context.CancelCauseFunc
	responses chan jsonrpc.Message // to the SDK
	workers   sync.WaitGroup

	mu             sync.Mutex // guards the rest, and orders workers.Go before workers.Wait
	exchanges      map[jsonrpc.ID]*exchange
	calls          map[int64]*call // by progress token
	lastToken      int64
	abandoned      map[int]time.Time // owners that lately gave up on a call
	serverRequests map[jsonrpc.ID]context.CancelFunc
	visits         []visit
	onConfirm      func()        // called when the server confirms a subscription
	subscribed     Lists         // what that subscription reports
	sending        int           // requests that are in the transport's Send
	allSent        chan struct{} // if set, is closed when sending falls to 0
}

// Done is closed when the session is of no more use. It still needs Close.
func (s *Session) Done() <-chan struct{} { return s.life.Done() }

// Err says why Done is closed.
func (s *Session) Err() error { return context.Cause(s.life) }

// Mirrors reports whether the session repeats arguments in headers.
func (s *Session) Mirrors() bool { return s.http != nil && s.modern() }

func (s *Session) modern() bool { return s.version >= modernVersion }

// Close ends the session, fails its calls, and returns when its process is gone.
func (s *Session) Close() {
	s.end(errors.New("the server was stopped"))
	s.mu.Lock()
	if s.sending > 0 && errors.Is(s.Err(), wire.ErrExpired) {
		s.allSent = make(chan struct{})
	}
	allSent := s.allSent
	s.mu.Unlock()
	if allSent != nil {
		select {
		case <-allSent:
		case <-time.After(drainTime):
		}
	}
	s.transport.Close()
	if s.sdk != nil {
		_ = s.sdk.Close() // the bridge has no error to report
	}
	s.workers.Wait()
}

// spawn runs f on a goroutine that Close waits for, unless the session has ended.
func (s *Session) spawn(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() == nil {
		s.workers.Go(f)
	}
}

// rpcError is a server's refusal of a request.
type rpcError struct {
	Code    int64
	Message string
	data    []byte
}

func (e *rpcError) Error() string {
	var detail string // some servers keep the cause here, under a stock message
	if err := json.Unmarshal(e.data, &detail); err == nil && detail != "" {
		return fmt.Sprintf("%s: %s (error %d)", e.Message, detail, e.Code)
	}
	return fmt.Sprintf("%s (error %d)", e.Message, e.Code)
}

func hasCode(err error, code int64) bool {
	refusal, ok := errors.AsType[*rpcError](err)
	return ok && refusal.Code == code
}

// IsUnknownMethod reports whether the server lacks what was asked for.
func IsUnknownMethod(err error) bool { return hasCode(err, jsonrpc.CodeMethodNotFound) }

// ErrHeaderMismatch matches the error of a call that was refused before it began,
// for headers made from a stale schema.
var ErrHeaderMismatch = errors.New("the call's headers do not fit the tool's schema")
