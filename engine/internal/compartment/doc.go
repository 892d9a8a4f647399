// Package compartment makes the kernel hold a session's commands, or one MCP server, to the permission rules.
//
// There is no second language. For each command, [Compartment.Plan] lays the policy's rules over a base layout (base.go,
// git.go, rules.go), and [Plan.Start] runs the command in the session's sandbox with that layout and a proxy of its own. So a
// rule that has just changed, a read-only subagent and a path that was opened for one command all take effect at once, while
// the commands still share a loopback and see each other's processes.
//
// The kernel does not say what it refused. The proxy knows of hosts, and explain.go finds paths in a program's own error
// messages and checks them against the layout. What a layout cannot protect is compared before and after (watch.go).
//
// Nothing is started, probed or created until a command needs it.
package compartment
