// Package engine is the agent: sessions, their turns and their events. The editor and HTTP adapters are built on it, and
// so can any Go program be.
//
// An [Engine] opens a [Session] with an [Attachment]: a folder, the MCP servers that are to serve that session alone, and
// what the client can do. From then on a client submits and observes. [Session.Prompt] stores a prompt and returns; all
// that follows is an [Event] in the session's journal, read with [Session.Events] from any [Cursor]. A question for the
// user is an event too, and waits for [Session.Answer].
//
// Closing a session ends its turn, its children, its commands and its servers. No child process outlives the program,
// even one that is killed, and that takes no line in main: the helper processes that see to it start the program's own
// binary again, and take it over before main runs.
//
// # Where things are
//
// A Session only ties its parts together, and wiring.go shows how. Each part owns its state:
//
//   - internal/record: all that is stored, and the right to write it.
//   - internal/view: the settings, choices and knowledge that govern the session, as one immutable value.
//   - internal/toolset: the tools that follow from a view. builtins.go lists bulkhead's own.
//   - client.go and notifier.go: the requests that wait for the user, and notices.
//   - servers.go: the session's MCP scope.
//   - lifetime.go: the work that Close must wait for.
//
// prompt.go starts a turn, and turn.go is its loop: prepare.go gets a request ready, reply.go asks the model, calls.go runs
// its calls, and recovery.go decides whether to go on. invoke.go is the one path that every call takes.
//
// Tools are under internal/tool and slash commands in internal/command. They reach a session only through the methods in
// runtime.go and commands.go.
package engine
