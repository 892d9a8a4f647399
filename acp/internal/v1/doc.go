// Package v1 translates between the engine and version 1 of ACP, in the types of acp-go-sdk. It has no connection: a
// [Translator] sends through the [Thread] that it is given, so a package for another version can stand beside this one.
//
//	client.go, habits.go  what an editor can show, and how messages are changed to suit it
//	translate.go          a session's events to updates, the same way live and in a replay
//	tool.go, update.go    the updates for tool calls, and the others
//	question.go           permission requests and elicitations, and their answers
//	content.go            content blocks, both ways
//	pickers.go            modes and config options
//
// Three things do not go through the SDK's types:
//
//   - A form is sent as a formRequest, because the SDK sorts a form's fields by name (TestFormKeepsTheOrderOfItsFields).
//   - Its answer is read as a formResponse, because the SDK refuses all values if one is null
//     (TestAFieldLeftNullKeepsTheOthers).
//   - A prompt that may be wrong is read a second time. The SDK does not say which block is wrong, takes a text block
//     without text for an empty one (TestBadBlockIsNamed), and refuses a resource without a uri (TestResourceNeedsNoURI).
package v1
