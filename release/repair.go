package release

import "context"

// Repair puts back the objects of the last good revision that were edited or deleted by hand. It
// leaves alone what a failed deploy still has in place, records no revision, runs no job, deletes
// nothing and does not wait for rollouts. Without drift it writes nothing.
func (c *Client) Repair(ctx context.Context, app App, opts Options) (*Outcome, error) {
	op, err := c.begin(app, opts)
	if err != nil {
		return nil, err
	}
	return op.change(ctx, op.draftRepair, repair)
}

func (op *operation) draftRepair(ctx context.Context) (*draft, error) {
	p, err := op.recallApp(ctx)
	if err != nil {
		return nil, err
	}
	t := newTarget(p.latest.Stage, nil)
	if good := p.index.GoodBefore(p.next()); good != nil {
		if _, t, err = op.revisionTarget(ctx, p, good); err != nil {
			return nil, err
		}
	}
	d := op.newDraft(repairing, p, t, DeployOptions{})
	return d, d.work(ctx)
}

func repair(ctx context.Context, d *draft) (*Outcome, error) {
	// Nothing need be recorded first: until an object is put back, its drift still shows.
	j := d.newJournal()
	j.intend(d)
	e := d.newExecution(j)
	err := e.roll(ctx)
	saving, cancel := d.beyond(ctx)
	defer cancel()
	if saved := j.save(saving); err == nil {
		err = saved
	}
	return e.result(err)
}

// result returns the outcome of an operation that records no revision.
func (e *execution) result(interruption error) (*Outcome, error) {
	outcome := e.outcome(Succeeded)
	outcome.Failures = e.failures
	switch {
	case interruption != nil:
		outcome.State = Interrupted
		return outcome, interruption
	case len(e.failures) > 0:
		outcome.State = Failed
		return outcome, &FailedError{Failures: e.failures}
	}
	return outcome, nil
}
