package release

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/observe"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/rollout"
)

// RevisionDetail is all that is known of one revision.
type RevisionDetail struct {
	Revision
	// Images has those of each service and job, changed or not, and of any other object
	// with pods as Kind/name.
	Images Images `json:"images,omitempty"`
	// Failures are the first few, with their evidence as it was then. They have no cure.
	Failures []Failure `json:"failures,omitempty"`
	// Diff leads from the revision that was in place before. It is nil if that is no longer kept.
	Diff *Diff `json:"diff,omitempty"`
}

// Diff is how two revisions differ.
type Diff struct {
	App       string `json:"app"`
	Namespace string `json:"namespace"`
	From      int    `json:"from"`
	To        int    `json:"to"`
	// Changes would turn the one into the other. A job without a schedule is among them as a Job of its name.
	Changes   []Change `json:"changes"`
	Unchanged int      `json:"unchanged"`
}

// Revision returns one revision in full, with secret values masked.
func (c *Client) Revision(ctx context.Context, app App, number int) (*RevisionDetail, error) {
	return query(ctx, c, app, func(ctx context.Context, op *operation) (*RevisionDetail, error) { return op.revision(ctx, number) })
}

func (op *operation) revision(ctx context.Context, number int) (*RevisionDetail, error) {
	h, err := op.revisions().historyToShow(ctx)
	if err != nil {
		return nil, err
	}
	record, state, err := op.revisions().readToShow(ctx, h, number)
	if err != nil {
		return nil, err
	}
	detail := &RevisionDetail{Revision: revisionOf(record.Header), Images: Images{}}
	detail.Current = number == h.Index.Current().Number
	for _, header := range slices.Backward(h.Index.Headers) {
		if header.Number >= number || header.State == history.RolledBack {
			continue
		}
		// Beyond a gap in the numbers, only the last good revision is kept. It need not be the one before.
		if h.Index.Find(header.Number+1) != nil {
			before, err := op.revisions().readIfSound(ctx, h, &header)
			if err != nil {
				return nil, err
			} else if before != nil {
				if detail.Diff, err = op.revisions().diff(ctx, header.Number, number, before, state); err != nil {
					return nil, err
				}
			}
		}
		break
	}
	objects, err := withJobs(state)
	if err != nil {
		return nil, err
	}
	for _, o := range objects.Objects {
		if pod := pods.Of(o.Manifest); pod != nil {
			name := diag.Printable(state.NameOf(o))
			if o.Is(kinds.Job) && o.Workload != "" {
				name = diag.Printable(o.Workload)
			}
			detail.Images[name] = map[string]string{}
			for _, c := range pods.Containers(pod) {
				detail.Images[name][diag.Printable(c.Name)] = op.report.Printable(c.Image)
			}
		}
	}
	for _, f := range record.Failures {
		detail.Failures = append(detail.Failures, op.report.failureOf(f))
	}
	return detail, nil
}

// Diff compares two revisions as they are stored, with secret values masked.
func (c *Client) Diff(ctx context.Context, app App, from, to int) (*Diff, error) {
	return query(ctx, c, app, func(ctx context.Context, op *operation) (*Diff, error) { return op.diff(ctx, from, to) })
}

func (op *operation) diff(ctx context.Context, from, to int) (*Diff, error) {
	h, err := op.revisions().historyToShow(ctx)
	if err != nil {
		return nil, err
	}
	_, before, err := op.revisions().readToShow(ctx, h, from)
	if err != nil {
		return nil, err
	}
	_, after, err := op.revisions().readToShow(ctx, h, to)
	if err != nil {
		return nil, err
	}
	return op.revisions().diff(ctx, from, to, before, after)
}

// historyToShow also learns the values of generated Secrets, which a revision may have in another object.
func (r revisions) historyToShow(ctx context.Context) (*observe.History, error) {
	h, err := r.history(ctx)
	if err != nil {
		return nil, err
	}
	return h, engine.IgnoreForbidden(r.learnLiveSecrets(ctx))
}

func (r revisions) readToShow(ctx context.Context, h *observe.History, number int) (*history.Record, *desired.State, error) {
	header := h.Index.Find(number)
	if header == nil {
		return nil, nil, r.notFound(number)
	}
	record, state, err := h.Revision(ctx, r.store, header)
	if err != nil {
		return nil, nil, err
	}
	r.report.learn(state)
	if err := state.Resolve(ctx, r.store.API, r.app.Namespace); err != nil {
		return nil, nil, err
	}
	r.report.disclose(state)
	return record, state, nil
}

func (r revisions) diff(ctx context.Context, from, to int, before, after *desired.State) (_ *Diff, err error) {
	if err := r.learnUsedSecrets(ctx, before, after); err != nil {
		return nil, err
	}
	if before, err = withJobs(before); err != nil {
		return nil, err
	}
	if after, err = withJobs(after); err != nil {
		return nil, err
	}
	plan := &Plan{Changes: []Change{}}
	r.report.compareObjects(plan, before, after)
	return &Diff{App: r.app.Name, Namespace: r.app.Namespace, From: from, To: to, Changes: plan.Changes, Unchanged: plan.Unchanged}, nil
}

// withJobs returns a state's objects, and one for each job that exists only while it runs.
func withJobs(state *desired.State) (*desired.State, error) {
	all := desired.New(state.Stage, state.Workloads)
	all.Objects = slices.Clone(state.Objects)
	for _, w := range state.Workloads {
		if w.Job == nil || w.Job.Template == nil || !engine.Is(w.Ref, kinds.Job) {
			continue
		}
		body, err := runtime.DefaultUnstructuredConverter.ToUnstructured(w.Job.Template)
		if err != nil {
			return nil, err
		}
		job := &unstructured.Unstructured{Object: body}
		job.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind(kinds.Job.Kind))
		job.SetName(w.Name)
		all.Objects = append(all.Objects, &desired.Object{Manifest: job, Ref: engine.Ref(kinds.Job, w.Ref.Namespace, w.Name), Kind: kinds.Job, Workload: w.Name})
	}
	return all, nil
}

// evidenceOf returns failures as the history keeps them. A cure is left out, as it names the deployer's kubeconfig.
func (r *reporter) evidenceOf(failures []Failure) (stored []history.Failure) {
	for _, f := range failures {
		d := f.Diagnosis
		stored = append(stored, history.Failure{
			Workload: f.Workload, Object: f.Object, Cause: string(d.Cause), Summary: r.secrets.Mask(d.Summary), Evidence: mapped(d.Evidence, r.secrets.Mask),
			Pod: d.Pod, Container: d.Container, File: d.Position.File, Line: d.Position.Line, Unchanged: f.Unchanged,
		})
	}
	return stored
}

// failureOf masks again, for what has become a secret since, and trusts nothing that is stored to be printable.
func (r *reporter) failureOf(f history.Failure) Failure {
	clean := diag.Printable
	ref := printableRef(f.Object)
	return Failure{Workload: clean(f.Workload), Object: ref, Unchanged: f.Unchanged, Diagnosis: &rollout.Diagnosis{
		Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Cause: rollout.Cause(clean(f.Cause)), Summary: r.Printable(f.Summary),
		Evidence: mapped(f.Evidence, r.Printable), Pod: clean(f.Pod), Container: clean(f.Container), Position: diag.Position{File: clean(f.File), Line: f.Line},
	}}
}
