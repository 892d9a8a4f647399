// Package version names this build of bulkhead.
package version

// Number is the release that this source tree builds.
const Number = "0.1.0"
