# List the recipes.
default:
    @just --list

# Build bin/bulkhead.
build:
    CGO_ENABLED=0 go build -trimpath -o bin/bulkhead ./cmd/bulkhead

# Run the tests; `just test -race` passes flags on.
test *flags:
    go test {{flags}} ./...

# Run golangci-lint and go vet.
lint:
    .ci/lint
    go vet ./...

# Show two sessions with same-name servers, with no key and no network.
demo:
    go run ./fixtures/demo

# Run the Go benchmarks.
bench pattern=".":
    go test -p 1 -run '^$' -bench '{{pattern}}' -benchmem ./...

# Run the fault tests at full length.
soak:
    go test ./e2e/soak -v -timeout 60m -full

# Fuzz every parser, each for the given time.
fuzz time="2m":
    #!/usr/bin/env bash
    set -euo pipefail
    git grep -o '^func Fuzz[A-Za-z]*' | while IFS=: read -r file target; do
        go test "./$(dirname "$file")" -run '^$' -fuzz "^${target#func }\$" -fuzztime {{time}}
    done

# Run the MCP project's client scenarios. Needs Node.js 22.
conformance:
    fixtures/conformance/run.sh

# Score an agent and a real model on small coding tasks. Runs the model's commands: use a container.
[positional-arguments]
eval *args: build
    go run ./fixtures/eval "$@"

# Build the archives, checksums and registry manifest in dist/.
release *flags:
    go run ./internal/release {{flags}}
