package release

import (
	"context"
	"slices"
)

// task is a piece of work that begins when those before it have succeeded.
type task struct {
	after []*task
	do    func(context.Context) bool // nil for a task that only joins others
	done  chan struct{}
	ok    bool
}

// unit is a workload with the objects that go with it.
type unit struct {
	serving []*step
	main    *step // nil for a job that is started by hand
	applied *task
	ready   *task
}

// schedule is the tasks of an execution, and what waits for what.
type schedule struct {
	order
	e     *execution
	tasks []*task
}

func (s *schedule) add(do func(context.Context) bool, after ...*task) *task {
	t := &task{after: after, do: do, done: make(chan struct{})}
	s.tasks = append(s.tasks, t)
	return t
}

func (s *schedule) applyAll(steps []*step, after ...*task) *task {
	return s.add(func(ctx context.Context) bool { return s.e.applyAll(ctx, steps) }, after...)
}

func (s *schedule) follow(step *step, after ...*task) *task {
	return s.add(func(context.Context) bool { return s.e.follow(step) }, after...)
}

func (s *schedule) addUnit(u *unit, after *task) {
	u.applied = s.add(func(ctx context.Context) bool { return s.e.applyUnit(ctx, u) }, after)
	u.ready = u.applied
	if u.main != nil {
		u.ready = s.follow(u.main, u.applied)
	}
}

func (e *execution) newSchedule() *schedule {
	s := &schedule{order: e.newOrder(), e: e}
	phases, named, loose := s.sort()

	foundation := s.applyAll(phases[phaseFoundation])
	established := s.add(nil, foundation)
	for _, step := range phases[phaseFoundation] {
		established.after = append(established.after, s.follow(step, foundation))
	}
	prepared := s.applyAll(phases[phaseBound], s.applyAll(phases[phaseBase], established))
	migrated := s.add(nil, prepared)
	serving := s.applyAll(phases[phaseServing], migrated)
	applied, changed, running := s.add(nil, serving), s.add(nil), s.add(nil)

	for _, u := range loose {
		s.addUnit(u, serving)
	}
	ready := map[string]*task{}
	first := map[string]*task{}
	for name, u := range named {
		if s.early[name] {
			s.addUnit(u, prepared)
		} else {
			s.addUnit(u, migrated)
		}
		first[name], ready[name] = u.applied, u.ready
	}
	for _, r := range s.runs {
		t := s.add(func(ctx context.Context) bool { return e.runJob(ctx, r) }, prepared)
		if r.job.When == whenBefore {
			migrated.after = append(migrated.after, t)
		} else {
			t.after = append(t.after, running)
		}
		first[r.workload], ready[r.workload] = t, t
	}
	needed := s.addNeeds(first, ready)

	all := slices.Clone(loose)
	for name, u := range named {
		if !s.late[name] {
			all = append(all, u)
		}
	}
	for _, u := range all {
		applied.after, running.after = append(applied.after, u.applied), append(running.after, u.ready)
		if u.main != nil && u.main.changes() {
			changed.after = append(changed.after, u.ready)
		} else if u.main != nil && !needed[u.main.workload] {
			// It may be unwell for the very reason that this deploy mends, so it is judged last.
			u.ready.after = append(u.ready.after, changed)
		}
	}

	gated := s.applyAll(phases[phaseGated], s.applyAll(phases[phaseGate], applied))
	running.after = append(running.after, gated)
	for _, step := range s.steps {
		if step.kind.IsCustom() && s.late[step.workload] {
			s.follow(step, first[step.workload], gated)
		} else if step.kind.IsCustom() {
			s.follow(step, gated)
		}
	}
	return s
}

// sort divides the steps into the units of services and jobs, those of the workloads under
// `objects`, and the rest by phase.
func (s *schedule) sort() (phases map[phase][]*step, named map[string]*unit, loose []*unit) {
	phases, named = map[phase][]*step{}, map[string]*unit{}
	for _, step := range s.steps {
		p := s.phase(step)
		switch {
		case step.workload == "" && p == phaseWorkload:
			loose = append(loose, &unit{main: step})
		case step.workload == "" || p != phaseWorkload && p != phaseServing:
			phases[p] = append(phases[p], step)
		default:
			if named[step.workload] == nil {
				named[step.workload] = &unit{}
			}
			if u := named[step.workload]; p == phaseWorkload {
				u.main = step
			} else {
				u.serving = append(u.serving, step)
			}
		}
	}
	return phases, named, loose
}

// addNeeds makes each workload wait for those that it needs, and returns which are needed. The way
// back does not wait: it is urgent, and what it restores has run together before.
func (s *schedule) addNeeds(first, ready map[string]*task) map[string]bool {
	needed := map[string]bool{}
	for name, t := range first {
		if s.restores() || s.e.readOnly {
			break
		}
		seen := map[string]bool{}
		reach(seen, name, func(next string) []string {
			if next != name && ready[next] != nil {
				t.after, needed[next] = append(t.after, ready[next]), true
				return nil
			}
			return s.target.byName[next].Needs // a job that does not run passes its needs on
		})
	}
	return needed
}

// run runs each task once those before it are done. It skips one if any of them did not succeed,
// unless it is lenient, and all that have not begun once halt has ended.
func (s *schedule) run(ctx, halt context.Context, lenient bool) {
	for _, t := range s.tasks {
		go func() {
			defer close(t.done)
			for _, earlier := range t.after {
				select {
				case <-earlier.done:
					if !earlier.ok && !lenient {
						return
					}
				case <-halt.Done():
					return
				}
			}
			t.ok = halt.Err() == nil && (t.do == nil || t.do(ctx))
		}()
	}
	for _, t := range s.tasks {
		<-t.done
	}
}
