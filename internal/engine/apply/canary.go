package apply

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/berth/berth/internal/canary"
	"github.com/berth/berth/internal/canary/evidence"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/graph"
	"github.com/berth/berth/internal/retry"
	"github.com/berth/berth/render"
	"github.com/berth/berth/rollout"
)

// The causes of a canary's abort, where its pods are not at fault.
const (
	CanaryFailed  rollout.Cause = "CanaryFailed"
	CanaryAborted rollout.Cause = "CanaryAborted"
)

// listening is how often a running canary asks whether a person has decided.
const listening = 2 * time.Second

// CanaryEnv is what canaries need beside [Env].
type CanaryEnv struct {
	// Windows reads a service's request counters, which are Lag behind.
	Windows func(ctx context.Context, c *plan.Canary, from time.Time, length time.Duration, n int) ([]evidence.Window, error)
	Lag     time.Duration
	// Decide is asked about a step whenever the history is. Its choice counts as if it were recorded.
	Decide func(step int) canary.Choice
	// Flags are recorded with a new canary.
	Flags canary.Flags
	// Report is told each state.
	Report func(canary.Rules, canary.State)
}

// conductor carries out the tasks that package canary names, and records each before it begins.
type conductor struct {
	x       *execution
	journal *Journal
	rules   canary.Rules
	state   canary.State
	tracks  *tracks
	judge   *judge
	// Of the nodes, the early ones come before the canaries. postponed is what the others intend to write.
	nodes     graph.Graph[*plan.Step]
	early     map[*node]bool
	postponed map[render.Ref]history.Entry
	rolled    bool
}

func newConductor(x *execution, journal *Journal) *conductor {
	c := &conductor{x: x, journal: journal, rules: x.plan.CanaryRules()}
	c.rules.Lag, c.rules.Timeout = x.env.Canary.Lag, x.env.Timeout
	var own time.Duration
	for name := range c.rules.Services {
		own = max(own, x.plan.Desired.Workload(name).Timeout)
	}
	if own > 0 {
		c.rules.Timeout = min(own, x.env.Timeout)
	}
	c.tracks = &tracks{env: x.env, plan: x.plan, journal: journal, writer: x.writer, follower: x.follower, settle: c.rules.Settle()}
	c.judge = &judge{env: x.env, plan: x.plan, rules: c.rules, follower: x.follower, jobs: x.jobs}
	if x.plan.ResumesCanary {
		c.state = *x.plan.History().Ledger.Canary
	}
	return c
}

// Withdraw takes the canaries of a plan that resumes them out of the cluster, and does nothing else.
func Withdraw(ctx context.Context, env Env, p *plan.Plan, journal *Journal, reason string) (*Result, error) {
	x := newExecution(ctx, env, p, journal)
	defer x.close()
	c := newConductor(x, journal)
	c.state = c.state.Aborted(reason)
	c.conduct(ctx)
	return x.tally.result(), context.Cause(ctx)
}

// run deploys what the canaries need, tries them, and deploys the rest if they are promoted.
func (c *conductor) run(ctx context.Context, nodes graph.Graph[*plan.Step]) {
	x := c.x
	c.nodes = nodes
	c.early = nodes.Before(func(n *node) bool { return c.rules.Services[n.Group] != nil }, func(n *node) bool {
		return slices.ContainsFunc(x.plan.Canaries, func(one *plan.Canary) bool { return n.Group != "" && n.Group == one.Rules.Test })
	})
	if !x.plan.ResumesCanary || c.state.Phase != canary.Aborting && c.decision(ctx).Choice != canary.Abort {
		x.timed(ctx, func(ctx context.Context) {
			x.prepare(ctx)
			x.walk(ctx, nodes, func(n *node) bool { return c.early[n] }, false)
			if x.plan.ResumesCanary && c.failure() == "" {
				c.tracks.repair(ctx, c.state)
			}
		})
	}
	c.postponed = c.journal.postpone()
	if !x.plan.ResumesCanary && (ctx.Err() != nil || c.failure() != "" || !c.begin()) {
		return
	}
	if failure := c.failure(); failure != "" && c.state.IsOpen() {
		c.state = c.state.Aborted(failure)
	} else if failure != "" {
		return
	}
	if c.state.IsBetweenLooks() && c.decision(ctx).Choice != canary.PromoteFull {
		x.timed(ctx, func(ctx context.Context) {
			c.state = c.rules.Resumed(c.state, func(s canary.State) map[string][]evidence.Window { return c.judge.windows(ctx, s) })
		})
	}
	c.conduct(ctx)
	switch {
	case ctx.Err() != nil || c.failure() != "":
	case c.state.Phase == canary.Aborting:
		c.judge.accuse(c.state)
	case c.state.Task == canary.Done && !c.rolled:
		c.roll(ctx) // an earlier process has, but its verdicts may not be recorded
	}
}

func (c *conductor) begin() bool {
	p := c.x.plan
	services := make([]canary.Service, len(p.Canaries))
	for i, one := range p.Canaries {
		services[i] = canary.Service{Name: one.Step.Workload, Replicas: one.Replicas}
	}
	c.state = c.rules.Begin(p.History().LastGood().Number, services, c.x.env.API.Now())
	c.state.Flags = c.x.env.Canary.Flags
	for i, one := range p.Canaries {
		set, err := one.Versions().At(c.state.Services[i].Position())
		if err != nil {
			c.x.tally.fail(c.x.tally.failureOf(one.Step.Object, &refusal{summary: err.Error()}), true)
			return false
		}
		c.state.Traffic, c.state.Temporary = append(c.state.Traffic, refsOf(set.Traffic)...), append(c.state.Temporary, set.Temporary...)
	}
	return true
}

// conduct goes on until the end, a confirmation, an interruption, or a failure that no abort can mend.
func (c *conductor) conduct(ctx context.Context) {
	c.x.steered = c.state.Traffic
	for {
		before := len(c.x.tally.result().Failures)
		seen := c.perform(ctx)
		if ctx.Err() != nil || c.state.Task == canary.Done {
			return
		}
		if failures := c.x.tally.result().Failures; len(failures) > before {
			seen.Failure = failures[before].Diagnosis.Summary
		}
		last := c.state
		c.state = c.rules.Next(last, seen, c.x.env.API.Now())
		c.judge.warn(last, c.state)
		switch {
		case !last.IsOpen() && seen.Failure != "":
			return
		case last.Task == canary.Wait && c.state.Task == canary.Wait:
			c.record(ctx)
			c.x.tally.update(func(r *Result) { r.Paused = true })
			return
		case last.CanAbort() && c.state.Phase == canary.Aborting && seen.Failure == "":
			c.x.env.Canary.Report(c.rules, c.state.At(last))
			c.judge.accuse(c.state)
		}
	}
}

// record stores the state. The objects that its task writes count as unknown until they are written.
func (c *conductor) record(ctx context.Context) bool {
	c.journal.noteCanary(c.state)
	err := c.tracks.intend(ctx, c.state)
	if err == nil && c.state.Task == canary.Roll {
		c.journal.takeUp(c.postponed, c.state.Traffic)
	}
	if err == nil {
		err = c.journal.Save(ctx)
	}
	if err != nil {
		c.x.tally.requestFailed(nil, err)
	}
	return err == nil
}

// perform records the state and carries out its task. What fails is in the tally.
func (c *conductor) perform(ctx context.Context) (seen canary.Observation) {
	recorded := false
	c.x.timed(ctx, func(ctx context.Context) { recorded = c.record(ctx) })
	if !recorded {
		return seen
	}
	c.x.env.Canary.Report(c.rules, c.state)
	if c.state.Task == canary.Roll {
		c.roll(ctx)
		return seen
	}
	decision := c.listen(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, c.x.env.Timeout+c.rules.Settle())
		defer cancel()
		switch c.state.Task {
		case canary.Test:
			c.judge.test(ctx)
		case canary.Watch:
			if retry.Sleep(ctx, c.rules.Window()) == nil {
				seen = c.judge.look(ctx, c.state)
			}
		case canary.Wait:
			seen = c.judge.look(ctx, c.state)
		case canary.Scale:
			c.tracks.carryOut(ctx, c.state)
			seen.Pods = c.judge.pods(ctx)
		default:
			c.tracks.carryOut(ctx, c.state)
		}
	})
	seen.Decision = decision
	return seen
}

func (c *conductor) roll(ctx context.Context) {
	c.rolled = true
	c.x.timed(ctx, func(ctx context.Context) {
		c.x.walk(ctx, c.nodes, func(n *node) bool { return !c.early[n] }, true)
		c.journal.abandon()
	})
}

// listen carries out a task, cuts it short for an abort, and returns what a person has decided by its end.
func (c *conductor) listen(ctx context.Context, task func(context.Context)) (decision canary.Decision) {
	if !c.state.CanAbort() {
		task(ctx)
		return decision
	}
	if decision = c.decision(ctx); decision.Choice == canary.Abort {
		return decision
	}
	running, stop := context.WithCancel(ctx)
	var listener sync.WaitGroup
	listener.Go(func() {
		for retry.Sleep(running, listening) == nil {
			if decision = cmp.Or(c.decision(running), decision); decision.Choice == canary.Abort {
				stop()
			}
		}
	})
	task(running)
	stop()
	listener.Wait()
	if !c.state.IsOpen() && decision.Choice != canary.Abort {
		return c.decision(ctx) // the last chance, since the stable pods roll next
	}
	return decision
}

// decision returns the one that still counts. If the history cannot be read now, it will be at the next look.
func (c *conductor) decision(ctx context.Context) canary.Decision {
	recorded, given := c.journal.decision(ctx), c.x.env.Canary.Decide(c.state.Step)
	if recorded.Choice == canary.Abort || given == "" {
		return recorded
	}
	return canary.Decision{Choice: given, Step: c.state.Step}
}

func (c *conductor) failure() string {
	if failures := c.x.tally.result().Failures; len(failures) > 0 {
		return failures[0].Diagnosis.Summary
	}
	return ""
}

// steered is the strategy of a Service or a route while a canary has its weights in it: [tracks] writes it last.
type steered struct{}

func (steered) start(context.Context, *plan.Step) error { return nil }
func (steered) finish(context.Context, *plan.Step) bool { return true }
