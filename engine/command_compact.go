package engine

func compactCommand(t *turn, focus string) (_ []Block, err error) {
	if t.model, err = t.s.openModel(t.ctx); err != nil {
		return nil, err
	}
	before := t.used()
	compacted, err := t.compact(t.recent()/2, focus, "Compacting the conversation…")
	if compacted {
		t.say("Compacted: the context went from about %d to %d tokens.", before, t.used())
	} else if err == nil {
		t.say("There is nothing to compact yet.")
	}
	return nil, err
}
