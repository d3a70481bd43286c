package release

import (
	"context"
	"fmt"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/apply"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/observe"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/render"
)

var runPolicy = engine.Policy{FromHistory: true, Follow: true}

// Run starts a job of the current revision and follows it to its end, with its log. A `before`
// or `after` job takes the lock and counts as that job's last run; another does neither.
// [Options.Confirm] is asked before an irreversible one.
func (c *Client) Run(ctx context.Context, app App, job string, opts Options) (*Outcome, error) {
	op, err := c.begin(app, opts)
	if err != nil {
		return nil, err
	}
	v := verb{direct: true, plan: func(ctx context.Context) (*plan.Plan, error) { return op.planRun(ctx, job) }, carryOut: op.run}
	proposed, _, err := op.propose(ctx, v, nil)
	if err != nil {
		return nil, op.public(err)
	}
	run := proposed.plan.Runs[0]
	if run.Job.Irreversible && opts.Confirm != nil && !opts.Yes {
		proposed.shown.Unchanged = 0
		op.report.emit(Event{Type: EventPlanned, Plan: proposed.shown})
		if err := ask(ctx, opts, proposed.shown); err != nil {
			return nil, err
		}
	}
	if run.Job.When != "" {
		return op.change(ctx, v)
	}
	outcome, err := op.run(ctx, proposed)
	return outcome, op.public(err)
}

// findJob returns a job of what runs, and a plan that changes nothing.
func (op *operation) findJob(ctx context.Context, job string) (*plan.Plan, render.Workload, error) {
	p, err := op.prepareCurrent(ctx, runPolicy, observe.Lister{}, func(*desired.Object) bool { return false })
	if err != nil {
		return nil, render.Workload{}, err
	}
	w := p.Desired.Workload(job)
	if w.Job == nil {
		return nil, w, noSuchWorkload(p, "job", job, func(w render.Workload) bool { return w.Job != nil })
	}
	return p, w, nil
}

func (op *operation) planRun(ctx context.Context, job string) (*plan.Plan, error) {
	p, w, err := op.findJob(ctx, job)
	if err != nil {
		return nil, err
	}
	if h := p.History(); w.Job.When != "" && h.Ledger.Canary.IsActive() {
		return nil, op.report.refuse(duringCanary(h, "the stable version of "+job+" would count as the last run"))
	}
	p.Runs = []*plan.Run{plan.NewRun(p, w, "", "it was asked for")}
	return p, op.findUser(ctx)
}

func (op *operation) run(ctx context.Context, accepted proposal) (*Outcome, error) {
	p, run := accepted.plan, accepted.plan.Runs[0]
	env, err := op.env(p.Desired)
	if err != nil {
		return nil, err
	}
	var journal *apply.Journal
	if run.Job.When != "" {
		journal = apply.Continue(op.store(), p.History())
	}
	state, result, err := apply.RunJob(ctx, env, p, journal)
	outcome, err := op.conclude(accepted, result, err)
	outcome.Plan, outcome.Inventory = nil, nil
	outcome.Jobs = []JobRun{{Name: run.Workload, When: run.Job.When, Irreversible: run.Job.Irreversible, State: state}}
	return outcome, err
}

func noSuchWorkload(p *plan.Plan, noun, name string, fits func(render.Workload) bool) error {
	var known []string
	for _, w := range p.Desired.Workloads {
		if fits(w) {
			known = append(known, w.Name)
		}
	}
	has := "it has none"
	if len(known) > 0 {
		has = "it has " + diag.Printable(strings.Join(known, ", "))
	}
	return fmt.Errorf("%s %q %w in %s; %s", noun, name, ErrNotFound, p.App, has)
}
