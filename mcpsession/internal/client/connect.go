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

	// discoveryTimeout is how long Auto waits for discovery. Some older servers say
	// nothing at all to a method that they do not know.
	discoveryTimeout = 3 * time.Second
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
// Each further attempt gets a new transport, since some servers hang or exit after
// a message of a revision that they do not know.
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
		var retryErr error
		s, retryErr = attempt(ctx, config, dial, opening)
		if retryErr == nil || config.Fatal(retryErr) {
			err = retryErr // otherwise keep the first error, which is the most telling
		}
	}
	_, refused := errors.AsType[*rpcError](err)
	status, _ := errors.AsType[*wire.StatusError](err)
	wrongEndpoint := status != nil &&
		(status.Code == http.StatusBadRequest || status.Code == http.StatusNotFound || status.Code == http.StatusMethodNotAllowed)

	retry(config.Opening == Auto && errors.Is(err, errExitedOnDiscovery), config.Dial, Legacy)
	retry(config.Opening != Modern && config.Fallback != nil && wrongEndpoint && !hasCode(err, mcp.CodeUnsupportedProtocolVersion), config.Fallback, Legacy)
	retry(config.Opening != Modern && config.Opening != Legacy && (refused || wrongEndpoint), config.Dial, Modern)
	return s, err
}

var errExitedOnDiscovery = errors.New("while being asked which revision it speaks")

func attempt(ctx context.Context, config Config, dial Dialer, opening Opening) (*Session, error) {
	s := &Session{
		config:         config,
		discoveryOnly:  opening == Modern,
		responses:      make(chan jsonrpc.Message),
		exchanges:      map[jsonrpc.ID]*exchange{},
		calls:          map[int64]*call{},
		abandoned:      map[int]time.Time{},
		serverRequests: map[jsonrpc.ID]context.CancelFunc{},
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
	var last error
	sdk.AddSendingMiddleware(s.openingMiddleware(&last))
	options := &mcp.ClientSessionOptions{ProtocolVersion: modernVersion}
	if opening == Legacy {
		options.ProtocolVersion = legacyVersion
	}
	session, err := sdk.Connect(ctx, bridge{s}, options)
	if err != nil {
		return s.explainOpening(err, last, opening)
	}
	s.sdk = session
	s.applyCapabilities(ctx, session.InitializeResult())
	return nil
}

// openingMiddleware watches the SDK's own requests, which open the session. It records the
// last error as the server or the transport put it.
func (s *Session) openingMiddleware(last *error) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		s.sendBySDK = next
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			switch {
			case exchangeOf(ctx) != nil:
				return next(ctx, method, req)
			case method == "initialize" && (s.discoveryOnly || s.life.Err() != nil):
				return nil, errNoHandshake
			case method == "server/discover" && !s.discoveryOnly:
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, discoveryTimeout)
				defer cancel()
			}
			ex := &exchange{opening: true}
			if method == "server/discover" {
				s.discoveryMeta = req.GetParams().GetMeta()
			}
			result, err := next(withExchange(ctx, ex), method, req)
			_, *last = s.outcome(ctx, ex, err)
			if opened, ok := result.(*mcp.InitializeResult); ok && s.http != nil {
				s.http.SetVersion(opened.ProtocolVersion)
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
		return fmt.Errorf("%w %w", s.Err(), errExitedOnDiscovery)
	case skipped && opening == Modern && (last == nil || refused):
		return fmt.Errorf(`the server does not speak MCP %s; set its "protocol" to "auto"`, modernVersion)
	case last != nil:
		return last
	}
	return err
}

// applyCapabilities notes what the server offers, and starts listening for changes to it.
func (s *Session) applyCapabilities(ctx context.Context, opened *mcp.InitializeResult) {
	s.version, s.Instructions = opened.ProtocolVersion, opened.Instructions
	var wanted filter
	if offers := opened.Capabilities; offers != nil {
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
