// Package trial is the program that tries a sandbox from the inside. It is our own binary, caught in an init function like
// the keeper. Its arguments are Argument, a file that it may write, one that it may not write, one that it may not read, and
// a port on the loopback that it may not reach. It prints Held, or what went wrong.
package trial

// Argument is the first argument of a trial. It is not argv[0], which sandbox-exec cannot set.
const Argument = "--bulkhead-sandbox-trial"

// Held is what a trial prints if the sandbox did all that it should.
const Held = "held"
