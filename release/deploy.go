package release

import (
	"context"
	"errors"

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
