package release

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/canary"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/observe"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/render"
)

// Decision is what a person wants of the canaries of a revision.
type Decision string

// The decisions.
const (
	// DecisionPromote goes on to the next step, unless the counters show by then that a canary has failed.
	DecisionPromote = Decision(canary.Promote)
	// DecisionPromoteFull goes to the end, whatever the counters say. A test job must still pass.
	DecisionPromoteFull = Decision(canary.PromoteFull)
	DecisionAbort       = Decision(canary.Abort)
)

func (d Decision) isKnown() bool {
	return d == DecisionPromote || d == DecisionPromoteFull || d == DecisionAbort
}

// PromoteCanaryOptions adjust [Client.PromoteCanary].
type PromoteCanaryOptions struct {
	Options
	// Full leaves out the remaining steps.
	Full bool
}

// PromoteCanary goes on with the canaries of the latest revision, as [Client.Deploy] would after
// [DecisionPromote]. It needs no description. If a deploy is running, it tells that one and waits for its end.
func (c *Client) PromoteCanary(ctx context.Context, app App, opts PromoteCanaryOptions) (*Outcome, error) {
	op, err := c.begin(app, opts.Options)
	if err != nil {
		return nil, err
	}
	decision := DecisionPromote
	if opts.Full {
		decision = DecisionPromoteFull
	}
	return op.trial.decide(ctx, decision, op.trial.planPromotion)
}

// AbortCanary sends all traffic back to the stable pods, removes the canaries, and undoes what else
// their revision has changed. The outcome's State is then RolledBack, or Failed if a failed deploy
// would stay in place, as after an irreversible job. Neither is an error.
func (c *Client) AbortCanary(ctx context.Context, app App, opts Options) (*Outcome, error) {
	op, err := c.begin(app, opts)
	if err != nil {
		return nil, err
	}
	outcome, err := op.trial.decide(ctx, DecisionAbort, op.trial.planAbort)
	if _, failed := errors.AsType[*FailedError](err); failed && outcome.Canary != nil && outcome.Canary.Task == TaskDone &&
		outcome.NotRolledBackCode != diag.RollbackFailed {
		return outcome, nil
	}
	return outcome, err
}

// read reads the history of an app whose canaries can take a decision, and makes that the operation's.
func (t *trial) read(ctx context.Context, decision Decision) (*observe.History, error) {
	h, err := t.op.revisions().history(ctx)
	if err != nil {
		return nil, err
	}
	state, number := h.Ledger.Canary, h.Latest.Number
	switch {
	case !decision.isKnown():
		return nil, fmt.Errorf("%q is no decision about a canary", decision)
	case h.Latest.Manager != t.op.opts.Manager && !t.op.opts.TakeOver:
		return nil, &ManagedError{App: App(t.op.app), Manager: h.Latest.Manager}
	case state == nil:
		return h, fmt.Errorf("%s has %w in progress", t.op.app, ErrNoCanary)
	case state.Phase == canary.Promoting && (decision == DecisionAbort && state.Rolled || decision != DecisionAbort && h.Latest.State == history.Failed):
		return nil, fmt.Errorf("the promotion of revision %d has begun to replace the stable pods; to go back, run: %s", number, t.op.report.suggest("rollback"))
	case decision != DecisionAbort && (state.Phase == canary.Aborting || h.Latest.Decision().Choice == canary.Abort):
		return nil, fmt.Errorf("the canary of revision %d is being aborted; to finish that, run: %s", number, t.op.report.suggest("canary", "abort"))
	}
	if t.decision.Choice == "" {
		t.decision = canary.Decision{Choice: canary.Choice(decision), Step: state.Step}
	}
	return h, nil
}

// decide carries a decision out, or has the process that holds the lock do so.
func (t *trial) decide(ctx context.Context, decision Decision, makePlan func(context.Context, *observe.History) (*plan.Plan, error)) (*Outcome, error) {
	var first, last *observe.History
	t.op.whileLocked = func(ctx context.Context) {
		if err := t.op.store().Decide(ctx, first.Latest.Header, t.decision); err != nil {
			t.op.report.Warning("", render.Ref{}, "the decision could not be passed on: "+err.Error())
		}
	}
	outcome, err := t.op.change(ctx, verb{
		direct: decision == DecisionAbort,
		plan: func(ctx context.Context) (_ *plan.Plan, err error) {
			if last, err = t.read(ctx, decision); first == nil {
				first = last
			}
			if err != nil {
				return nil, err
			} else if last.Latest.Number != first.Latest.Number {
				return nil, ErrNoCanary
			}
			return makePlan(ctx, last)
		},
		carryOut: func(ctx context.Context, accepted proposal) (*Outcome, error) {
			return t.op.revise(ctx, accepted, history.Summary{})
		},
	})
	if errors.Is(err, ErrNoCanary) && last != first {
		return t.endedByAnother(last.Index, first.Latest.Number, decision)
	}
	return outcome, err
}

// endedByAnother returns how the process that held the lock has ended a revision.
func (t *trial) endedByAnother(index history.Index, number int, decision Decision) (*Outcome, error) {
	header := index.Find(number)
	if header == nil {
		return nil, t.op.revisions().notFound(number)
	}
	revision := revisionOf(*header)
	revision.Current = index.Current().Number == number
	outcome := &Outcome{App: t.op.app.Name, Namespace: t.op.app.Namespace, State: revision.State, Revision: &revision, Started: t.op.started, Finished: time.Now()}
	if good := index.GoodBefore(number); outcome.State == RolledBack && good != nil {
		outcome.RolledBackTo = new(revisionOf(*good))
	}
	if decision == DecisionAbort && outcome.State == RolledBack || decision != DecisionAbort && outcome.State == Succeeded {
		return outcome, nil
	}
	return outcome, errors.New(strings.TrimSuffix(fmt.Sprintf("another process has ended revision %d as %s: %s", number, revision.State, revision.Cause), ": "))
}

func resumePolicy(flags canary.Flags) engine.Policy {
	policy := deployPolicy(DeployOptions{
		Adopt: flags.Adopt, Replace: flags.Replace, DeleteData: flags.DeleteData, RevertEdits: flags.RevertEdits, Reset: flags.Reset, NoRollback: flags.NoRollback,
	})
	policy.Canary = engine.CanaryResume
	return policy
}

func flagsOf(opts DeployOptions) canary.Flags {
	return canary.Flags{
		Adopt: opts.Adopt, Replace: opts.Replace, DeleteData: opts.DeleteData, RevertEdits: opts.RevertEdits, Reset: opts.Reset, NoRollback: opts.NoRollback, Only: opts.Only,
	}
}

func (t *trial) planPromotion(ctx context.Context, h *observe.History) (*plan.Plan, error) {
	flags := h.Ledger.Canary.Flags
	state, err := t.op.revisions().read(ctx, h, &h.Latest.Header)
	if err == nil && len(flags.Only) > 0 {
		state, err = t.op.revisions().onlyPart(ctx, h, state, flags.Only)
	}
	if err == nil {
		err = engine.IgnoreForbidden(t.op.revisions().learnLiveSecrets(ctx))
	}
	if err != nil {
		return nil, err
	}
	return t.op.prepare(ctx, request{policy: resumePolicy(flags), desired: state, history: h})
}

// planAbort examines nothing, so that nothing can stand in its way.
func (t *trial) planAbort(ctx context.Context, h *observe.History) (*plan.Plan, error) {
	p, err := t.plan(ctx, h)
	if err != nil {
		return nil, err
	}
	lister := observe.Lister{API: t.op.api, App: t.op.app}
	if err := engine.Together(ctx, t.op.findUser, t.op.revisions().learnLiveSecrets, func(ctx context.Context) error {
		return lister.Add(ctx, p.Snapshot.Live, observe.WantedBy(p.Desired.Objects))
	}); err != nil {
		return nil, err
	}
	for _, s := range p.Steps {
		s.Live = p.Snapshot.Live.Objects[s.Ref]
	}
	t.op.report.disclose(p.Desired)
	return p, nil
}
