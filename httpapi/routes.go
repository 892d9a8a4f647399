package httpapi

import "net/http"

// routes lists the whole API.
func (a *api) routes() []route {
	const (
		session  = "/api/session/{id}"
		opencode = "/api/experimental/session/{id}"
	)
	return []route{
		{"GET /openapi.json", "getOpenAPI", "This document.",
			withResult(http.StatusOK, a.openAPI)},
		{"GET /api/models", "listModels", "List the models that can be used.",
			withResult(http.StatusOK, a.listModels).query(parameter{"cwd", "string", "Include what this folder's settings add."})},

		{"GET /api/session", "listSessions", "List stored sessions, newest first, without their children.",
			withResult(http.StatusOK, a.listSessions).query(
				parameter{"cwd", "string", "Only the sessions of this folder."},
				parameter{"archived", "boolean", "Only archived sessions, or only the others."},
				parameter{"limit", "integer", "The size of a page."},
				parameter{"cursor", "string", "The nextCursor of the page before."})},
		{"POST /api/session", "createSession", "Create a session, and leave it open.",
			withResult(http.StatusCreated, a.createSession)},
		{"GET " + session, "getSession", "Describe a session, open or closed.",
			withResult(http.StatusOK, a.getSession)},
		{"PATCH " + session, "updateSession", "Replace the fields that are given. All but title and archived open it.",
			withoutResult(a.updateSession)},
		{"DELETE " + session, "deleteSession", "Close and delete a session and its children.",
			withoutResult(a.deleteSession)},
		{"POST " + session + "/open", "openSession", "Open a closed session, without its servers. An open one is left as it is.",
			withoutResult(a.openSession)},
		{"POST " + session + "/close", "closeSession", "Stop its turn and release its servers. Its history stays.",
			withoutResult(a.closeSession)},
		{"POST " + session + "/fork", "forkSession", "Copy its history and choices, but not its servers, into a new open session.",
			withResult(http.StatusCreated, a.forkSession)},
		{"POST " + session + "/move", "moveSession", "Move it to another folder, which stops its turn and releases its servers.",
			withoutResult(a.moveSession)},

		{"POST " + session + "/prompt", "prompt", "Start a turn. What follows comes as events.",
			withResult(http.StatusAccepted, a.prompt).upTo(maxContentBody)},
		{"POST " + session + "/steer", "steer", "Add a message to the running turn, at its next step.",
			withoutResult(a.steer).upTo(maxContentBody)},
		{"POST " + session + "/cancel", "cancel", "Stop the running turn, if any. Its turn_ended event follows.",
			withoutResult(a.cancel)},
		{"GET " + session + "/events", "streamEvents", "Read its events, past and then live. The header Last-Event-ID resumes.",
			withStream(a.events).query(
				parameter{"after", "integer", "Start after this cursor. Last-Event-ID wins over it."},
				parameter{"until", "string", "End once the session is closed (closed), after a turn (turn_ended), or with what is stored (now). By default, end when it next closes."})},
		{"GET " + session + "/requests", "listRequests", "List the permission requests and elicitations that wait for an answer.",
			withResult(http.StatusOK, a.listRequests)},
		{"POST " + session + "/requests/{request}", "answerRequest", "Answer a permission request or an elicitation.",
			withoutResult(a.answer)},
		{"GET " + session + "/commands", "listCommands", "List its slash commands.",
			withResult(http.StatusOK, a.listCommands)},

		{"GET " + session + "/tools", "listTools", "List its tools, and why any is not available.",
			withResult(http.StatusOK, a.listTools)},
		{"GET " + session + "/mcp", "listServers", "List the MCP servers that it sees.",
			withResult(http.StatusOK, a.listServers)},
		{"PUT " + session + "/mcp/{server}", "putServer", "Give it a server, and wait until that has connected or failed.",
			withoutResult(a.putServer)},
		{"DELETE " + session + "/mcp/{server}", "deleteServer", "Withdraw one of its own servers.",
			withoutResult(a.deleteServer)},
		{"POST " + session + "/mcp/call-tool", "callTool", "Call an MCP tool under its rules. The model is not told.",
			withResult(http.StatusOK, a.callTool).upTo(maxContentBody)},
		{"POST " + session + "/mcp/read-resource", "readResource", "Read an MCP resource under its rules. The model is not told.",
			withResult(http.StatusOK, a.readResource)},

		{"PUT " + opencode + "/mcp/{server}", "opencodePutServer", "putServer, for clients of opencode.",
			withoutResult(a.putServer)},
		{"DELETE " + opencode + "/mcp/{server}", "opencodeDeleteServer", "deleteServer, for clients of opencode.",
			withoutResult(a.deleteServer)},
		{"POST /experimental/mcp/call-tool", "opencodeCallTool", "Call a tool of a project server of the process's own folder, with no session.",
			withResult(http.StatusOK, a.callProjectTool).upTo(maxContentBody)},
	}
}
