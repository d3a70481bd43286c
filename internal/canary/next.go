package canary

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/canary/evidence"
	"github.com/berth/berth/internal/canary/objects"
)

// OnRequest is the reason of an abort that a person or the operator has asked for.
const OnRequest = "the canary was aborted on request"

const notReady = "the canary's pods are not ready"

// Begin returns the first state. Each service needs only its name and its replicas.
func (r Rules) Begin(stable int, services []Service, now time.Time) State {
	s := State{Stable: stable, Phase: Starting, Task: Isolate, Since: now, Services: slices.Clone(services)}
	r.size(&s, func(Service) int32 { return 0 })
	return s
}

// Next returns the state that follows a task. Its task is the same again if there is nothing to do
// but watch on, if a person must decide, or if it has failed and cannot be given up.
func (r Rules) Next(s State, seen Observation, now time.Time) State {
	before := s.Task
	s.Services = slices.Clone(s.Services)
	for i, service := range s.Services {
		s.Services[i].Restarts = service.Restarts.after(seen.Pods[service.Name])
	}
	switch {
	case s.CanAbort() && seen.Decision.Choice == Abort:
		s = s.Aborted(OnRequest)
	case s.IsOpen() && seen.Failure != "":
		s = s.Aborted(seen.Failure)
	case seen.Failure != "":
	case s.Task == Watch, s.Task == Wait:
		r.judge(&s, seen, now)
	default:
		r.proceed(&s, now)
	}
	if s.Task != before {
		s.Since = now
	}
	return s
}

// Aborted returns the state that takes the canaries out, whatever the phase.
func (s State) Aborted(reason string) State {
	s.Services = slices.Clone(s.Services)
	s.Phase, s.Reason = Aborting, reason
	s.unroute()
	return s
}

func (s *State) unroute() {
	s.Task = Unroute
	for i := range s.Services {
		s.Services[i].Routed, s.Services[i].Weight = false, 0
	}
}

// proceed follows a task that has only one good end.
func (r Rules) proceed(s *State, now time.Time) {
	switch s.Task {
	case Isolate:
		s.Task = Scale
	case Scale:
		s.Task = Route
		for i, service := range s.Services {
			if s.Services[i].Routed = true; s.Phase == Stepping {
				s.Services[i].Weight = r.weight(service.Name, r.steps()[s.Step].rank)
			}
		}
	case Route:
		if s.Task = Test; s.Phase == Stepping {
			s.Task = Watch
			for i, service := range s.Services {
				s.Services[i].Seen = service.Evidence.Total.Canary.Requests
				if !service.Read.After(s.Since) { // otherwise it was resumed, and counts already
					s.Services[i].Read = now
				}
			}
		}
	case Test:
		r.enter(s, 0)
	case Unroute:
		if s.Task = Remove; s.Phase == Promoting && !s.Rolled {
			s.Task, s.Rolled = Roll, true
		}
	case Roll:
		if s.Task = Remove; slices.ContainsFunc(s.Services, func(service Service) bool { return service.Routed }) {
			s.unroute()
		}
	case Remove:
		s.Task = Done
	}
}

// enter begins a step, or the promotion after the last.
func (r Rules) enter(s *State, at int) {
	steps := r.steps()
	switch s.Reason = ""; {
	case at >= len(steps):
		promote(s)
	case steps[at].confirm:
		s.Step, s.Phase, s.Task = at, Confirming, Wait
	default:
		s.Step, s.Phase, s.Task = at, Stepping, Scale
		r.size(s, func(service Service) int32 { return r.weight(service.Name, steps[at].rank) })
	}
}

// size never takes a pod away, since the weight changes only afterwards.
func (r Rules) size(s *State, weight func(Service) int32) {
	for i, service := range s.Services {
		s.Services[i].Pods = max(service.Pods, objects.Replicas(r.Services[service.Name], service.Replicas, weight(service)))
	}
}

// promote keeps a weight of 100 while the stable pods roll, so that no request returns to the old version.
func promote(s *State) {
	s.Phase, s.Reason = Promoting, ""
	if slices.ContainsFunc(s.Services, func(service Service) bool { return service.Weight == 100 }) {
		s.Task, s.Rolled = Roll, true
	} else {
		s.unroute()
	}
}

// judge looks at the new windows and the pods first, so that nobody promotes what has failed meanwhile.
func (r Rules) judge(s *State, seen Observation, now time.Time) {
	full, onward := seen.Decision.Choice == PromoteFull, seen.Decision == Decision{Promote, s.Step}
	due := s.Task == Watch && now.Sub(s.Since) >= r.hold()
	fault := r.weigh(s, seen.Windows)
	if full {
		fault = ""
	}
	// Only when a step is to end, so that the stable pods have had time to show the same trouble.
	for i, service := range s.Services {
		if restarted := service.Restarts.fault(s.Stable); restarted != "" && fault == "" && (full || onward || due) {
			s.Services[i].Fault, fault = restarted, restarted
		}
	}
	switch ready := len(seen.Unready) == 0; {
	case fault != "":
		*s = s.Aborted(fault)
	case (full || onward) && !ready && s.Task == Wait:
		s.Reason = seen.Unready[0] + ": " + notReady
	case full && ready:
		promote(s)
	case onward && ready:
		next := s.Step + 1
		if steps := r.steps(); s.Task == Wait && next < len(steps) && steps[next].confirm {
			next++ // that is what the person has just done
		}
		r.enter(s, next)
	case due:
		r.conclude(s, seen.Unready, now)
	}
}

// weigh adds windows to the evidence, and returns the first fault that it shows.
func (r Rules) weigh(s *State, windows map[string][]evidence.Window) (fault string) {
	for i := range s.Services {
		service := &s.Services[i]
		for _, window := range windows[service.Name] {
			service.Evidence, service.Read = service.Evidence.Add(window, r.test(*service)), service.Read.Add(r.Window())
			if verdict := service.Evidence.Verdict(); verdict.Outcome == evidence.Fail {
				if service.Fault = r.faultOf(*service, verdict, s.Stable); fault == "" {
					fault = service.Fault
				}
				break
			}
		}
	}
	return fault
}

func (r Rules) faultOf(s Service, verdict evidence.Verdict, stable int) string {
	switch c := r.Services[s.Name]; {
	case verdict.Check == evidence.Latency:
		return fmt.Sprintf("the canary takes longer than %s far more often than revision %d", c.Latency, stable)
	case s.Weight == 100:
		return fmt.Sprintf("the canary fails more than %d%% of its requests", c.Ceiling)
	}
	return fmt.Sprintf("the canary fails far more often than revision %d", stable)
}

// conclude ends a step whose hold is over, if all services are through or the time is up.
func (r Rules) conclude(s *State, unready []string, now time.Time) {
	late := now.Sub(s.Since) >= r.patience()
	var fault, doubt string
	for i, service := range s.Services {
		lack, inconclusive := r.lack(*s, service), r.Services[service.Name].Inconclusive
		if slices.Contains(unready, service.Name) {
			lack, inconclusive = notReady, "abort"
		}
		switch {
		case lack == "":
		case !late:
			return
		case inconclusive == "abort":
			s.Services[i].Fault, fault = lack, lack
		case inconclusive == "promote":
			s.Services[i].Doubt = lack
		default:
			doubt = service.Name + ": " + lack
		}
	}
	switch {
	case fault != "":
		*s = s.Aborted(fault)
	case doubt != "":
		s.Phase, s.Task, s.Reason = Confirming, Wait, doubt
	default:
		r.enter(s, s.Step+1)
	}
}

// lack says what keeps a service from the next step. An early step has little traffic, so it need
// only show nothing suspect.
func (r Rules) lack(s State, service Service) string {
	switch verdict := service.Evidence.Verdict(); {
	case r.Services[service.Name].Metrics == nil, service.Weight == 0:
	case service.Read.Sub(s.Since) < r.hold():
		return "the canary's counters could not be read"
	case service.Evidence.Total.Canary.Requests == service.Seen:
		return "the canary has had no requests"
	case verdict.Suspect:
		return "the canary looks worse, though that is not certain"
	case verdict.Outcome != evidence.Pass && r.isLast(service.Name, s.Step):
		return "the canary has had too few requests to tell"
	}
	return ""
}
