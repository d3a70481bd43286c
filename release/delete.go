package release

import (
	"context"
	"errors"
	"slices"
)

// Delete removes an app's objects and history, and waits until they are gone. Claims, namespaces
// and definitions stay unless that is asked for, and a later Delete can still remove them. The
// history goes last, so one that was interrupted can be run again.
func (c *Client) Delete(ctx context.Context, app App, opts DeleteOptions) (*Outcome, error) {
	if opts.KeepObjects && opts.DeleteData {
		return nil, errors.New("objects cannot be kept while their data is deleted; choose one")
	}
	op, err := c.begin(app, opts.Options)
	if err != nil {
		return nil, err
	}
	var e *execution
	var home *removal // it holds the lock, and so goes after that is freed
	outcome, err := op.change(ctx, func(ctx context.Context) (*draft, error) {
		return op.draftDelete(ctx, opts)
	}, func(ctx context.Context, d *draft) (*Outcome, error) {
		if i := slices.IndexFunc(d.removals, func(r *removal) bool { return r.ref == namespaceRef(app.Namespace) && r.action == Delete }); i >= 0 {
			home = d.removals[i]
			d.removals = slices.Delete(d.removals, i, i+1)
		}
		e = d.newExecution(nil)
		return e.dismantle(ctx)
	})
	if err != nil || home == nil {
		return outcome, err
	}
	e.removals = []*removal{home}
	return e.result(e.prune(ctx))
}

func (op *operation) draftDelete(ctx context.Context, opts DeleteOptions) (*draft, error) {
	p, err := op.recall(ctx)
	if err != nil {
		return nil, err
	}
	t := newTarget("", nil)
	if current := p.index.Current(); current != nil {
		t.stage = current.Stage
	}
	d := op.newDraft(deleting, p, t, DeployOptions{DeleteData: opts.DeleteData})
	d.keepObjects = opts.KeepObjects
	if err := d.work(ctx); err != nil {
		return nil, err
	}
	if p.index.IsEmpty() && len(d.removals) == 0 {
		return nil, op.noSuchApp()
	}
	return d, nil
}

func (e *execution) dismantle(ctx context.Context) (*Outcome, error) {
	err := e.prune(ctx)
	if err == nil && len(e.failures) == 0 {
		clearing, cancel := e.within(ctx, nil)
		defer cancel()
		err = e.store().Clear(clearing, e.index)
	}
	return e.result(err)
}
