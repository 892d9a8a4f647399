package acp

import (
	"context"
	"errors"

	sdk "github.com/coder/acp-go-sdk"
)

func (a *agent) readFile(ctx context.Context, sessionID, path string) (string, error) {
	// An answer without content must not pass for an empty file, which an edit would then save.
	var file struct{ Content *string }
	request := sdk.ReadTextFileRequest{SessionId: sdk.SessionId(sessionID), Path: path}
	if err := a.conn.Call(ctx, sdk.ClientMethodFsReadTextFile, request, &file); err != nil {
		return "", err
	}
	if file.Content == nil {
		return "", errors.New("the editor's answer has no content")
	}
	return *file.Content, nil
}

func (a *agent) writeFile(ctx context.Context, sessionID, path, content string) error {
	request := sdk.WriteTextFileRequest{SessionId: sdk.SessionId(sessionID), Path: path, Content: content}
	return a.conn.Call(ctx, sdk.ClientMethodFsWriteTextFile, request, nil)
}
