package engine

// Sandbox describes how commands and servers can be confined on this machine.
type Sandbox struct {
	// Tier is "namespaces", "landlock" or "seatbelt", or empty if none holds.
	Tier string
	// Problem says why there is no tier, or no better one.
	Problem string
	// Enforces and Lacks say in sentences what the tier holds, and what it does not.
	Enforces, Lacks []string
	// Refused has the rule that would allow each thing that the project's commands were refused lately.
	Refused []Rule
}

// Sandbox describes the sandbox for the project in dir. The first call tries each tier.
func (e *Engine) Sandbox(dir string) Sandbox {
	tier, err := e.compartments.Tier()
	if err != nil {
		return Sandbox{Problem: err.Error()}
	}
	return Sandbox{
		Tier: string(tier.Kind), Problem: tier.Demoted, Enforces: tier.Enforces(), Lacks: tier.Lacks(),
		Refused: e.compartments.RefusedIn(dir),
	}
}
