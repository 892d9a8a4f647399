package engine

import "cmp"

// maxListed is how many of one server's tools a command lists by name.
const maxListed = 200

func toolsCommand(t *turn, _ string) ([]Block, error) {
	t.say("| Tool | From | Status |\n|---|---|---|\n")
	listed := map[string]int{}
	for _, tool := range t.s.Tools(t.ctx) {
		from, status := cmp.Or(tool.Server, "built in"), "available"
		switch {
		case !tool.Available:
			status = "not available: " + tool.Reason
		case tool.CodeMode:
			status = "available through execute"
		case !t.s.tools().worthDescribing(tool.Name):
			status = "available, but not described to the model, whose context is small. Switch it on by name to change that"
		}
		if listed[from]++; listed[from] <= maxListed {
			t.say("| `%s` | %s | %s |\n", tool.Name, cell(from), cell(status))
		} else if listed[from] == maxListed+1 {
			t.say("| … | %s | more are not shown |\n", cell(from))
		}
	}
	for _, server := range t.s.Servers() {
		if listed[server.Name] == 0 {
			t.say("| none | %s | the server's status is %s |\n", cell(server.Name), server.Status)
		}
	}
	return nil, nil
}
