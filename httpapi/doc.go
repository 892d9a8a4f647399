// Package httpapi lets a host drive an engine over HTTP: JSON requests in, and each session's journal out as
// server-sent events. docs/http.md is its manual.
//
// A request passes the guard (Host, Origin, token) and then reaches one of the routes. The table of routes is the only
// list of them: the router and the OpenAPI document are both made from it, and from the handlers' own types.
//
// The package keeps no record of sessions, servers or history. All that it remembers is when the sessions that it opened
// were last used, if it was asked to close unused ones.
package httpapi
