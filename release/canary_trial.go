package release

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/canary"
	"github.com/berth/berth/internal/canary/evidence"
	"github.com/berth/berth/internal/canary/metrics"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/apply"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/render"
)

// trial is an operation's dealings with canaries.
type trial struct {
	op *operation
	// flags are recorded with a new canary, and decision is for one in progress.
	flags    canary.Flags
	decision canary.Decision
	// shown is how they stood last.
	shown *Canary
	// superseded says that those of an earlier revision have been aborted.
	superseded bool
}

// env is [operation.env] for a plan that may have canaries.
func (t *trial) env(p *plan.Plan) (apply.Env, error) {
	env, err := t.op.env(p.Desired)
	revision := p.Revision()
	env.Canary = apply.CanaryEnv{
		Lag: metrics.Lag, Flags: t.flags,
		Decide: func(step int) canary.Choice { return t.choice(revision, step) },
		Windows: func(ctx context.Context, c *plan.Canary, from time.Time, length time.Duration, n int) ([]evidence.Window, error) {
			counters, err := t.countersOf(c)
			if err != nil {
				return nil, err
			}
			return counters.Windows(ctx, from, length, n)
		},
		Report: func(rules canary.Rules, state canary.State) {
			t.shown = t.op.report.describeCanary(revision, rules, state)
			t.op.report.emit(Event{Type: EventCanary, Canary: t.shown})
		},
	}
	return env, err
}

// choice returns what the caller wants at a step, by its verb or by [Options.Decide].
func (t *trial) choice(revision, step int) canary.Choice {
	given := t.decision.Choice
	if given == canary.Promote && t.decision.Step != step {
		given = ""
	}
	if decide := t.op.opts.Decide; decide != nil && given != canary.Abort {
		if decision := decide(revision, step+1); decision.isKnown() {
			return canary.Choice(decision)
		} else if decision != "" {
			t.op.report.Warning("", render.Ref{}, fmt.Sprintf("%q is no decision about a canary", decision))
		}
	}
	return given
}

// countersOf returns the reader of a canary's Prometheus, if the caller allows that one.
func (t *trial) countersOf(c *plan.Canary) (*metrics.Reader, error) {
	if t.op.opts.AllowMetrics != nil {
		if err := t.op.opts.AllowMetrics(*c.Rules.Metrics); err != nil {
			return nil, err
		}
	}
	access := metrics.Access{Config: t.op.client.config, HTTP: t.op.client.http, Cluster: t.op.api, Getenv: os.Getenv}
	return metrics.New(access, c.Step.Ref.Namespace, c.Step.Ref.Name, c.Rules), nil
}

// checkMetrics tries each canary's queries. Once a canary runs, what is wrong with them stops nothing: it is no evidence.
func (t *trial) checkMetrics(ctx context.Context, p *plan.Plan) (findings engine.Findings) {
	for _, c := range p.Canaries {
		if c.Rules.Metrics == nil {
			continue
		}
		var found engine.Findings
		if counters, err := t.countersOf(c); err != nil {
			found.Add(engine.Problem.Of(diag.AddressNotAllowed, "%v", err))
		} else {
			found = counters.Check(ctx, t.op.api.Now())
		}
		for _, f := range found {
			if p.ResumesCanary {
				f.Severity = engine.Warning
			}
			findings.Add(f.About(c.Step.Ref, p.Desired.Locate(c.Step.Object, "", "rollout", "canary")))
		}
	}
	return findings
}
