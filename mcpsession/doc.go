// Package mcpsession runs MCP servers on behalf of owners that must not see
// each other's.
//
// A [Host] holds what a process shares. Its scopes form chains: a project, a
// session under it, a subagent under that. Each [Scope] owns the servers that
// were attached or added to it, and sees those and its ancestors'. A name
// resolves to its nearest owner, even while that server is failed, so a call
// never falls through to other credentials. Nothing flows up or sideways.
//
// A scope connects its servers in the background, lists what they offer once
// and again when they announce a change or the list has expired, restarts them
// when they crash, and ends them when it closes. Readers take a [View], which is
// immutable and costs no round trip.
//
// The package knows nothing of turns, models or editors, and no type of the MCP
// SDK appears in its API. The SDK is used by the packages under internal: client
// for the protocol, wire for the transports and oauth for signing in. The comment
// of each says what it does without the SDK, and which test shows why.
package mcpsession
