package canary

import (
	"slices"

	"github.com/berth/berth/internal/canary/evidence"
)

// IsBetweenLooks reports whether the canaries may have traffic during a task that reads no counters.
func (s State) IsBetweenLooks() bool {
	return s.Phase == Stepping && (s.Task == Scale || s.Task == Route)
}

// Resumed returns a state that was left between two looks, with what it has served since counted against it.
// A new weight counts from when it would have settled. read returns the windows that are due.
func (r Rules) Resumed(s State, read func(State) map[string][]evidence.Window) State {
	s.Services = slices.Clone(s.Services)
	for i, service := range s.Services {
		if s.Task == Route && !service.Read.After(s.Since) {
			s.Services[i].Read = s.Since.Add(r.Settle())
		}
	}
	if fault := r.weigh(&s, read(s)); fault != "" {
		return s.Aborted(fault)
	}
	return s
}
