package acp

import (
	"encoding/json"

	sdk "github.com/coder/acp-go-sdk"
	"go.uber.org/zap"

	"bulkhead/acp/internal/rpc"
)

// route says how a request is served, or why it is refused.
func (a *agent) route(r *rpc.Request) rpc.Route {
	route := a.routeOf(r.Method)
	switch {
	case r.Notification && !isNotification(r.Method):
		a.log.Debug("ignored a notification", zap.String("method", r.Method))
		return rpc.Route{}
	case route.Handler == nil:
		return refuse(rpc.Errorf(rpc.CodeMethodNotFound, "bulkhead has no method %.100q.", r.Method))
	case a.editor.Load() == nil && r.Method != sdk.AgentMethodInitialize:
		return refuse(rpc.Errorf(rpc.CodeInvalidRequest, "Send initialize before %s.", r.Method))
	}
	return route
}

// routeOf is the table of methods.
func (a *agent) routeOf(method string) rpc.Route {
	switch method {
	case sdk.AgentMethodInitialize:
		return inline(a.initialize)
	case sdk.ProtocolMethodCancelRequest:
		return inline(withParams(a.cancelRequest))
	case sdk.AgentMethodMcpMessage:
		return inline(withParams(a.tunnelNotification))

	case sdk.AgentMethodAuthenticate:
		return queued(withParams(a.authenticate))
	case sdk.AgentMethodLogout:
		return queued(a.logout)
	case sdk.AgentMethodAuthStatus:
		return queued(a.authStatus)
	case sdk.AgentMethodProvidersList:
		return queued(a.listProviders)
	case sdk.AgentMethodProvidersSet:
		return inline(withParams(a.setProvider))
	case sdk.AgentMethodProvidersDisable:
		return inline(withParams(a.disableProvider))

	case sdk.AgentMethodSessionNew:
		return queued(withParams(a.newSession))
	case sdk.AgentMethodSessionLoad:
		return queued(withParams(a.loadSession))
	case sdk.AgentMethodSessionResume:
		return queued(withParams(a.resumeSession))
	case sdk.AgentMethodSessionFork:
		return queued(withParams(a.forkSession))
	case sdk.AgentMethodSessionClose:
		return urgent(a.closeSession)
	case sdk.AgentMethodSessionDelete:
		return queued(a.deleteSession)
	case sdk.AgentMethodSessionArchive:
		return queued(a.archiveSession)
	case sdk.AgentMethodSessionUnarchive:
		return queued(a.unarchiveSession)
	case sdk.AgentMethodSessionList:
		return queued(withParams(a.listSessions))
	case sdk.AgentMethodSessionStatus:
		return queued(a.sessionStatus)
	case sdk.AgentMethodSessionSetTitle:
		return queued(withParams(a.setTitle))

	case sdk.AgentMethodSessionPrompt:
		return queued(withParams(a.prompt))
	case sdk.AgentMethodSessionCancel:
		return urgent(a.cancelTurn)
	case "_session/steering":
		return queued(withParams(a.steer))

	case sdk.AgentMethodSessionOptions:
		return queued(withParams(a.sessionOptions))
	case sdk.AgentMethodSessionSetConfigOption:
		return queued(withParams(a.setOption))
	case sdk.AgentMethodSessionSetMode:
		return queued(withParams(a.setMode))

	case "_bulkhead/mcp/list":
		return queued(a.listServers)
	case "_bulkhead/mcp/call":
		return queued(withParams(a.callTool))
	case "_bulkhead/mcp/read":
		return queued(withParams(a.readResource))
	case "_bulkhead/tools/list":
		return queued(a.listTools)
	case "_bulkhead/tools/set":
		return queued(withParams(a.setTools))
	}
	return rpc.Route{}
}

func isNotification(method string) bool {
	return method == sdk.AgentMethodSessionCancel || method == sdk.ProtocolMethodCancelRequest || method == sdk.AgentMethodMcpMessage
}

func queued(h rpc.Handler) rpc.Route { return rpc.Route{Handler: h} }
func urgent(h rpc.Handler) rpc.Route { return rpc.Route{Handler: h, Urgent: true} }
func inline(h rpc.Handler) rpc.Route { return rpc.Route{Handler: h, Inline: true} }

func refuse(err error) rpc.Route {
	return inline(func(*rpc.Request) (any, error) { return nil, err })
}

// withParams decodes a handler's parameters.
func withParams[P any](h func(*rpc.Request, P) (any, error)) rpc.Handler {
	return func(r *rpc.Request) (any, error) {
		var params P
		if err := decodeParams(r, &params); err != nil {
			return nil, err
		}
		return h(r, params)
	}
}

// decodeParams leaves params as it is if the request has none.
func decodeParams[P any](r *rpc.Request, params *P) error {
	raw := r.TakeParams()
	if raw == nil {
		return nil
	}
	if err := json.Unmarshal(raw, params); err != nil {
		return paramsError(r.Method, err)
	}
	return nil
}

// empty is the result of a notification that came with an id, and of an extension that has no result.
type empty struct{}
