package v1

import (
	"encoding/json"
	"testing"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/engine"
)

func TestAFieldLeftNullKeepsTheOthers(t *testing.T) {
	const values = `{"answer":null,"other":"tabs"}`
	result := json.RawMessage(`{"action":"accept","content":` + values + `}`)
	if got := (Question{kind: engine.RequestForm}).Answer(result); got.Choice != engine.Accept || string(got.Content) != values {
		t.Errorf("got %s %s", got.Choice, got.Content)
	}
	if err := json.Unmarshal(result, new(sdk.CreateElicitationResponse)); err == nil {
		t.Error("the SDK takes it too")
	}
}
