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
// The files follow a session's life. open.go and session.go begin and end it, and attach.go takes a client's folders and
// servers. state.go says what is stored of it, commit.go stores that, and drive.go takes it over from another process.
// prompt.go starts a turn, and turn.go is its loop: facts.go and window.go prepare a request, reply.go asks the model,
// calls.go runs its calls as slips.go reads them, and recovery.go decides whether to go on. toolset.go says which tools a
// session has, and invoke.go is the one path that every call takes. A tool_*.go or command_*.go file holds a tool or a
// slash command that needs the session; the other tools are under internal/tool.
package engine
