package execute

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"bulkhead/engine/internal/model"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/tooltest"
	"bulkhead/engine/internal/toolset"
	"bulkhead/engine/internal/view/viewtest"
	"bulkhead/internal/proc"
)

type runtime struct{ tool.Runtime }

func (runtime) CallNested(_ context.Context, name string, _ json.RawMessage) (tool.Result, error) {
	picture := model.Part{Kind: model.KindMedia, MIME: "image/png", Data: []byte{0, 1, 2}}
	return tool.Result{Content: []model.Part{model.Text(name + " says hunter2"), picture}}, nil
}

func TestAScriptNeverHoldsASecret(t *testing.T) {
	keeper := proc.NewKeeper()
	defer keeper.Close()
	w := &tool.Workspace{Spill: t.TempDir(), Secrets: func() []string { return []string{"hunter2"} }}
	tools := toolset.Build(viewtest.New(t, viewtest.Server("db", "query")), nil)
	execute := New(w, keeper, func() *toolset.Set { return tools })

	got, err := tooltest.Call(t, execute, runtime{}, `{"code":"return (await tools.db.query({})).toUpperCase()"}`)
	if err != nil || !strings.Contains(got, "DB_QUERY SAYS [HIDDEN]") || !strings.Contains(got, "[IMAGE/PNG, 3 BYTES]") {
		t.Errorf("got %q, %v", got, err)
	}
}
