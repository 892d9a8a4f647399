package sandbox

// Enforces lists, for the user, what the tier holds.
func (t Tier) Enforces() []string {
	holds := []string{"Only the session's folders, a temporary folder and caches can be written.", "Credentials and bulkhead's own files cannot be read."}
	if t.RestrictsInside() {
		holds = append(holds, "Git's hooks and settings, and the paths that rules deny, are protected inside the folders.")
	}
	if t.HasLoopback() {
		holds = append(holds, "It has a loopback and a /tmp of its own.")
	}
	holds = append(holds, "Connections go through a proxy that applies the network rules, and the host's Unix sockets are shut.")
	if t.scopesSignals() {
		holds = append(holds, "No process outside can be signalled.")
	}
	if t.Kind != Seatbelt {
		holds = append(holds, "Every process ends with the session, daemons too.")
	}
	return holds
}

// Lacks lists, for the user, what the tier does not hold.
func (t Tier) Lacks() []string {
	lacks := []string{
		"The project's own secrets, such as .env, and git's history can be read.",
		"A rule with a pattern for any folder, such as *.pem, holds only inside the session's folders.",
	}
	const afterwards = "A guarded or denied file that does not exist yet can be created. You are told afterwards."
	switch t.Kind {
	case Namespaces:
		lacks = append(lacks, afterwards, "A Unix socket that the host binds after a program has started is open to it, unless its folder is hidden.")
	case Landlock:
		lacks = append(lacks,
			"Git's hooks and settings inside the folders can be changed. You are told afterwards.",
			"A rule that denies a path inside the folders cannot be enforced, so with one commands ask.",
			"Ports are the host's, so two threads cannot listen on the same one, and others can connect to it.",
			"A port that is open, such as the proxy's, is open on every host.",
			"File names, other processes' command lines, and chmod are not restricted.",
			"A program that sets out to can leave a daemon behind, which stays confined.",
		)
	case Seatbelt:
		lacks = append(lacks, afterwards,
			"Ports are the host's, and a program cannot connect directly even to its own.",
			"A daemon outlives the session, though it stays confined.",
		)
	}
	if !t.scopesSignals() {
		lacks = append(lacks, "Before Linux 6.12, processes outside can be signalled.")
	}
	return lacks
}
