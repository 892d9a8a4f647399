package shell

import (
	"slices"
	"strings"
)

// "CI=1 timeout 60 npm test" runs the same program on the same arguments as "npm test", which is its plain command.

// harmlessVariables change how a program reports or behaves, but not which code it loads or runs.
const harmlessVariables = "CI TZ LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME TERM COLUMNS LINES " +
	"NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE DEBUG VERBOSE LOG_LEVEL PORT SOURCE_DATE_EPOCH " +
	"NODE_ENV NODE_NO_WARNINGS NODE_DISABLE_COLORS RAILS_ENV RACK_ENV MIX_ENV APP_ENV " +
	"RUST_BACKTRACE RUST_LIB_BACKTRACE RUST_LOG RUST_TEST_THREADS RUST_MIN_STACK CARGO_TERM_COLOR CARGO_INCREMENTAL " +
	"CGO_ENABLED GOOS GOARCH GOARM GOAMD64 GOMAXPROCS GOMEMLIMIT GOGC GOTRACEBACK GO111MODULE " +
	"PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONUTF8 PYTHONFAULTHANDLER OMP_NUM_THREADS"

// Plain returns the command without the harmless variables and wrappers in front of it. That is cmd itself if it has none.
func (cmd *Command) Plain() *Command {
	if cmd.wrapped != nil && !cmd.Opaque {
		return cmd.wrapped.Plain()
	}
	return cmd.WithoutVariables()
}

// WithoutVariables returns the command without the variables that it sets, if all are harmless, and otherwise cmd itself.
func (cmd *Command) WithoutVariables() *Command {
	if cmd.bareText == "" {
		return cmd
	}
	bare := *cmd
	bare.Text, bare.Source, bare.Assigns, bare.bareText = cmd.bareText, cmd.bareSource, false, ""
	return &bare
}

// areHarmless reports whether each assignment sets a harmless variable. A path is refused as a value, since a locale or a
// terminal can be loaded from one.
func areHarmless(assigns []word) bool {
	return !slices.ContainsFunc(assigns, func(a word) bool {
		name, value, _ := strings.Cut(a.text, "=")
		isPath := strings.ContainsAny(value, `/\`) && name != "TZ"
		return !a.certain() || !among(name, harmlessVariables) || isPath
	})
}

// isHarmlessWrapper reports whether a program only runs its operands, with at most another limit, priority or buffering.
func isHarmlessWrapper(program word, inv invocation) bool {
	var options string
	switch program.text {
	case "timeout", "gtimeout":
		options = "-s -k --foreground --preserve-status"
	case "nice":
		options = "-n"
	case "time", "/usr/bin/time":
		options = "-f -p -v -l"
	case "stdbuf":
		options = "-i -o -e"
	case "env":
		// A lone - empties the environment, as -i does.
		return len(inv.options) == 0 && len(inv.words) > 0 && inv.words[0].text != "-"
	default:
		return false
	}
	return !slices.ContainsFunc(inv.options, func(o option) bool { return !among(o.names[0], options) })
}
