package resource

import (
	"context"
	"errors"
	"testing"

	"bulkhead/engine/internal/errs"
	"bulkhead/engine/internal/tool"
	"bulkhead/engine/internal/tool/mcptool"
	"bulkhead/engine/internal/tool/tooltest"
	"bulkhead/engine/internal/toolset"
	"bulkhead/engine/internal/view/viewtest"
	"bulkhead/mcpsession"
)

type runtime struct{ tool.Runtime }

func (runtime) ReadResource(_ context.Context, server mcptool.Server, uri string) (*mcpsession.ResourceResult, error) {
	return &mcpsession.ResourceResult{Contents: []mcpsession.Content{{Type: "text", Text: uri + " from " + server.Identity}}}, nil
}

func TestASwitchForAServerCoversItsResources(t *testing.T) {
	var servers []mcpsession.ServerInfo
	for _, name := range []string{"db", "docs"} {
		server := viewtest.Server(name)
		server.HasResources, server.Resources = true, []mcpsession.Resource{{URI: name + "://index"}}
		servers = append(servers, server)
	}
	v := viewtest.New(t, servers...)
	v.Settings.Tools = map[string]bool{"db_*": false}
	tools := func() *toolset.Set { return toolset.Build(v, nil) }

	if got, err := tooltest.Call(t, NewList(tools), nil, `{}`); err != nil || got != "Server \"docs\":\n- docs://index\n" {
		t.Errorf("the list is %q, %v", got, err)
	}
	if got, err := tooltest.Call(t, NewRead(tools), runtime{}, `{"server":"docs","uri":"docs://index"}`); err != nil || got != "docs://index from id of docs" {
		t.Errorf("read %q, %v", got, err)
	}
	for server, want := range map[string]error{"db": errs.ErrDenied, "mail": errs.ErrNoServer} {
		if _, err := tooltest.Call(t, NewRead(tools), runtime{}, `{"server":"`+server+`","uri":"x://y"}`); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", server, err, want)
		}
	}
}
