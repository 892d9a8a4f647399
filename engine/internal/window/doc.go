// Package window keeps a session's history within its model's context window, and gets it past a provider that refuses
// it. All arithmetic of the window is here.
//
// Before each request, [Fit] makes room if the window is nearly full. It prunes old tool output if that frees enough,
// and otherwise compacts: the model summarizes the older messages, and the summary takes their place. What a summary
// must not paraphrase, such as an approved plan, is pinned, and survives both word for word. When a request fails, a
// [Rescue] tries one remedy after another.
//
// The package works on lists of entries that never change, and reaches the session only through [Session].
package window
