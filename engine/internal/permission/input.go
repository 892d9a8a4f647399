package permission

// InputNeeds returns the needs of writing text to the standard input of a running command. script is the needs that
// text would have as a command of its own.
//
// The command may be a shell or an interpreter, and may have read half a statement before, so the write counts as a
// command that could be anything: only a rule or a mode that allows all commands allows it. What script shows can only
// make the decision stricter.
func InputNeeds(command, text string, script []Need) []Need {
	needs := []Need{{Action: commandAction, Class: Command, Resource: command + " <<< " + quote(text), part: unparsed(text)}}
	for _, n := range script {
		n.Incidental = true
		needs = append(needs, n)
	}
	return needs
}
