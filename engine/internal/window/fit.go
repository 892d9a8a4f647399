package window

import "fmt"

// Fit makes room if the window is nearly full: by pruning if that is enough, and else by compaction.
func Fit(s Session) error {
	info, used := s.Model(), s.Used()
	if used <= limit(info) {
		return nil
	}
	// Pruning that leaves the window tight is not applied. It would cost the provider's cache for little, and the summary
	// that soon followed would be written from placeholders.
	entries := s.History()
	pruned := prune(entries, info)
	if freed := tokens(entries...) - tokens(pruned...); used-freed <= limit(info)-info.ContextWindow/5 {
		s.Inform("The context was nearly full, so old tool output was dropped from it.")
		return s.Replace(pruned)
	}
	if fixed := s.Fixed(); fixed > limit(info)-info.ContextWindow/10 {
		s.WarnOnce(fmt.Sprintf("Tools and instructions alone take about %d of this model's %d tokens of context. "+
			"Give it a larger context, switch some tools off, or shorten the instructions: /context shows their sizes.",
			fixed, info.ContextWindow))
		if used-fixed < info.ContextWindow/4 {
			return nil // a summary would be no smaller
		}
	}
	_, err := compact(s, compaction{keep: usualKeep(s), announcement: "The context is nearly full. Compacting the conversation…"})
	return err
}
