package acp

import (
	"encoding/json"

	sdk "github.com/coder/acp-go-sdk"
)

// handler serves one method. What it returns is the answer, unless it has called request.answer itself.
type handler func(*agent, *request) (any, error)

// route returns a method's handler, or nil. An inline one runs in the read loop, so it must be quick, and everything that
// follows it sees what it did.
func route(method string) (h handler, inline bool) {
	switch method {
	case sdk.AgentMethodInitialize:
		return with((*agent).initialize), true
	case sdk.AgentMethodProvidersSet:
		return with((*agent).setProvider), true
	case sdk.AgentMethodProvidersDisable:
		return with((*agent).disableProvider), true
	case sdk.ProtocolMethodCancelRequest:
		return with((*agent).cancelRequest), true
	case sdk.AgentMethodMcpMessage:
		return with((*agent).tunnelNotification), true

	case sdk.AgentMethodAuthenticate:
		h = with((*agent).authenticate)
	case sdk.AgentMethodLogout:
		h = (*agent).logout
	case sdk.AgentMethodAuthStatus:
		h = (*agent).authStatus
	case sdk.AgentMethodProvidersList:
		h = (*agent).listProviders

	case sdk.AgentMethodSessionNew:
		h = with((*agent).newSession)
	case sdk.AgentMethodSessionLoad:
		h = with((*agent).loadSession)
	case sdk.AgentMethodSessionResume:
		h = with((*agent).resumeSession)
	case sdk.AgentMethodSessionFork:
		h = with((*agent).forkSession)
	case sdk.AgentMethodSessionClose:
		h = (*agent).closeSession
	case sdk.AgentMethodSessionDelete:
		h = (*agent).deleteSession
	case sdk.AgentMethodSessionArchive:
		h = (*agent).archiveSession
	case sdk.AgentMethodSessionUnarchive:
		h = (*agent).unarchiveSession
	case sdk.AgentMethodSessionList:
		h = with((*agent).listSessions)
	case sdk.AgentMethodSessionStatus:
		h = (*agent).sessionStatus
	case sdk.AgentMethodSessionSetTitle:
		h = with((*agent).setTitle)

	case sdk.AgentMethodSessionPrompt:
		h = with((*agent).prompt)
	case sdk.AgentMethodSessionCancel:
		h = (*agent).cancelTurn
	case "_session/steering":
		h = with((*agent).steer)

	case sdk.AgentMethodSessionOptions:
		h = with((*agent).sessionOptions)
	case sdk.AgentMethodSessionSetConfigOption:
		h = with((*agent).setOption)
	case sdk.AgentMethodSessionSetMode:
		h = with((*agent).setMode)

	case "_bulkhead/mcp/list":
		h = (*agent).listServers
	case "_bulkhead/mcp/call":
		h = with((*agent).callTool)
	case "_bulkhead/mcp/read":
		h = with((*agent).readResource)
	case "_bulkhead/tools/list":
		h = (*agent).listTools
	case "_bulkhead/tools/set":
		h = with((*agent).setTools)
	}
	return h, false
}

func isNotification(method string) bool {
	return method == sdk.AgentMethodSessionCancel || method == sdk.ProtocolMethodCancelRequest || method == sdk.AgentMethodMcpMessage
}

// with decodes a handler's parameters.
func with[P any](h func(*agent, *request, P) (any, error)) handler {
	return func(a *agent, r *request) (any, error) {
		var params P
		if r.params != nil {
			if err := json.Unmarshal(r.params, &params); err != nil {
				return nil, undecodable(r.method, err)
			}
		}
		r.params = nil // A prompt's request lives as long as its turn.
		return h(a, r, params)
	}
}

// empty is the result of a method that has none.
type empty struct{}
