// Package config finds, reads and edits bulkhead's settings, and keeps stored keys and trust.
//
// A [Loader] turns the user's file and a project's files into one immutable [Settings]. Each file goes the same way:
// it is parsed as JSON with comments, bound to the types that also yield the JSON Schema, and merged over the files
// before it. Loading never fails. A mistake becomes a [Problem] and costs the entry that holds it, except where that
// would loosen something: a permission rule or a file that cannot be read makes bulkhead stricter.
//
// A project's files come with a clone, so they count in full only once the user has trusted their content. Until then
// nothing in them is expanded, and only what tightens applies.
//
// The package takes an [Env] and never reads the environment of the process.
package config
