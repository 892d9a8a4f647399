package mcpsession

// On Windows no descendant can detach itself, so there is nothing to try.
func runBrowsingServerIfAsked() {}
