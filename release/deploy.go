package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/berth/berth/internal/history"
	"github.com/berth/berth/render"
)

var errNoApp = errors.New("no rendered app was given")

// Plan says what Deploy would do. It changes nothing. A plan with problems is no error: see [Plan.Err].
func (c *Client) Plan(ctx context.Context, app *render.Result, opts DeployOptions) (*Plan, error) {
	op, err := c.beginWith(app, opts.Options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := op.within(ctx, nil)
	defer cancel()
	d, err := op.draftDeploy(ctx, app, opts)
	if err != nil {
		return nil, op.public(err)
	}
	return d.plan, nil
}

// Deploy plans, applies, follows and prunes, and rolls back on failure. A deploy that changes
// nothing writes nothing, and still fails if the app is unhealthy.
func (c *Client) Deploy(ctx context.Context, app *render.Result, opts DeployOptions) (*Outcome, error) {
	op, err := c.beginWith(app, opts.Options)
	if err != nil {
		return nil, err
	}
	return op.change(ctx, func(ctx context.Context) (*draft, error) { return op.draftDeploy(ctx, app, opts) }, revise)
}

func (c *Client) beginWith(app *render.Result, opts Options) (*operation, error) {
	if app == nil {
		return nil, errNoApp
	}
	return c.begin(App{Name: app.App, Namespace: app.Namespace}, opts)
}

func (op *operation) draftDeploy(ctx context.Context, app *render.Result, opts DeployOptions) (*draft, error) {
	d := op.newDraft(deploying, nil, op.renderedTarget(app), opts)
	return d, d.work(ctx)
}

// revise carries out a deploy or a rollback as a new revision.
func revise(ctx context.Context, d *draft) (*Outcome, error) {
	j, err := d.openRevision(ctx)
	if err != nil {
		return nil, err
	}
	e := d.newExecution(j)
	err = e.roll(ctx)
	if err == nil && len(e.failures) == 0 {
		err = e.prune(ctx)
	}
	outcome := d.outcome(Succeeded)
	if len(e.failures) > 0 {
		outcome.State, outcome.Failures = Failed, e.failures
		if err == nil {
			err = e.undo(ctx, outcome)
		}
	}
	if err != nil {
		outcome.State = Interrupted
	} else if len(outcome.Failures) > 0 {
		err = &FailedError{Failures: outcome.Failures}
	}
	if closing := j.close(ctx, outcome, err); closing != nil && err == nil {
		outcome.State, err = Interrupted, closing
	}
	return outcome, err
}

// undo puts the last good revision back after a failure, or says why not. An error is an interruption.
func (e *execution) undo(ctx context.Context, outcome *Outcome) error {
	good := e.index.GoodBefore(e.journal.record.Number)
	switch {
	case e.purpose != deploying:
		outcome.NotRolledBack = "a rollback is not itself rolled back"
	case !e.culpable:
		outcome.NotRolledBack = "what failed is no workload or job that this deploy changed"
	case good == nil:
		outcome.NotRolledBack = "there is no good revision to go back to"
	case e.options.NoRollback:
		outcome.NotRolledBack = "it is left for inspection; undo it with: " + e.rollbackCommand("")
	default:
		err := e.restore(ctx, good, outcome)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			outcome.NotRolledBack = e.printable(fmt.Sprintf("revision %d could not be put back: %v", good.Number, e.public(err)))
		}
	}
	return nil
}

func (op *operation) rollbackCommand(flags string) string {
	return fmt.Sprintf("berth rollback %s--app %s -n %s", flags, op.app.Name, op.app.Namespace)
}

func (e *execution) restore(ctx context.Context, good *history.Header, outcome *Outcome) error {
	if e.opts.Timeout > 0 {
		e.opts.Timeout = max(e.opts.Timeout, leastToRecover)
	}
	d, goodDigest, err := e.draftUndo(ctx, good)
	if err != nil {
		return err
	}
	planning, cancel := e.within(ctx, nil)
	defer cancel()
	if reason, _, err := d.hazard(planning, good.Number); err != nil {
		return err
	} else if reason != "" {
		outcome.NotRolledBack = reason + "; to go back all the same, run: " + e.rollbackCommand("--force ")
		return nil
	}
	back := revisionOf(*good)
	e.emit(Event{Type: EventRollingBack, Revision: new(back)})
	// Should this be cut short, the next deploy must not trust what the failed one recorded.
	e.journal.intend(d)
	if err := e.journal.save(planning); err != nil {
		return err
	}
	undoing := d.newExecution(e.journal)
	if err := errors.Join(undoing.roll(ctx), undoing.prune(ctx)); err != nil {
		return err
	}
	restored := d.outcome(RolledBack)
	outcome.Inventory, outcome.Kept = restored.Inventory, restored.Kept
	if len(undoing.failures) > 0 {
		outcome.Failures = slices.Concat(outcome.Failures, undoing.failures)
		return errors.New(undoing.failures[0].summary())
	} else if err := d.plan.Err(); err != nil {
		return err
	}
	back.Current = true
	outcome.State, outcome.RolledBackTo, e.journal.record.Ledger.Digest = RolledBack, &back, goodDigest
	return nil
}

// draftUndo plans the way back: to the good revision, and for what was adopted since, to how it was found.
func (e *execution) draftUndo(ctx context.Context, good *history.Header) (*draft, string, error) {
	ctx, cancel := e.within(ctx, nil)
	defer cancel()
	p := newPast(e.index, e.journal.snapshot())
	record, t, err := e.revisionTarget(ctx, p, good)
	if err != nil {
		return nil, "", err
	}
	e.addStored(t, e.adopted())
	e.api.Forget()
	d := e.newDraft(undoing, p, t, DeployOptions{Replace: e.options.Replace})
	return d, record.Ledger.Digest, d.work(ctx)
}
