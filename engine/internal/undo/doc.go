// Package undo records what a turn does to files, so that it can be taken back and done again.
//
// A file that a tool names is read before and after the call. A command can change anything, so the session's folders are
// compared before and after it, by package snapshot. Package activity then says which of the changes another session may
// have made. Those are recorded as uncertain, and are never taken back.
//
// Each turn has one log, a file that only grows. It holds the changes and the contents that the files had before. What
// they had after is added when the turn is undone, since until then it is in the files themselves.
//
// A file is restored only while it is exactly as the turn left it, and only once a copy of it is in a plain folder that
// the user can open. If the user saved a file while a command ran, undo cannot tell that from the command's change, so
// the copy is their way back.
//
// In the data folder, sessions/ID/undo has the logs and sessions/ID/recovered those folders. What is below undo lasts
// only as long as its process.
package undo
