package knowledge

// Guard is how a session controls what reaches its model. Each path is given twice: with its links resolved, and as it
// was named.
type Guard interface {
	// CheckImport returns why the session's rules keep a file from being imported, or nil.
	CheckImport(resolved, named string) error
	// CheckFound is CheckImport for a file that was found in one of the usual places, such as an AGENTS.md.
	CheckFound(resolved, named string) error
	// Mask hides the session's secrets.
	Mask(text string) string
}
