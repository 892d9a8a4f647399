package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"bulkhead/internal/version"
	"bulkhead/mcpsession/internal/wire"
)

const (
	legacyVersion = "2025-11-25"
	modernVersion = "2026-07-28"

	// probeTime is how long Auto waits for discovery. Some older servers say
	// nothing at all to a method that they do not know.
	probeTime = 3 * time.Second
)

// Opening is the way in which a session begins.
type Opening int

// The openings.
const (
	Either Opening = iota // the handshake, and discovery if that is refused
	Legacy                // the handshake alone
	Auto                  // discovery, and the handshake if that fails
	Modern                // discovery alone
)

// Connect opens a session. ctx bounds the opening, and not the session.
//
// Each further attempt gets a new transport, since a message of the wrong era
// leaves some servers confused or dead.
func Connect(ctx context.Context, config Config) (*Session, error) {
	first := config.Opening
	if first == Either {
		first = Legacy
	}
	s, err := attempt(ctx, config, config.Dial, first)
	retry := func(when bool, dial Dialer, opening Opening) {
		if err == nil || !when || ctx.Err() != nil {
			return
		}
		var again error
		if s, again = attempt(ctx, config, dial, opening); again == nil || config.Fatal(again) {
			err = again // otherwise the first error says the most
		}
	}
	_, refused := errors.AsType[*rpcError](err)
	status, _ := errors.AsType[*wire.StatusError](err)
	misplaced := status != nil &&
		(status.Code == http.StatusBadRequest || status.Code == http.StatusNotFound || status.Code == http.StatusMethodNotAllowed)

	retry(config.Opening == Auto && errors.Is(err, errDiedOfProbe), config.Dial, Legacy)
	retry(config.Opening != Modern && config.Fallback != nil && misplaced && !hasCode(err, mcp.CodeUnsupportedProtocolVersion), config.Fallback, Legacy)
	retry(config.Opening != Modern && config.Opening != Legacy && (refused || misplaced), config.Dial, Modern)
	return s, err
}

var errDiedOfProbe = errors.New("while being asked which revision it speaks")

func attempt(ctx context.Context, config Config, dial Dialer, opening Opening) (*Session, error) {
	s := &Session{
		config:    config,
		insist:    opening == Modern,
		responses: make(chan jsonrpc.Message),
		exchanges: map[jsonrpc.ID]*exchange{},
		calls:     map[int64]*call{},
		abandoned: map[int]time.Time{},
		questions: map[jsonrpc.ID]context.CancelFunc{},
	}
	s.life, s.end = context.WithCancelCause(context.Background())
	if err := s.dial(ctx, dial); err != nil {
		s.end(err)
		return nil, err
	}
	if err := s.open(ctx, opening); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) dial(ctx context.Context, dial Dialer) error {
	dialed := make(chan struct{})
	defer close(dialed)
	s.dialed = dialed
	transport, err := dial(ctx, sink{s})
	if err != nil {
		return err
	}
	s.transport = transport
	switch t := transport.(type) {
	case *wire.Streamable:
		s.http = t
	case *wire.Stdio:
		s.PID = t.PID()
	}
	return nil
}

func (s *Session) open(ctx context.Context, opening Opening) error {
	sdk := mcp.NewClient(&mcp.Implementation{Name: "bulkhead", Version: version.Number}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{
			RootsV2:     &mcp.RootCapabilities{ListChanged: true}, //nolint:staticcheck // deprecated, and file servers rely on it
			Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}},
		},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	for _, method := range []string{methodTaskResult, methodTaskCancel} {
		if err := mcp.AddSendingCustomMethod[*taskParams, *mcp.ResultBase](sdk, method); err != nil {
			return err
		}
	}
	var first error
	sdk.AddSendingMiddleware(s.opener(&first))
	options := &mcp.ClientSessionOptions{ProtocolVersion: modernVersion}
	if opening == Legacy {
		options.ProtocolVersion = legacyVersion
	}
	session, err := sdk.Connect(ctx, bridge{s}, options)
	if err != nil {
		return s.explainOpening(err, first, opening)
	}
	s.sdk = session
	s.adopt(ctx, session.InitializeResult())
	return nil
}

// opener watches the SDK's own requests, which open the session. It records the
// last error as the server or the transport put it.
func (s *Session) opener(last *error) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		s.sendBySDK = next
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			switch {
			case exchangeOf(ctx) != nil:
				return next(ctx, method, req)
			case method == "initialize" && (s.insist || s.life.Err() != nil):
				return nil, errNoHandshake
			case method == "server/discover" && !s.insist:
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, probeTime)
				defer cancel()
			}
			ex := &exchange{opening: true}
			if method == "server/discover" {
				s.discoveryMeta = req.GetParams().GetMeta()
			}
			result, err := next(withExchange(ctx, ex), method, req)
			_, *last = s.outcome(ctx, ex, err)
			if hello, ok := result.(*mcp.InitializeResult); ok && s.http != nil {
				s.http.SetVersion(hello.ProtocolVersion)
			}
			return result, err
		}
	}
}

var errNoHandshake = errors.New("the handshake was not tried")

func (s *Session) explainOpening(err, last error, opening Opening) error {
	skipped := errors.Is(err, errNoHandshake)
	_, refused := errors.AsType[*rpcError](last)
	switch {
	case skipped && opening == Auto && s.http == nil:
		return fmt.Errorf("%w %w", s.Err(), errDiedOfProbe)
	case skipped && opening == Modern && (last == nil || refused):
		return fmt.Errorf(`the server does not speak MCP %s; set its "protocol" to "auto"`, modernVersion)
	case last != nil:
		return last
	}
	return err
}

// adopt notes what the server offers, and starts listening for changes to it.
func (s *Session) adopt(ctx context.Context, hello *mcp.InitializeResult) {
	s.version, s.Instructions = hello.ProtocolVersion, hello.Instructions
	var wanted filter
	if offers := hello.Capabilities; offers != nil {
		s.logging = offers.Logging != nil //nolint:staticcheck // deprecated, and still in use
		if offers.Tools != nil {
			s.Offers, wanted.ToolsListChanged = s.Offers|Tools, offers.Tools.ListChanged
		}
		if offers.Prompts != nil {
			s.Offers, wanted.PromptsListChanged = s.Offers|Prompts, offers.Prompts.ListChanged
		}
		if offers.Resources != nil {
			s.Offers, wanted.ResourcesListChanged = s.Offers|Resources, offers.Resources.ListChanged
		}
	}
	switch {
	case s.modern() && listsOf(wanted) != 0:
		wait, confirmed := context.WithTimeout(ctx, subscribeTime)
		defer confirmed()
		defer context.AfterFunc(s.life, confirmed)()
		s.spawn(func() { s.subscribe(wanted, confirmed) })
		<-wait.Done()
	case !s.modern() && s.http != nil:
		s.http.Listen(func() { s.config.Stale(allLists) })
	}
}
