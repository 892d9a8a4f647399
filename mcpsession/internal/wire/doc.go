// Package wire carries JSON-RPC messages to and from an MCP server over stdio, Streamable HTTP, HTTP+SSE or a connection
// that someone else supplies.
//
//	stdio.go, lines.go     a child process, and the lines that it prints
//	streamable.go, sse.go  the two transports over HTTP, on those of the SDK
//	listen.go              the stream on which a Streamable HTTP server sends what no request asked for
//	endpoint.go            an HTTP request: headers, redirects and errors
//	screen.go, events.go   the checks on a response before the SDK reads it
//	mirror.go              arguments that are repeated in headers
//	message.go             decoding what is not quite one message: batches and malformed errors
//	custom.go              someone else's connection
//
// What goes around the SDK, and why. The tests named here are in this package, or else in mcpsession.
//
//   - Stdio is our own. The SDK's fails at a line of text on stdout (TestSDKFailsAtTextInStdout), and we must also
//     bound a line (TestHugeLineFailsItsCallAlone) and end a whole process tree (TestDetachedBrowserOfACrashedServerIsEnded).
//   - Each message over Streamable HTTP has an SDK connection of its own, and the session's id is kept here. A shared one
//     would end at the first bad answer (TestSDKEndsTheSessionForOneBadAnswer), and could not say on which request's
//     stream a question came (TestQuestionOnASharedServerGoesToItsCallerOrNobody).
//   - Responses are screened before the SDK reads them. It bounds an event, but not a JSON or an error body
//     (TestSDKReadsABodyOfAnySize), and it cannot wait for a share of memory
//     (TestLargeAnswersWaitUntilTheCallerBeforeIsDone). It also loses a call to an event that is torn or is not a message,
//     and to a resumed stream that stays silent (TestSDKLosesACallToAnOddStream). Over HTTP+SSE it posts to whatever
//     origin the server names (TestNothingGoesToAnotherOrigin).
//   - The listening stream is our own. The SDK's holds up the opening until the server sends headers
//     (TestSDKWaitsForTheListeningStream), and does not report a gap (TestChangeInAGapOfTheListeningStreamIsNotMissed).
//   - Headers for a tool's arguments are made here. The SDK makes them only from a list of tools that it has decoded
//     itself, which package client does not let it do (TestArgumentsAreMirroredInHeaders).
package wire
