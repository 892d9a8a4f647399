// Package acp serves an engine to an editor over the Agent Client Protocol: JSON-RPC, one message a line.
//
// Requests become engine calls, and the engine's events become session updates. The package keeps no record of servers
// or history, and a live turn and a replay go through the same translation.
//
//	frame.go, stream.go   lines in: the size limit, and an answer for each line that is not a message
//	outbox.go             lines out: one writer, batching, and back-pressure
//	routes.go             the table of methods
//	dispatch.go           arrival order within a session, concurrency across them
//	thread.go             follows one session's events, and answers its prompts
//	translate.go, tool.go events to updates
//	ask.go, client.go     our requests to the editor
//	the rest              the methods, by subject
//
// Only the outbox's writer ever waits on the editor's pipe, and no engine call waits on the outbox. So an editor that
// stops reading or answering can still cancel and close.
package acp
