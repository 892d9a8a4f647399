package record

import "bulkhead/engine/internal/store"

// PlanEntry is engine.PlanEntry as it is stored.
type PlanEntry struct {
	Content string `json:"content"`
	Status  string `json:"status"`
}

// Plan returns the model's todo list. The caller must not change it.
func (r *Record) Plan() []PlanEntry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.state.Plan
}

// SetPlan replaces the todo list.
func (r *Record) SetPlan(plan []PlanEntry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.Plan = plan
	return r.commit(store.Change{}, newEvent(typePlan, payload{Plan: plan}))
}
