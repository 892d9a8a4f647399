package shell

import (
	"slices"
	"strings"
)

// This file is the table of prefixes: the starts of commands that a user may sensibly allow with any arguments. It lists
// what builds, tests, checks, or adds to a repository. Whatever it does not list has no prefix, which keeps out shells,
// interpreters, installers and destructive commands, known or not.

// Prefix returns the words that say what cmd does, such as "go test" or "npm run build", or "" if it has no prefix.
func (cmd *Command) Prefix() string {
	return strings.Join(cmd.Words[:prefixLength(cmd.Words)], " ")
}

// prefixLength returns how many of words make a prefix, or 0.
func prefixLength(words []string) int {
	const longestEntry = 3
	for n := min(len(words), longestEntry); n > 0; n-- {
		if slices.ContainsFunc(words[:n], func(w string) bool { return Quote(w) != w }) {
			continue
		}
		start, rest := strings.Join(words[:n], " "), words[n:]
		switch {
		case isTool(start), n > 1 && among(words[n-1], safeSubcommands(strings.Join(words[:n-1], " "))):
			return n
		case runsTask(start) && len(rest) > 0 && isSafeTask(rest[0]):
			return n + 1
		case runsTool(start) && len(rest) > 0 && isTool(rest[0]):
			return n + 1
		}
	}
	return 0
}

// isTool reports whether a program's name alone is a prefix.
func isTool(name string) bool {
	return among(name, "pytest mypy pyright ruff flake8 pylint black isort tsc eslint prettier biome jest vitest mocha "+
		"gofmt goimports gofumpt staticcheck rustfmt rspec rubocop phpunit phpstan shellcheck clang-format mkdir")
}

// safeSubcommands lists the words that make a prefix after a program.
func safeSubcommands(program string) string {
	switch program {
	case "git":
		return "status log diff show blame shortlog describe ls-files rev-parse add commit"
	case "go":
		return "build test vet fmt list doc version"
	case "go mod":
		return "tidy download verify graph why"
	case "cargo":
		return "build check test bench clippy fmt doc tree metadata nextest"
	case "npm", "pnpm", "yarn":
		return "test ls list outdated view why"
	case "bun":
		return "test"
	case "deno":
		return "test check lint fmt"
	case "node":
		return "--test"
	case "python -m", "python3 -m":
		return "pytest unittest mypy ruff flake8 pylint black isort"
	case "pip", "pip3", "uv pip":
		return "list show freeze check"
	case "dotnet", "swift", "zig":
		return "build test"
	case "mix":
		return "compile test format"
	case "golangci-lint":
		return "run fmt"
	case "cmake":
		return "--build"
	case "terraform", "tofu":
		return "fmt validate"
	case "docker", "docker compose":
		return "ps images logs"
	case "gh issue", "gh pr", "gh run", "gh release":
		return "list view status diff checks"
	}
	return ""
}

// runsTask reports whether the next word names a task that the project defines. make and its kind are left out, since
// their further words are tasks too: "make test *" would cover "make test deploy".
func runsTask(start string) bool {
	return slices.Contains([]string{"npm run", "pnpm run", "pnpm", "yarn run", "yarn", "bun run", "deno task"}, start)
}

// isSafeTask reports whether a task is named like one that builds or checks, as "test" and "build:web" are.
func isSafeTask(name string) bool {
	parts := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(":-_", r) })
	destroys := func(part string) bool {
		return among(part, "clean deploy publish release push reset drop delete remove destroy prune migrate")
	}
	if len(parts) == 0 || !strings.HasPrefix(name, parts[0]) || Quote(name) != name || strings.ContainsAny(name, "=/.") {
		return false
	}
	const safe = "build compile test tests check lint vet fmt format typecheck type types verify coverage bench e2e docs dev start"
	return among(parts[0], safe) && !slices.ContainsFunc(parts, destroys)
}

// runsTool reports whether the next word names a program. It is part of a prefix only together with a known tool.
func runsTool(start string) bool {
	return slices.Contains([]string{"npx", "bunx", "pnpm exec", "yarn exec", "uv run", "poetry run", "pipenv run", "pdm run", "bundle exec"}, start)
}
