// Package permission decides whether a tool call runs, asks or is refused.
//
// A call states its needs: each file, simple command, URL or server that it would touch. A [Policy] judges every need,
// and the strictest verdict stands. For one need the order is: denials by rule or by the user, plan mode, guarded files
// (guard.go), the user's "always" answers (grant.go, prefix.go), the last matching rule (match.go), and the mode's
// default.
//
// Rules that allow match narrowly, and rules that deny or ask match widely. To allow something, a rule must match it as
// it really is. To deny or ask, it is enough to match the link that led to a file, or the command inside a wrapper such
// as sudo. What cannot be known before it runs is never allowed by a rule that names a resource.
//
// Package shell takes a command apart, and command.go turns the result into needs. Where a command works on a whole
// folder, the policy searches that folder for files that a rule protects (access.go).
//
// This is a judge of what a call says. Package compartment makes the kernel enforce the same rules (reach.go), and a need
// that lies behind such a wall is asked about only where the wall does not hold (confine.go).
package permission
