package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// maxOutput bounds what Command returns.
const maxOutput = 64 << 10

// Command runs git in root with none of the repository's hooks and filters, and returns its output without the final newline.
func (g Runner) Command(ctx context.Context, root string, args ...string) (string, error) {
	options, err := g.WithoutPrograms(ctx, root)
	if err != nil {
		return "", err
	}
	var output []byte
	err = g.Run(ctx, root, "", func(r *bufio.Reader) (err error) {
		output, err = io.ReadAll(io.LimitReader(r, maxOutput))
		_, _ = io.Copy(io.Discard, r) // git must not wait for a reader
		return err
	}, slices.Concat(options, args)...)
	return strings.TrimSpace(string(output)), err
}

// WithoutPrograms returns the options that switch off the hooks and every configured filter of the work tree root.
func (g Runner) WithoutPrograms(ctx context.Context, root string) ([]string, error) {
	options := []string{"-c", "core.hooksPath=" + os.DevNull}
	err := g.Run(ctx, root, "", Each(0, func(key string) error {
		hook, isCommand := strings.CutSuffix(key, ".command")
		isHook := isCommand && strings.HasPrefix(key, "hook.")
		switch {
		case !isHook && !strings.HasPrefix(key, "filter."):
		case strings.Contains(key, "="):
			return fmt.Errorf("the setting %q cannot be switched off", key)
		case isHook:
			options = append(options, "-c", hook+".enabled=false")
		default:
			options = append(options, "-c", key+"=")
		}
		return nil
	}), "config", "--list", "--name-only", "-z")
	return options, err
}
