package compartment

func usableWithoutPrivileges(string) bool { return true }
