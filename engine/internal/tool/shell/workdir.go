package shell

import (
	"context"
	"fmt"
	"os"

	"bulkhead/engine/internal/permission"
	"bulkhead/engine/internal/tool"
	"bulkhead/internal/textfile"
)

// bashCallIn returns the call that runs c in dir, which is shown and judged as a cd and then the command.
func (s *Shell) bashCallIn(dir tool.Path, c command) *tool.Call {
	c.dir = dir.Shown
	call := s.bashCall(c, s.interpreter().inFolder(dir.Short, c.text))
	call.Title += " (in " + s.workspace.Title(dir) + ")"
	if problem := checkFolder(dir); problem != nil {
		// The user is not asked about a command that cannot run. But the error reveals what is at the path, so the call
		// needs permission to read it.
		call.Sandbox = nil
		call.Needs = []permission.Need{dir.Need("read", permission.Read)}
		call.Run = func(_ context.Context, r tool.Runtime) (tool.Result, error) {
			return tool.Result{}, fmt.Errorf("%w, so nothing was run.%s", problem, s.workspace.Suggest(r, dir))
		}
		return call
	}
	run := call.Run
	call.Run = func(ctx context.Context, r tool.Runtime) (tool.Result, error) {
		if err := dir.Recheck(); err != nil {
			return tool.Result{}, err
		}
		return run(ctx, r)
	}
	return call
}

func checkFolder(dir tool.Path) error {
	info, err := os.Stat(dir.Real)
	switch {
	case textfile.Missing(err):
		return fmt.Errorf("workdir %s does not exist", dir.Short)
	case err != nil:
		return fmt.Errorf("workdir %s cannot be used: %w", dir.Short, textfile.Cause(err))
	case !info.IsDir():
		return fmt.Errorf("workdir %s is not a folder", dir.Short)
	}
	return nil
}
