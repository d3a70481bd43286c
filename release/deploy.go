package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/apply"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/render"
)

func deployPolicy(opts DeployOptions) engine.Policy {
	canaries := engine.CanaryIfAsked
	if opts.NoCanary {
		canaries = engine.CanaryNever
	}
	return engine.Policy{
		Canary: canaries, NewRevision: true, Preflight: true, RunJobs: true, Hooks: engine.HooksOfDeploy, WaitForNeeds: true, Follow: true,
		HaltOnFailure: true, UndoOnFailure: !opts.NoRollback, Prune: engine.PruneDropped,
		Adopt: opts.Adopt, Replace: opts.Replace, DeleteData: opts.DeleteData, RevertEdits: opts.RevertEdits, ResetScales: opts.Reset,
	}
}

// Plan says what Deploy would do. It changes nothing. A plan with problems is no error: see [Plan.Err].
func (c *Client) Plan(ctx context.Context, app *render.Result, opts DeployOptions) (*Plan, error) {
	op, err := c.beginWith(app, opts.Options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, op.timeout(nil))
	defer cancel()
	p, err := op.planDeploy(ctx, app, opts)
	if err != nil {
		return nil, op.public(err)
	}
	return op.report.describe(p), nil
}

// Deploy plans, applies, follows and prunes, and rolls back on failure. A deploy that changes
// nothing writes nothing. What was unhealthy before and does not change is not waited for and does
// not spoil the revision, but is a failure of the outcome if it has failed outright.
//
// It refuses an app that fails [render.Result.CheckDeployable], as Plan does.
//
// Where a canary waits for a person, it returns an outcome and [ErrPaused]. The same description goes
// on with a canary in progress, in the same revision, and any other aborts it first.
func (c *Client) Deploy(ctx context.Context, app *render.Result, opts DeployOptions) (*Outcome, error) {
	op, err := c.beginWith(app, opts.Options)
	if err != nil {
		return nil, err
	}
	op.trial.flags = flagsOf(opts)
	return op.change(ctx, verb{
		plan: func(ctx context.Context) (*plan.Plan, error) {
			return op.planDeploy(ctx, app, opts)
		},
		carryOut: func(ctx context.Context, accepted proposal) (*Outcome, error) {
			return op.revise(ctx, accepted, history.Summary{Note: noteOfPart(opts.Only), Commit: opts.Commit, Dirty: opts.Dirty, Message: opts.Message})
		},
	})
}

func (op *operation) planDeploy(ctx context.Context, app *render.Result, opts DeployOptions) (*plan.Plan, error) {
	if len(opts.Message) > LongestMessage {
		return nil, fmt.Errorf("the message has %d bytes; shorten it to %d", len(opts.Message), LongestMessage)
	}
	if err := app.CheckDeployable(opts.Only); err != nil {
		return nil, err
	}
	r, err := op.requestFor(ctx, app, deployPolicy(opts), opts.Only)
	if err != nil {
		return nil, err
	}
	return op.prepare(ctx, r)
}

// revise carries out a deploy or a rollback as a new revision.
func (op *operation) revise(ctx context.Context, accepted proposal, summary history.Summary) (*Outcome, error) {
	p := accepted.plan
	env, err := op.trial.env(p)
	if err != nil {
		return nil, err
	}
	journal, err := op.openRevision(ctx, p, summary)
	if err != nil {
		return nil, err
	}
	result, interruption := apply.Run(ctx, env, p, journal)
	outcome, _ := op.conclude(accepted, result, interruption)
	good := outcome.State == Succeeded
	if good {
		journal.Succeed(p, result.Unhealthy)
	}

	u := &undo{op: op, journal: journal, outcome: outcome, deploy: p, failed: result}
	if outcome.State == Failed {
		interruption = cmp.Or(u.run(ctx), op.trial.withdrawAfterUndo(ctx, journal, outcome))
	}
	if interruption == nil && outcome.State != Paused {
		op.addStillFailing(ctx, env, outcome, u)
	}
	outcome.Canary, err = op.trial.shown, interruption
	if interruption != nil {
		outcome.State = Interrupted
	} else if len(outcome.Failures) > 0 {
		err = &FailedError{Failures: outcome.Failures}
	} else if outcome.State == Paused {
		err = ErrPaused
	}
	if closing := op.closeRevision(ctx, journal, outcome, err, good); closing != nil && (err == nil || outcome.State == Paused) {
		outcome.State = Interrupted
		return outcome, closing
	}
	u.recordSecrets(ctx, op.signed(p, summary))
	return outcome, err
}

// signed adds to a summary when and by whom its revision is made.
func (op *operation) signed(p *plan.Plan, summary history.Summary) history.Summary {
	summary.Stage, summary.Time, summary.User, summary.Manager = p.Desired.Stage, time.Now().UTC().Truncate(time.Second), op.opts.User, op.opts.Manager
	return summary
}

func (op *operation) openRevision(ctx context.Context, p *plan.Plan, summary history.Summary) (journal *apply.Journal, err error) {
	ctx, cancel := context.WithTimeout(ctx, op.timeout(nil))
	defer cancel()
	if p.ResumesCanary {
		journal, err = apply.Resume(ctx, op.store(), p, op.opts.Manager)
	} else {
		summary.Message, summary.Changed = op.report.secrets.Mask(summary.Message), op.report.summarize(p)
		journal, err = apply.Open(ctx, op.store(), p, op.signed(p, summary))
	}
	if errors.Is(err, history.ErrTaken) {
		return nil, fmt.Errorf("%w: %w; try again", ErrLocked, err)
	} else if err == nil {
		op.report.emit(Event{Type: EventStarted, Revision: new(revisionOf(journal.Header()))})
	}
	return journal, err
}

// addStillFailing adds to an outcome what was broken before, was not touched and is broken still.
func (op *operation) addStillFailing(ctx context.Context, env apply.Env, outcome *Outcome, u *undo) {
	p, result := u.inPlace()
	unreported := slices.DeleteFunc(slices.Clone(result.Unhealthy), func(s *plan.Step) bool {
		return slices.ContainsFunc(outcome.Failures, func(f Failure) bool { return f.Object == s.Ref })
	})
	outcome.addFailures(apply.StillFailing(ctx, env, p, unreported))
	if outcome.State == Succeeded && len(outcome.Failures) > 0 {
		outcome.State = Failed
		outcome.notOurFailure()
	}
}
