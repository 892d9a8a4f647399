// Package rpc is the connection to an editor: JSON-RPC through sourcegraph/jsonrpc2, one message on each line.
//
//	conn.go             Conn, and how it ends
//	frame.go, header.go lines in: the size limit, and what kind of message a line is
//	stream.go           the library's view of the lines, and an error for each that is not a message
//	outbox.go           lines out: one writer, batching and back-pressure
//	request.go          the editor's requests: in arrival order within a session, concurrent across sessions
//	call.go             our requests to the editor
//
// Only the outbox's writer ever waits on the editor's pipe. So an editor that stops reading can still cancel and close.
//
// The library decodes every message and encodes every request, notification and response, with three exceptions:
//
//   - It closes the connection at the first line that it cannot decode (TestLibraryHangsUpOnABadLine). So the stream
//     answers such a line itself, and turns a malformed response into an error for the call that waits for it.
//   - It cannot write an id that is null or negative (TestLibraryCannotWriteEveryID). Those responses are a rawResponse.
//   - It decodes a request's parameters into maps and encodes them again, which can take 30 times their size in memory
//     (TestLibraryMultipliesALargeRequest). So the stream decodes a request of more than 1 MiB itself.
package rpc
