package release

import (
	"context"
	"fmt"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/render"
)

// Compare returns how the app differs from a past revision. It compares the two as they were
// rendered, and does not look at what runs.
func (c *Client) Compare(ctx context.Context, app *render.Result, revision int) (*Plan, error) {
	op, err := c.beginWith(app, Options{})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	now, err := op.requestFor(ctx, app, engine.Policy{}, nil)
	if err != nil {
		return nil, op.public(err)
	}
	plan, err := op.revisions().compare(ctx, now.desired, revision)
	return plan, op.public(err)
}

func (r revisions) compare(ctx context.Context, now *desired.State, revision int) (*Plan, error) {
	r.report.learn(now)
	h, err := r.history(ctx)
	if err != nil {
		return nil, err
	}
	// The revision may have a value of a generated Secret in another object too.
	if err := engine.IgnoreForbidden(r.learnLiveSecrets(ctx)); err != nil {
		return nil, err
	}
	header := h.Index.Find(revision)
	if header == nil {
		return nil, r.notFound(revision)
	}
	then, err := r.read(ctx, h, header)
	if err != nil {
		return nil, err
	}
	if err := now.Resolve(ctx, r.store.API, r.app.Namespace); err != nil {
		return nil, err
	}
	if err := r.learnUsedSecrets(ctx, then, now); err != nil {
		return nil, err
	}
	r.report.disclose(now)
	plan := &Plan{App: r.app.Name, Namespace: r.app.Namespace, Stage: now.Stage, Revision: new(revisionOf(*header)), Changes: []Change{}}
	r.report.compareObjects(plan, then, now)
	for _, w := range now.Workloads {
		if before := then.Workload(w.Name).Job; desired.IsHook(w) && (before == nil || before.Fingerprint != w.Job.Fingerprint) {
			plan.Jobs = append(plan.Jobs, JobRun{
				Name: w.Name, When: w.Job.When, Irreversible: w.Job.Irreversible, Reason: fmt.Sprintf("it differs from revision %d", revision),
			})
		}
	}
	return plan, nil
}

func (r *reporter) compareObjects(plan *Plan, then, now *desired.State) {
	old, generations := then.ByRef(), map[string]*desired.Object{}
	for _, o := range then.Objects {
		generations[o.Ref.Kind+"/"+o.Base] = o
	}
	for _, o := range now.Objects {
		change := Change{Action: Create, Object: o.Ref, Workload: o.Workload, Part: o.Group, Position: o.Position, Generated: o.Base != ""}
		before, predecessor := old[o.Ref], generations[o.Ref.Kind+"/"+o.Base]
		switch delete(old, o.Ref); {
		case before != nil && before.NoValues:
			plan.Unchanged++ // its name says that its values are the same
			continue
		case before != nil:
			change.Action, change.Fields = Update, r.fieldChanges(o.Ref, fields.Diff(before.Manifest, o.Manifest))
			if len(change.Fields) == 0 {
				plan.Unchanged++
				continue
			}
		case o.Base != "" && predecessor != nil && !predecessor.NoValues:
			change.Fields = r.fieldChanges(o.Ref, fields.DiffData(predecessor.Manifest, o.Manifest))
		}
		plan.Changes = append(plan.Changes, change)
	}
	for _, o := range then.Objects {
		if old[o.Ref] != nil {
			plan.Changes = append(plan.Changes, Change{Action: Delete, Object: o.Ref, Workload: o.Workload, Generated: o.Base != ""})
		}
	}
}
