// Package e2e tests bulkhead as an editor uses it: the real binary, real servers and a real store, with only the model
// scripted.
package e2e
