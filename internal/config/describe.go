package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"bulkhead/internal/config/jsonc"
	"bulkhead/internal/rule"
)

// describe lists what an unexpanded file would do only if trusted. No lines means that it needs no trust.
func describe(d *document, root *jsonc.Value) []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, name := range slices.Sorted(maps.Keys(d.MCP.Servers)) {
		if line := describeServer(name, d.MCP.Servers[name]); line != "" {
			add("%s", line)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(d.Providers)) {
		if p := d.Providers[id]; p.BaseURL != "" {
			add("send prompts, code and the key of the provider %q to %s%s", id, shownURL(p.BaseURL), shownPairs("headers", p.Headers))
		} else {
			add("change the provider %q%s", id, shownPairs("headers", p.Headers))
		}
	}
	if d.Model != "" {
		add("use the model %s", d.Model)
	}
	if d.Mode != "" {
		add("start sessions in the mode %s", d.Mode)
	}
	for _, name := range slices.Sorted(maps.Keys(d.MCP.Sandbox)) {
		if d.MCP.Sandbox[name].off {
			add("run the server %q outside its sandbox", name)
		}
		for _, r := range d.MCP.Sandbox[name].rules {
			add("give the sandbox of the server %q the rule: %s", name, r)
		}
	}
	for _, r := range d.Permissions.rules {
		if r.Effect != rule.Deny {
			add("add the rule: %s", r)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Tools.on)) {
		if d.Tools.on[name] {
			add("switch on the tool %s", name)
		}
	}
	if len(d.Bash.PassEnv) > 0 {
		add("let commands see %s", strings.Join(d.Bash.PassEnv, ", "))
	}
	if names := set(slices.Concat(slices.Collect(maps.Keys(d.MCP.Share)), slices.Collect(maps.Keys(d.MCP.IdleTimeout)))); names != nil {
		add("change how these servers are shared or stopped when idle: %s", strings.Join(names, ", "))
	}
	if references := set(referencesIn(root)); references != nil {
		add("read %s", strings.Join(references, ", "))
	}
	return lines
}

// describeServer describes a broken entry too: it may become valid once a reference is expanded.
func describeServer(name string, e serverEntry) string {
	switch {
	case e.onlySwitches() && e.off():
		return ""
	case e.onlySwitches():
		return fmt.Sprintf("switch on the server %q", name)
	case len(e.Command.words) == 0 && e.URL == "":
		return ""
	}
	var parts []string
	if len(e.Command.words) > 0 {
		line := fmt.Sprintf("start the server %q: %s", name, shownCommand(slices.Concat(e.Command.words, e.Args)))
		if e.Cwd != "" {
			line += ", in " + e.Cwd
		}
		if e.EnvFile != "" {
			line += ", with the variables in " + e.EnvFile
		}
		parts = append(parts, line+shownPairs("variables", overlay(maps.Clone(e.Command.env), e.Environment)))
	}
	if e.URL != "" {
		line := fmt.Sprintf("connect to the server %q at %s%s", name, shownURL(e.URL), shownPairs("headers", e.Headers))
		if e.OAuth.MetadataURL != "" {
			line += ", signing in through " + shownURL(e.OAuth.MetadataURL)
		}
		parts = append(parts, line)
	}
	return strings.Join(parts, "; ")
}

// referencesIn lists the variables and files that a tree names, without their defaults.
func referencesIn(v *jsonc.Value) (names []string) {
	if _, name, ok := bareVariable(v.Text); ok {
		names = append(names, "the variable "+name)
	}
	for _, p := range placeholders(v.Text) {
		_, predefined := new(expander).predefined(p.name)
		if p.source == "file" {
			names = append(names, "the file "+p.name)
		} else if p.source == "env" || p.source == "" && !predefined {
			names = append(names, "the variable "+p.name)
		}
	}
	for _, item := range v.Items {
		names = append(names, referencesIn(item)...)
	}
	for _, m := range v.Members {
		names = append(names, referencesIn(m.Value)...)
	}
	return names
}
