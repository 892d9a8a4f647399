package acp

import v1 "bulkhead/acp/internal/v1"

// editor is what we know of the editor. It is replaced whole, never changed.
type editor struct {
	v1.Capabilities
	habits
}

// habits is how an editor behaves, where no capability says so. Each field describes the editor, and its comment says
// what we do about it.
type habits struct {
	display v1.Habits

	// losesUnsavedChanges, by reading a file from the disk but writing it into the buffer: we use the disk ourselves.
	losesUnsavedChanges bool
	// opensUnusedSessions, one with every chat: we do not list sessions without a title.
	opensUnusedSessions bool
	// warnsOfCancelRequest, as of any unknown method: we do not send $/cancel_request.
	warnsOfCancelRequest bool
	// resendsStoppedPrompt, ahead of the next one: we take it out.
	resendsStoppedPrompt bool
	// putsMessageLast, after its rules and shared files: we move it to the front.
	putsMessageLast bool
	// mayBeAvante: we check each prompt for avante's wrapping.
	mayBeAvante bool
}

// avante sends no name. It is recognized by its prompts, and so only from the first of them on.
const avante = "avante.nvim"

// habitsOf is the table of editors, by clientInfo.name.
func habitsOf(name string) habits {
	switch name {
	case "zed":
		return habits{
			display: v1.Habits{RendersMarkdown: true, ShowsIdleMessages: true, HidesAuthErrors: true, MissesEarlyCommands: true},
		}
	case "CodeCompanion.nvim":
		return habits{
			display:             v1.Habits{CutsTitleAtColon: true, AsksWithTitleOnly: true, NamesOptionsByKind: true},
			losesUnsavedChanges: true, opensUnusedSessions: true, resendsStoppedPrompt: true, putsMessageLast: true,
		}
	case "agent-shell":
		return habits{
			display:             v1.Habits{ShowsIdleMessages: true, AsksWithRawCommand: true},
			opensUnusedSessions: true,
		}
	case avante:
		return habits{
			display:              v1.Habits{ShowsIdleMessages: true, HidesThinkCalls: true, MisreadsAlways: true, HidesNewFileDiffs: true},
			warnsOfCancelRequest: true, mayBeAvante: true,
		}
	case "":
		return habits{mayBeAvante: true}
	}
	return habits{}
}
