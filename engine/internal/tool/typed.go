package tool

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"bulkhead/engine/internal/permission"
	"bulkhead/internal/textfmt"
)

// PrepareWith returns a Tool.Prepare that decodes the arguments into an A, and then calls prepare.
func PrepareWith[A any](prepare func(A) (*Call, error)) func(context.Context, json.RawMessage) (*Call, error) {
	return func(_ context.Context, raw json.RawMessage) (*Call, error) {
		args, err := Decode[A](raw)
		if err != nil {
			return nil, err
		}
		return prepare(args)
	}
}

// RunWith returns a Call.Run for a tool that needs more of the engine than Runtime has. R is the tool's own interface with
// just those methods. Package engine checks at compile time that its Runtime has them.
func RunWith[R any](run func(context.Context, R) (Result, error)) func(context.Context, Runtime) (Result, error) {
	return func(ctx context.Context, r Runtime) (Result, error) { return run(ctx, r.(R)) }
}

// Harmless returns the Needs of a call that is permitted unless a rule names its tool.
func Harmless(tool string) []permission.Need { return []permission.Need{{Action: tool}} }

// Pick finds the item of that name, in any letter case. Its error lists the names that there are.
func Pick[T any](what, name string, items []T, nameOf func(T) string) (found T, err error) {
	i := slices.IndexFunc(items, func(item T) bool { return strings.EqualFold(nameOf(item), name) })
	if i < 0 {
		return found, fmt.Errorf("there is no %s %q. There are:\n%s", what, name, textfmt.List(items, nameOf))
	}
	return items[i], nil
}
