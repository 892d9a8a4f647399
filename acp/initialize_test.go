package acp

import (
	"encoding/json"
	"testing"

	sdk "github.com/coder/acp-go-sdk"
)

func TestEditorWithoutAVersionIsKnown(t *testing.T) {
	params := []byte(`{"protocolVersion":1,"clientInfo":{"name":"zed"}}`)
	var ours initializeParams
	if err := json.Unmarshal(params, &ours); err != nil || ours.name != "zed" || ours.ProtocolVersion != 1 {
		t.Errorf("got %+v, %v", ours, err)
	}
	var theirs sdk.InitializeRequest
	if err := json.Unmarshal(params, &theirs); err != nil || theirs.ClientInfo != nil {
		t.Errorf("the SDK keeps the name too: %v", err)
	}
}
