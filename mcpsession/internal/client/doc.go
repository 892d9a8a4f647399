// Package client is one connection to one MCP server. No type of the SDK leaves it.
//
// The SDK's session negotiates the revision, and builds, numbers and cancels our requests. Its connection is the bridge,
// which sends them through a transport of package wire.
//
//	connect.go            opening a session, in either revision
//	request.go, bridge.go a request's way through the SDK, and its result's way back
//	call.go, task.go      tool calls, resources and prompts
//	list.go, subscribe.go lists, and changes to them
//	receive.go, elicit.go the server's notifications and requests
//	output.go             what the server prints
//
// Four things go around the SDK. The tests named here are in this package, or else in mcpsession.
//
//   - Results, but for those that open the session, are kept as the server wrote them, and the SDK does not decode them.
//     It would reorder their members and refuse a whole result for one odd block (TestSDKChangesOrRefusesResults), and has no
//     bound on the memory that this takes (TestBadServerCostsBoundedMemory).
//   - A few parameters are added after the SDK has encoded a request, because its types lack them or drop them when they
//     are empty (TestSDKLeavesOutParams, TestEmptyParamsAreSent).
//   - Notifications and requests from the server are handled here. The SDK handles them apart from responses, so a call
//     can return before its last progress report or a change of tools is seen (TestSDKLetsAResultOvertakeANotification).
//     Nor can it say which call a question belongs to (TestQuestionOnASharedServerGoesToItsCallerOrNobody).
//   - The subscription to changes is opened here, through the SDK's sending handler. The SDK opens one only once, and
//     does not renew it (TestSDKDoesNotRenewASubscription).
package client
