package release

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/apply"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/observe"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
	"github.com/berth/berth/rollout"
)

// Status says how an app is doing. An unhealthy app is no error.
func (c *Client) Status(ctx context.Context, app App) (*Status, error) {
	return c.StatusOf(ctx, app, "")
}

// status is of the whole app if the name is empty.
func (op *operation) status(ctx context.Context, name string) (*Status, error) {
	hasAddress := func(ref render.Ref) bool { return engine.Is(ref, kinds.Service) || engine.Is(ref, kinds.Ingress) }
	p, err := op.prepareCurrent(ctx, engine.Policy{FromHistory: true}, observe.Lister{Whole: hasAddress}, func(*desired.Object) bool { return true })
	if err != nil {
		return nil, err
	}
	var steps []*plan.Step
	for _, s := range p.Steps {
		if list := p.Snapshot.Live.ListOf(s.Ref); list == nil || list.Denied == nil {
			if !plan.IsSharedNamespace(op.app, s) {
				steps = append(steps, s)
			}
		} else if s.Has(kinds.HasPods) {
			return nil, list.Denied
		}
	}
	if err := engine.Each(steps, func(s *plan.Step) error { return findUnlabelled(ctx, op.api, op.app, s) }); err != nil {
		return nil, err
	}
	for _, s := range steps {
		if len(s.Ignore) > 0 && s.Live != nil && s.Has(kinds.HasPods) {
			if err := p.LeaveToOthers(s); err != nil {
				return nil, err
			}
		}
	}
	book := newAddressBook(steps)
	if name != "" {
		if steps, err = narrow(p, steps, name); err != nil {
			return nil, err
		}
	}
	h := p.History()
	status := &Status{App: op.app.Name, Namespace: op.app.Namespace, Only: name, Canary: op.trial.shown, Revision: currentRevision(h.Index), Inventory: inventory(steps)}
	if h.Latest.State == history.RolledBack {
		status.Latest = new(revisionOf(h.Latest.Header))
	}
	env, err := op.env(nil)
	if err != nil {
		return nil, err
	}
	if status.Workloads, err = health(ctx, env, p, steps, book); err != nil {
		return nil, err
	}
	if err := op.judgeSchedules(ctx, env, p, status.Workloads); err != nil {
		return nil, err
	}
	for _, row := range status.Workloads {
		if d := row.Diagnosis; d != nil {
			d.Remedy = p.Desired.Remedy(p.Step(row.Object).Object, d.Remedy)
		}
	}
	if name != "" {
		row := &status.Workloads[0]
		if err := op.inspect(ctx, env, p.Step(row.Object), row); err != nil {
			return nil, err
		}
	}
	status.Health = healthOf(status.Workloads)
	status.Healthy = status.Health == Healthy
	for _, s := range steps {
		for _, a := range s.Additions() {
			status.Additions = append(status.Additions, Addition{Object: s.Ref, Path: op.report.Printable(a.Path), Editor: op.report.Printable(a.Editor)})
		}
		drifted, err := findDrift(ctx, op.api, p, s)
		if err != nil {
			return nil, err
		} else if drifted {
			change := op.report.describeStep(s)
			if s.Live != nil {
				change.Effects = nil
			}
			status.Drift = append(status.Drift, change)
		}
	}
	return status, nil
}

// findUnlabelled looks for a workload that the lists have missed because someone has removed its ownership labels.
func findUnlabelled(ctx context.Context, api engine.Reader, app engine.App, s *plan.Step) error {
	if s.Live != nil || !s.Has(kinds.HasPods) || s.Has(kinds.RunsOnce) || s.Served != desired.ServedNow {
		return nil
	}
	live, err := api.Get(ctx, s.Address())
	if live != nil && !app.IsOthers(live) {
		s.Live = live
	}
	return engine.IgnoreForbidden(err)
}

// health returns a row for each workload, each custom resource and each object with conditions of its own.
func health(ctx context.Context, env apply.Env, p *plan.Plan, steps []*plan.Step, book addressBook) ([]WorkloadStatus, error) {
	var judged []*plan.Step
	var targets []rollout.Target
	produced := p.Desired.ProducedSecrets()
	for _, s := range steps {
		if isJudged(s) {
			if judged = append(judged, s); s.Live != nil {
				targets = append(targets, apply.Target(p, s, s.Live, produced))
			}
		}
	}
	verdicts, err := rollout.CheckTargets(ctx, env.Typed, targets, env.Rollout)
	if err != nil {
		return nil, err
	}
	rows := []WorkloadStatus{}
	for _, s := range judged {
		row, shown := WorkloadStatus{Name: diag.Printable(p.Desired.NameOf(s.Object)), Object: s.Ref}, s.Live
		if s.Live != nil {
			row.Status, verdicts = verdicts[0], verdicts[1:]
			if row.State != rollout.Ready && s.Has(kinds.Rolls) {
				row.OldServing = max(available(s.Live)-row.Ready, 0)
			}
			if s.NoWait && row.State != rollout.Ready {
				row.Warnings = []string{"it is not ready, which wait: false allows: " + row.Message}
				row.State, row.Message, row.Waiting, row.Diagnosis = rollout.Ready, "not waited for", false, nil
			}
		} else {
			row.Status, shown = missing(s.Ref), s.Manifest
		}
		if s.Scale != nil {
			row.ScaledTo = new(int32(s.Scale.Replicas))
			row.Warnings = append(row.Warnings, fmt.Sprintf("berth scale has set its replicas to %d, until --reset", s.Scale.Replicas))
		}
		if pod := pods.Of(shown); pod != nil {
			for _, c := range pods.Containers(pod) {
				if image := diag.Printable(c.Image); !slices.Contains(row.Images, image) {
					row.Images = append(row.Images, image)
				}
			}
			row.Selector, row.Addresses = pods.Selector(shown), book.of(pod)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// isJudged reports whether an object has a row in a status.
func isJudged(s *plan.Step) bool {
	expected := s.Entry.Fields != "" && s.Served == desired.ServedNow
	if s.Has(kinds.HasPods) {
		expected = !s.Has(kinds.RunsOnce)
	}
	return (s.Has(kinds.HasPods) || s.Kind.IsCustom() || s.HasConditions()) && (s.Live != nil || expected)
}

// available counts a workload's available pods, old and new.
func available(live *unstructured.Unstructured) int32 {
	replicas, _, _ := unstructured.NestedInt64(live.Object, "status", "availableReplicas")
	daemons, _, _ := unstructured.NestedInt64(live.Object, "status", "numberAvailable")
	return int32(replicas + daemons)
}

func missing(ref render.Ref) rollout.Status {
	const message = "it does not exist"
	return rollout.Status{State: rollout.Failed, Message: message, Diagnosis: &rollout.Diagnosis{
		Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Cause: rollout.Deleted, Summary: message, Cure: "deploy the app",
	}}
}

// findDrift makes a step the change that would undo a manual edit, and reports whether there is
// one. It needs no dry run, and so no permission to write.
func findDrift(ctx context.Context, api engine.Reader, p *plan.Plan, s *plan.Step) (_ bool, err error) {
	if s.Entry.Fields == "" || s.Live == nil && s.Has(kinds.RunsOnce) || s.Live != nil && !s.Drifted() {
		return false, nil
	}
	if s.Served == desired.ServedNow && (s.Live == nil || p.Snapshot.Live.ListOf(s.Ref).MetadataOnly) {
		if s.Live, err = api.Get(ctx, s.Address()); err != nil {
			return false, err
		}
	}
	if s.Action = plan.Create; s.Live == nil {
		return true, nil
	}
	if err := p.LeaveToOthers(s); err != nil {
		return false, err
	}
	s.Action, s.After, s.Differences = plan.Update, fields.Overlay(s.Live, s.Manifest), s.Edits()
	return len(s.Differences) > 0, nil
}
