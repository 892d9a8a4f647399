// Package holder is the process that holds a Linux sandbox open, and starts each program in it. It is our own binary,
// caught in an init function like the keeper.
//
// With namespaces it is process 1 of the sandbox, and owns its user, network and IPC namespaces. With Landlock alone it
// adopts the orphans. Either way it ends all that is left when its owner's socket closes.
//
// Each program gets a layout of its own. For that the holder takes a fresh thread, restricts that thread alone, forks from
// it and lets it die, which spares a second start of the Go runtime. This is also why it makes Landlock's and seccomp's
// system calls itself: the libraries for them restrict all threads at once.
package holder
