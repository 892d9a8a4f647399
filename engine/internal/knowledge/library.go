// Package knowledge reads what people write for coding agents: instructions, skills, slash commands and agents.
//
// It looks where bulkhead keeps them and where Claude Code, opencode, Codex and Gemini CLI do, in the user's home and
// from a repository's root down to the session's folder. A repository is not trusted: its files cannot lead outside it,
// and its agents can only give rights up. The session's [Guard] decides which files may be read, and masks their
// secrets. Nothing here runs a program or fails; a file that cannot be used is named in [Library.Problems].
package knowledge

import (
	"fmt"
	"maps"
	"slices"

	"bulkhead/internal/textfile"
)

const (
	// maxEntries is how many skills, commands or agents a library holds, of each.
	maxEntries  = 500
	maxProblems = 20
)

// Library is all that was found. Instructions go from the general to the specific; the rest is sorted by name.
type Library struct {
	Instructions []Document
	Skills       []Skill
	Commands     []Command
	Agents       []Agent
	Problems     []string
}

// DefinedAgents returns the agents that files define.
func (l *Library) DefinedAgents() []Agent {
	return slices.DeleteFunc(slices.Clone(l.Agents), func(a Agent) bool { return a.builtIn })
}

// Load reads the library as it is now.
func Load(p Places, g Guard) *Library {
	l := &loader{guard: g, skills: map[string]Skill{}, commands: map[string]Command{}, agents: map[string]Agent{}}
	repository := p.boundary()
	l.userInstructions(p)
	for _, folder := range p.folders() {
		l.folderInstructions(folder, importer{boundary: repository, home: p.Home}, true)
	}
	// The first of a name wins. For skills and commands that is the nearest; for agents it is the user's, whose
	// restrictions a repository could otherwise replace.
	user, project := p.userDirs(), p.projectDirs(repository)
	for _, s := range slices.Concat(user, project) {
		l.readAgents(s)
	}
	for _, s := range slices.Concat(project, user) {
		l.readSkills(s)
		l.readCommands(s)
	}
	return l.library()
}

// loader gathers one library.
type loader struct {
	guard        Guard
	instructions []Document
	included     []string // the real paths of instructions
	size         int      // of instructions
	skills       map[string]Skill
	commands     map[string]Command
	agents       map[string]Agent
	problems     []string
	unlisted     int // the problems beyond maxProblems
	bytesRead    int
}

func (l *loader) library() *Library {
	lib := &Library{Instructions: l.instructions, Problems: l.listProblems()}
	for _, s := range byName(l.skills) {
		if !s.userOnly {
			lib.Skills = append(lib.Skills, s)
		}
		if !s.modelOnly {
			addMissing(l.commands, s.Name, s.command())
		}
	}
	addMissing(l.commands, "init", initCommand())
	for _, a := range builtinAgents() {
		addMissing(l.agents, a.Name, a)
	}
	lib.Commands, lib.Agents = byName(l.commands), byName(l.agents)
	return lib
}

func (l *loader) report(path string, err error) {
	problem := fmt.Sprintf("%s: %v", path, textfile.Cause(err))
	switch {
	case slices.Contains(l.problems, problem):
	case len(l.problems) < maxProblems:
		l.problems = append(l.problems, problem)
	default:
		l.unlisted++
	}
}

func (l *loader) listProblems() []string {
	if l.unlisted == 0 {
		return l.problems
	}
	return append(l.problems, fmt.Sprintf("%d more such problem(s) will be named once these are solved.", l.unlisted))
}

// addEntry adds an entry unless its name is taken or the library is full.
func addEntry[T any](l *loader, entries map[string]T, path, name string, entry T) {
	if _, taken := entries[name]; !taken && len(entries) >= maxEntries {
		l.report(path, fmt.Errorf("left out: there are %d of its kind already", maxEntries))
		return
	}
	addMissing(entries, name, entry)
}

func addMissing[T any](entries map[string]T, name string, entry T) {
	if _, taken := entries[name]; !taken {
		entries[name] = entry
	}
}

func byName[T any](entries map[string]T) []T {
	var list []T
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		list = append(list, entries[name])
	}
	return list
}
