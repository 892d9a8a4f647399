// Package acp serves an engine to an editor over the Agent Client Protocol.
//
// Requests become engine calls, and the engine's events become session updates. The package keeps no record of servers
// or history, and a live turn and a replay go through the same translation.
//
//	internal/rpc          the connection: framing, limits, and the order of a session's requests
//	internal/v1           events to updates, and the other translations for version 1 of the protocol
//	routes.go             the table of methods
//	editors.go            the table of editors' habits
//	thread.go             an open session: its prompts, and the questions that wait for the user
//	follow.go             the goroutine that sends a thread's events
//	files.go, tunnel.go   the editor's files, and MCP servers inside the editor
//	the rest              the methods, by subject
//
// No engine call waits for the editor to read. So an editor that stops reading or answering can still cancel and close.
//
// Messages have the types of acp-go-sdk. Apart from our extensions, and what internal/v1 lists, there are three exceptions:
//
//   - The editor's name is read apart. The SDK drops a clientInfo without a version (TestEditorWithoutAVersionIsKnown).
//   - The parameters of session/new, load, resume and fork are an attachParams. The SDK refuses the whole request for one
//     server or option that it cannot read, and even for a server that only lacks "env" (TestSDKRefusesAWholeAttach).
//   - The result of fs/read_text_file has a pointer for its content. The SDK takes a missing content for an empty file
//     (TestAnswerWithoutContentIsNotAnEmptyFile).
package acp
