package canary

import (
	"slices"
	"time"

	"github.com/berth/berth/internal/canary/evidence"
	"github.com/berth/berth/render"
)

const (
	windowsPerHold = 8
	shortestWindow = time.Second
	longestWindow  = 15 * time.Second
	// shortestSettle outlasts the two seconds for which Traefik gathers changes.
	shortestSettle = 3 * time.Second
)

// Rules is what the description asks of the canaries of one deploy.
type Rules struct {
	Services map[string]*render.Canary
	// Timeout is how long a step waits for evidence, and Lag how far the counters are behind.
	Timeout, Lag time.Duration
}

// step is a confirmation, or each service's weight of a rank.
type step struct {
	confirm bool
	rank    int
}

// steps lines the services' weights up by rank. All wait wherever one asks for a confirmation.
func (r Rules) steps() (steps []step) {
	confirms, ranks := map[int]bool{}, 0
	for _, c := range r.Services {
		rank := 0
		for _, s := range c.Steps {
			if s.Confirm {
				confirms[rank] = true
			} else {
				rank++
			}
		}
		ranks = max(ranks, rank)
	}
	for rank := range ranks + 1 {
		if confirms[rank] {
			steps = append(steps, step{confirm: true})
		}
		if rank < ranks {
			steps = append(steps, step{rank: rank})
		}
	}
	return steps
}

// Steps returns how many steps the services share.
func (r Rules) Steps() int { return len(r.steps()) }

// weight returns a service's weight of a rank. One with fewer steps stays at its last.
func (r Rules) weight(service string, rank int) (weight int32) {
	for _, s := range r.Services[service].Steps {
		if !s.Confirm && rank >= 0 {
			weight, rank = s.Weight, rank-1
		}
	}
	return weight
}

// isLast reports whether the stable version gets no more traffic after a step, so that the step must bring proof.
func (r Rules) isLast(service string, at int) bool {
	later := r.steps()[at+1:]
	i := slices.IndexFunc(later, func(s step) bool { return !s.confirm })
	return i < 0 || r.weight(service, later[i].rank) == 100
}

func (r Rules) hold() (longest time.Duration) {
	for _, c := range r.Services {
		longest = max(longest, c.Hold)
	}
	return longest
}

// Window returns the length of the windows in which requests are counted.
func (r Rules) Window() time.Duration {
	return min(max(r.hold()/windowsPerHold, shortestWindow), longestWindow).Truncate(time.Second)
}

// Settle returns how long proxies get to follow a route. That is also the canary's warm-up.
func (r Rules) Settle() time.Duration { return max(r.Window(), shortestSettle) }

// patience is the timeout, if that leaves time to read the whole hold.
func (r Rules) patience() time.Duration { return max(r.Timeout, r.hold()+r.Lag+2*r.Window()) }

// Due returns how many whole windows follow a service's Read.
func (r Rules) Due(s Service, now time.Time) int {
	if r.Services[s.Name].Metrics == nil || s.Weight == 0 || s.Read.IsZero() {
		return 0
	}
	return max(int(now.Add(-r.Lag).Sub(s.Read)/r.Window()), 0)
}

func (r Rules) test(s Service) evidence.Rules {
	own := r.Services[s.Name]
	rules := evidence.Rules{Ceiling: float64(own.Ceiling) / 100, Latency: own.Latency > 0, Alone: s.Weight == 100}
	for _, c := range r.Services {
		if c.Metrics != nil {
			if rules.Checks++; c.Latency > 0 {
				rules.Checks++
			}
		}
	}
	return rules
}
