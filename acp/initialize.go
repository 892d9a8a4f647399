package acp

import (
	"encoding/json"
	"math"

	sdk "github.com/coder/acp-go-sdk"
	"go.uber.org/zap"

	"bulkhead/acp/internal/rpc"
	v1 "bulkhead/acp/internal/v1"
	"bulkhead/internal/version"
)

// initializeParams is the SDK's request, and the editor's name.
type initializeParams struct {
	sdk.InitializeRequest
	name string
}

// UnmarshalJSON reads the name apart, because the SDK drops a clientInfo that has no version.
func (p *initializeParams) UnmarshalJSON(params []byte) error {
	var named struct{ ClientInfo struct{ Name string } }
	_ = json.Unmarshal(params, &named) // An editor need not give its name.
	p.name = named.ClientInfo.Name
	return json.Unmarshal(params, &p.InitializeRequest)
}

func (a *agent) initialize(r *rpc.Request) (any, error) {
	var p initializeParams
	p.ProtocolVersion = -1 // It stays negative if the editor sends none.
	if err := decodeParams(r, &p); err != nil {
		return nil, err
	}
	if p.ProtocolVersion < 0 || p.ProtocolVersion > math.MaxUint16 {
		return nil, invalid(`initialize needs "protocolVersion". bulkhead speaks version %d.`, sdk.ProtocolVersionNumber)
	}
	e := &editor{v1.ReadCapabilities(p.ClientCapabilities), habitsOf(p.name)}
	a.editor.Store(e)
	a.log.Debug("initialized", zap.String("editor", p.name))
	return sdk.InitializeResponse{
		ProtocolVersion:   sdk.ProtocolVersionNumber,
		AgentInfo:         &sdk.Implementation{Name: "bulkhead", Title: new("bulkhead"), Version: version.Number},
		AgentCapabilities: agentCapabilities(),
		AuthMethods:       authMethods(e.Capabilities),
		Meta:              sdk.Meta{"steering": json.RawMessage(`{"supported":true}`)},
	}, nil
}

func agentCapabilities() sdk.AgentCapabilities {
	return sdk.AgentCapabilities{
		LoadSession:        true,
		PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
		McpCapabilities:    sdk.McpCapabilities{Http: true, Sse: true, Acp: true},
		SessionCapabilities: sdk.SessionCapabilities{
			List:                  &sdk.SessionListCapabilities{},
			Resume:                &sdk.SessionResumeCapabilities{},
			Fork:                  &sdk.SessionForkCapabilities{},
			Close:                 &sdk.SessionCloseCapabilities{},
			Delete:                &sdk.SessionDeleteCapabilities{},
			Archive:               &sdk.SessionArchiveCapabilities{},
			Status:                &sdk.SessionStatusCapabilities{},
			Options:               &sdk.SessionOptionsCapabilities{},
			Title:                 &sdk.SessionTitleCapabilities{},
			AdditionalDirectories: &sdk.SessionAdditionalDirectoriesCapabilities{},
		},
		Auth:      sdk.AgentAuthCapabilities{Status: &sdk.AuthStatusCapabilities{}, Logout: &sdk.LogoutCapabilities{}},
		Providers: &sdk.ProvidersCapabilities{},
		Meta:      sdk.Meta{"bulkhead": json.RawMessage(`{"mcp":true,"tools":true,"serverEvents":true}`)},
	}
}
