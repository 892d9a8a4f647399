// Package compat holds bulkhead to what earlier versions promised: their exported Go API, and the stores that they wrote.
//
// testdata/api.txt has a line for each exported name. After adding to the API, record the addition:
//
//	go test ./e2e/compat -run TestAPI -update
//
// That only ever adds lines. A name that has been released is never removed or changed.
//
// Each folder testdata/vN is a data folder as a version of bulkhead left it, and is never edited. When the store's format
// changes, add the next one:
//
//	go test ./e2e/compat -run TestWriteStore -write v2
package compat
