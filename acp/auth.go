package acp

import (
	"context"
	"errors"
	"os"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"bulkhead/acp/internal/rpc"
	v1 "bulkhead/acp/internal/v1"
	"bulkhead/engine"
)

const (
	authByKey      = "api-key"
	authInTerminal = "login"
)

// authMethods lists the way to enter a key first, since an editor shows the first as its default.
func authMethods(c v1.Capabilities) []sdk.AuthMethod {
	methods := []sdk.AuthMethod{{Agent: &sdk.AuthMethodAgent{
		Id: authByKey, Name: "Use my API key or local model",
		Description: new("Set a provider's key, such as ANTHROPIC_API_KEY, run `bulkhead auth login`, or name a local model in the settings."),
	}}}
	const name, description = "Enter an API key", "Choose a provider and store its key on this computer."
	args := []string{"auth", "login"}
	var meta sdk.Meta
	if c.CommandAuth {
		if self, err := os.Executable(); err == nil {
			_ = meta.Set("terminal-auth", struct { // Strings always encode.
				Label   string   `json:"label"`
				Command string   `json:"command"`
				Args    []string `json:"args"`
			}{name, self, args})
		}
	}
	switch {
	case c.TerminalAuth:
		return slices.Insert(methods, 0, sdk.AuthMethod{Terminal: &sdk.AuthMethodTerminalInline{
			Id: authInTerminal, Name: name, Description: new(description), Args: args, Meta: meta,
		}})
	case meta != nil:
		return slices.Insert(methods, 0, sdk.AuthMethod{Agent: &sdk.AuthMethodAgent{Id: authInTerminal, Name: name, Description: new(description), Meta: meta}})
	}
	return methods
}

// authenticate only checks that a model is usable. Keys come from the environment, the settings or `bulkhead auth login`.
func (a *agent) authenticate(r *rpc.Request, p sdk.AuthenticateRequest) (any, error) {
	if p.MethodId != authByKey && p.MethodId != authInTerminal {
		return nil, invalid("There is no auth method %.100q. Use %q.", p.MethodId, authByKey)
	}
	return sdk.AuthenticateResponse{}, a.checkModel(r.Context())
}

// checkModel uses our own working folder, because editors start us in the project, whose settings may name the model.
func (a *agent) checkModel(ctx context.Context) error {
	dir, _ := os.Getwd() // Without one, the user's settings alone count.
	_, err := a.engine.DefaultModel(ctx, dir)
	return err
}

func (a *agent) authStatus(r *rpc.Request) (any, error) { return a.accounts(r.Context()), nil }

func (a *agent) accounts(ctx context.Context) sdk.UnstableAuthStatusResponse {
	status := sdk.UnstableAuthStatusResponse{State: "authenticated"}
	if err := a.checkModel(ctx); errors.Is(err, engine.ErrNoModel) {
		status.State = "unauthenticated"
	} else if err != nil {
		status.State = "unknown"
	}
	for _, p := range a.engine.Providers() {
		if p.Source != "" {
			status.Accounts = append(status.Accounts, sdk.UnstableAuthAccount{
				Label: providerName(p), Description: new(keySource(p)), Active: new(p.Usable),
			})
		}
	}
	return status
}

func keySource(p engine.Provider) string {
	switch p.Source {
	case "environment":
		return "From the variable " + p.KeyVar
	case "stored":
		return "Stored by bulkhead auth login"
	}
	return "From the " + p.Source
}

// logout forgets the stored keys. One in the environment or the settings is the user's to remove.
func (a *agent) logout(r *rpc.Request) (any, error) {
	before := a.accounts(r.Context())
	for _, p := range a.engine.Providers() {
		if p.Source == "" {
			continue
		}
		if err := a.engine.SetKey(p.ID, ""); err != nil {
			return nil, err
		}
	}
	if after := a.accounts(r.Context()); after.State != before.State || len(after.Accounts) != len(before.Accounts) {
		a.conn.Notify(sdk.ClientMethodAuthStatusUpdate, sdk.UnstableAuthStatusUpdateNotification{State: after.State, Accounts: after.Accounts})
	}
	return sdk.LogoutResponse{}, nil
}
