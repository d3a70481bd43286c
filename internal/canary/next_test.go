package canary_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/internal/canary"
	"github.com/berth/berth/internal/canary/evidence"
	"github.com/berth/berth/render"
)

// steps takes 0 for a confirmation.
func steps(weights ...int32) *render.Canary {
	c := &render.Canary{Hold: 80 * time.Second, Ceiling: 5, Inconclusive: "confirm", Service: "canary", Weighted: true, Metrics: &render.Metrics{}}
	for _, weight := range weights {
		c.Steps = append(c.Steps, render.CanaryStep{Weight: weight, Confirm: weight == 0})
	}
	return c
}

// course drives the rules as the engine does, with a clock of its own.
type course struct {
	canary.Rules
	state canary.State
	now   time.Time
}

func begin(services ...*render.Canary) *course {
	c := &course{Rules: canary.Rules{Services: map[string]*render.Canary{}, Timeout: 10 * time.Minute, Lag: time.Second}, now: time.Unix(1e9, 0).UTC()}
	var states []canary.Service
	for i, service := range services {
		c.Services[fmt.Sprint(i)], states = service, append(states, canary.Service{Name: fmt.Sprint(i), Replicas: 10})
	}
	c.state = c.Begin(7, states, c.now)
	return c
}

// observe lets a window pass, in which so many requests come to each service, and a share of the canaries' fail.
func (c *course) observe(requests int64, failing float64) canary.Observation {
	c.now = c.now.Add(c.Window())
	seen := canary.Observation{Windows: map[string][]evidence.Window{}}
	for _, s := range c.state.Services {
		n := requests * int64(s.Weight) / 100
		seen.Windows[s.Name] = slices.Repeat([]evidence.Window{{
			Canary: evidence.Count{Requests: n, Errors: int64(failing * float64(n))}, Stable: evidence.Count{Requests: requests - n},
		}}, c.Due(s, c.now))
	}
	return seen
}

func TestTheOrderOfTasks(t *testing.T) {
	const start = "isolate scale route test "
	with := func(c *render.Canary, change func(*render.Canary)) *render.Canary { change(c); return c }
	for name, tt := range map[string]struct {
		services []*render.Canary
		requests int64
		failing  float64
		want     string
	}{
		"good":       {[]*render.Canary{steps(10, 50)}, 1000, 0, start + "scale route watch[10] scale route watch[50] unroute roll remove"},
		"bad":        {[]*render.Canary{steps(10, 50)}, 1000, 0.2, start + "scale route watch[10] unroute remove"},
		"blue-green": {[]*render.Canary{steps(0, 100)}, 1000, 0, start + "wait[0] scale route watch[100] roll unroute remove"},
		"no traffic": {[]*render.Canary{steps(50)}, 0, 0, start + "scale route watch[50] wait[50] unroute roll remove"},
		"thin, abort": {
			[]*render.Canary{with(steps(10, 50), func(c *render.Canary) { c.Inconclusive = "abort" })}, 10, 0,
			start + "scale route watch[10] scale route watch[50] unroute remove",
		},
		"thin, promote": {
			[]*render.Canary{with(steps(50), func(c *render.Canary) { c.Inconclusive = "promote" })}, 10, 0,
			start + "scale route watch[50] unroute roll remove",
		},
		"no counters": {
			[]*render.Canary{with(steps(50), func(c *render.Canary) { c.Metrics = nil })}, 0, 0,
			start + "scale route watch[50] unroute roll remove",
		},
		"two services": {
			[]*render.Canary{steps(5, 25, 0, 50), steps(30)}, 1000, 0,
			start + "scale route watch[5 30] scale route watch[25 30] wait[25 30] scale route watch[50 30] unroute roll remove",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var story []string
			for c := begin(tt.services...); c.state.Task != canary.Done && len(story) < 1000; {
				seen, task := c.observe(tt.requests, tt.failing), string(c.state.Task)
				if c.state.Task == canary.Wait {
					seen.Decision = canary.Decision{Choice: canary.Promote, Step: c.state.Step}
				}
				if c.state.Task == canary.Wait || c.state.Task == canary.Watch {
					var weights []int32
					for _, s := range c.state.Services {
						weights = append(weights, s.Weight)
					}
					task += fmt.Sprint(weights)
				}
				story, c.state = append(story, task), c.Next(c.state, seen, c.now)
			}
			if got := strings.Join(slices.Compact(story), " "); got != tt.want {
				t.Errorf("got  %s\nwant %s", got, tt.want)
			}
		})
	}
}

func TestAPromotionCountsOnceAndNotAgainstTheEvidence(t *testing.T) {
	c := begin(steps(10, 0, 20, 0))
	run := func(decision canary.Decision, failing float64) {
		for range 100 {
			seen := c.observe(1000, failing)
			seen.Decision = decision
			c.state = c.Next(c.state, seen, c.now)
		}
	}
	run(canary.Decision{Choice: canary.Promote, Step: 1}, 0)
	if c.state.Phase != canary.Confirming || c.state.Step != 3 {
		t.Fatalf("one promotion led to %+v", c.state)
	}
	c.now = c.now.Add(time.Hour)
	run(canary.Decision{Choice: canary.Promote, Step: 3}, 0.2)
	if c.state.Phase != canary.Aborting || c.state.Rolled {
		t.Errorf("a canary that failed during the wait came to %+v", c.state)
	}
}

func TestWhatWasServedBetweenTwoLooksCounts(t *testing.T) {
	for _, left := range []struct {
		task canary.Task
		step int
	}{{canary.Route, 0}, {canary.Scale, 1}, {canary.Route, 1}} {
		for failing, want := range map[float64]canary.Phase{0: canary.Stepping, 0.2: canary.Aborting} {
			c := begin(steps(10, 50))
			for !c.state.IsBetweenLooks() || c.state.Task != left.task || c.state.Step != left.step {
				c.state = c.Next(c.state, c.observe(1000, 0), c.now)
			}
			before := c.state.Services[0].Evidence.Total.Canary.Requests
			c.now = c.now.Add(5 * time.Minute)
			c.state = c.Resumed(c.state, func(s canary.State) map[string][]evidence.Window {
				c.state = s
				return c.observe(1000, failing).Windows
			})
			if c.state.Phase != want || c.state.Services[0].Evidence.Total.Canary.Requests == before {
				t.Errorf("left at %v with %v failing: %+v", left, failing, c.state)
			}
			if read := c.state.Services[0].Read; left.task == canary.Route && want == canary.Stepping {
				if next := c.Next(c.state, canary.Observation{}, c.now.Add(c.Settle())); !next.Services[0].Read.Equal(read) {
					t.Errorf("left at %v, it skips the requests from %v to %v", left, read, next.Services[0].Read)
				}
			}
		}
	}
}

func TestThePodsAreJudgedBeforeACanaryGoesOn(t *testing.T) {
	pods := func(canarys, stables int32, ready bool) []canary.Pod {
		return []canary.Pod{{Name: "new", Canary: true, Ready: ready, Restarts: canarys}, {Name: "old", Ready: true, Restarts: stables}}
	}
	for name, tt := range map[string]struct {
		later []canary.Pod
		want  canary.Phase
	}{
		"restarts from before it was ready": {pods(1, 4, true), canary.Promoting},
		"a crash since":                     {pods(2, 4, true), canary.Aborting},
		"crashes of both versions":          {pods(2, 5, true), canary.Promoting},
		"a pod that is not ready":           {pods(1, 4, false), canary.Confirming},
	} {
		for _, choice := range []canary.Choice{canary.Promote, canary.PromoteFull} {
			c := begin(steps(0))
			for c.state.Task != canary.Wait {
				c.state = c.Next(c.state, canary.Observation{Pods: map[string][]canary.Pod{"0": pods(1, 4, true)}}, c.now)
			}
			seen := canary.Observation{Decision: canary.Decision{Choice: choice}, Pods: map[string][]canary.Pod{"0": tt.later}}
			if !tt.later[0].Ready {
				seen.Unready = []string{"0"}
			}
			if got := c.Next(c.state, seen, c.now).Phase; got != tt.want {
				t.Errorf("%s, %s: got %s, want %s", name, choice, got, tt.want)
			}
		}
	}
}

func TestLawsOfAnyCourse(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		shapes := [][]int32{{10, 50}, {0, 100}, {5, 0, 25, 100}, {50, 0}}
		c := begin(steps(shapes[random.IntN(4)]...), steps(shapes[random.IntN(4)]...))
		failing := []float64{0, 0, 0.2}[random.IntN(3)]
		for turn := 0; c.state.Task != canary.Done; turn++ {
			seen := c.observe(random.Int64N(500), failing)
			switch random.IntN(60) {
			case 0:
				seen.Failure = "a pod crashes"
			case 1:
				seen.Decision.Choice = canary.Abort
			case 2:
				seen.Decision.Choice = canary.PromoteFull
			case 3, 4, 5, 6:
				seen.Decision = canary.Decision{Choice: canary.Promote, Step: random.IntN(5)}
			}
			var last canary.State
			stored, err := json.Marshal(c.state)
			if err != nil || json.Unmarshal(stored, &last) != nil {
				t.Fatal(err)
			}
			next := c.Next(c.state, seen, c.now)
			for law, holds := range map[string]bool{
				"it ends":                        turn < 5000,
				"its argument stays as it was":   reflect.DeepEqual(c.state, last),
				"a stored state goes on alike":   reflect.DeepEqual(c.Next(last, seen, c.now), next),
				"an abort touches no stable pod": next.Phase != canary.Aborting || !next.Rolled,
				"a roll or an abort is final":    last.CanAbort() || next.Phase == last.Phase,
				"no route outlasts the pods":     next.Task != canary.Remove || !slices.ContainsFunc(next.Services, func(s canary.Service) bool { return s.Routed }),
				"pods come before their weight": slices.EqualFunc(last.Services, next.Services, func(a, b canary.Service) bool {
					return b.Pods >= a.Pods && (b.Weight <= a.Weight || last.Task == canary.Scale && a.Pods*10 >= b.Weight)
				}),
			} {
				if !holds {
					t.Fatalf("seed %d breaks the law that %s:\n%+v\n%+v", seed, law, last, next)
				}
			}
			c.state = next
		}
	}
}
