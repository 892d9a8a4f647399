// Package soak puts the real binary through faults: kills, a bad disk, rival processes, a stuck editor and long use.
//
// Each test has a short form, which runs with the other tests, and a long one:
//
//	go test ./e2e/soak -v -timeout 60m -full
//
// What the tests choose at random follows from -seed. The scheduler still has its say, so a seed repeats the choices of
// a run and not its exact timing.
//
// Most tests keep a ledger for each session of what the editor was told, and hold a later process to it.
package soak
