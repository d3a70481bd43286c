package apply

import (
	"context"
	"errors"
	"slices"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/canary"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/retry"
	"github.com/berth/berth/render"
	"github.com/berth/berth/rollout"
)

// tracks writes the objects that a canary's state calls for: its pods, and what steers requests to them.
type tracks struct {
	env      Env
	plan     *plan.Plan
	journal  *Journal
	writer   *writer
	follower *follower
	settle   time.Duration
}

func refsOf(manifests []*unstructured.Unstructured) []render.Ref {
	refs := make([]render.Ref, len(manifests))
	for i, manifest := range manifests {
		refs[i] = engine.RefOf(manifest)
	}
	return refs
}

// steps returns the writes of a task, for the service at an index.
func (t *tracks) steps(ctx context.Context, state canary.State, i int) (steps []*plan.Step, _ error) {
	c := t.plan.Canaries[i]
	set, err := c.Versions().At(state.Services[i].Position())
	if err != nil {
		return nil, &refusal{summary: err.Error()}
	}
	var manifests []*unstructured.Unstructured
	switch state.Task {
	case canary.Scale:
		manifests = set.Canary
	case canary.Isolate, canary.Route, canary.Unroute:
		manifests = set.Traffic
	case canary.Remove:
		return t.plain(state, refsOf(set.Traffic)), nil
	}
	for _, manifest := range manifests {
		o := &desired.Object{Manifest: manifest, Ref: engine.RefOf(manifest), Workload: c.Step.Workload, Position: c.Step.Position}
		if o.Kind, err = t.env.API.ResolveAny(ctx, manifest.GroupVersionKind()); err != nil {
			return nil, err
		}
		if err := o.Seal(); err != nil {
			return nil, err
		}
		steps = append(steps, &plan.Step{Object: o})
	}
	return steps, nil
}

// plain returns the writes that leave the Services and routes as a revision describes them.
func (t *tracks) plain(state canary.State, traffic []render.Ref) (steps []*plan.Step) {
	stable := t.plan.Stable.ByRef()
	for _, ref := range traffic {
		switch next := t.plan.Step(ref); {
		case state.Phase == canary.Promoting && next != nil && next.Writes():
			steps = append(steps, next)
		case state.Phase == canary.Promoting && next != nil:
			steps = append(steps, &plan.Step{Object: next.Object})
		case stable[ref] != nil && !slices.Contains(state.Temporary, ref):
			steps = append(steps, &plan.Step{Object: stable[ref]})
		}
	}
	return steps
}

// intend notes in the journal what a task is about to write.
func (t *tracks) intend(ctx context.Context, state canary.State) error {
	for i := range t.plan.Canaries {
		steps, err := t.steps(ctx, state, i)
		if err != nil {
			return err
		}
		t.journal.expect(steps)
	}
	return nil
}

// carryOut does a task for all services at once. The first failure ends the waiting of the others, unless it is on the way out.
func (t *tracks) carryOut(ctx context.Context, state canary.State) {
	if state.IsOpen() {
		var stop func()
		ctx, stop = t.writer.tally.untilHalt(ctx)
		defer stop()
	}
	err := engine.Each(t.plan.Canaries, func(c *plan.Canary) error {
		err := t.carryOutOne(ctx, state, slices.Index(t.plan.Canaries, c))
		if err != nil && !errors.Is(err, errConcluded) {
			t.writer.tally.requestFailed(c.Step.Object, err)
		}
		return err
	})
	if err == nil && (state.Task == canary.Route || state.Task == canary.Unroute) {
		if err := retry.Sleep(ctx, t.settle); err != nil {
			t.writer.tally.requestFailed(nil, err)
		}
	}
}

// repair does the tasks again that have led to a resting canary, if someone has edited or deleted what they wrote.
func (t *tracks) repair(ctx context.Context, state canary.State) {
	if state.Task != canary.Watch && state.Task != canary.Wait {
		return
	}
	for _, state.Task = range []canary.Task{canary.Scale, canary.Route} {
		drifted := false
		for i := range t.plan.Canaries {
			steps, _ := t.steps(ctx, state, i) // the next task will meet the error too
			drifted = drifted || slices.ContainsFunc(steps, func(s *plan.Step) bool {
				live, err := t.env.API.Get(ctx, s.Address())
				s.Live, s.Entry = live, t.plan.History().Entries[s.Ref]
				return err == nil && (live == nil || s.Entry.Fields == "" || s.Drifted())
			})
		}
		if drifted && len(t.writer.tally.result().Failures) == 0 {
			t.carryOut(ctx, state)
		}
	}
}

// errConcluded stands for a failure that is in the tally.
var errConcluded = errors.New("it has failed")

func (t *tracks) carryOutOne(ctx context.Context, state canary.State, i int) error {
	c := t.plan.Canaries[i]
	steps, err := t.steps(ctx, state, i)
	if err == nil && state.Task == canary.Remove {
		err = t.remove(ctx, c)
	}
	if err != nil {
		return err
	}
	for _, s := range steps {
		if err := t.put(ctx, state, s); err != nil {
			return err
		}
	}
	for _, s := range steps {
		if s.HasVerdict() && !s.Skipped && !t.await(ctx, state, c, s) {
			return errConcluded
		}
	}
	if state.Task == canary.Scale && c.Rules.Service != "" {
		return t.awaitEndpoints(ctx, c, state.Services[i].Pods)
	}
	return nil
}

// put reads the object first, unless the step is the plan's. One that is not the app's is refused at
// the write, or in an abort left alone: else the app could never be rid of its canary.
func (t *tracks) put(ctx context.Context, state canary.State, s *plan.Step) error {
	if !s.Changes() {
		live, err := t.env.API.Get(ctx, s.Address())
		if err != nil {
			return err
		}
		if s.Action = plan.Create; live != nil && engine.OwnerOf(live) == t.plan.App {
			s.Action, s.Live = plan.Update, live
		} else if live != nil && state.Phase == canary.Aborting {
			s.Action, s.Skipped = "", true
			t.follower.warn(s, s.Ref.String()+" is no longer this app's, so it is left as it is")
			return nil
		}
	}
	return t.writer.put(ctx, s)
}

// await waits for an object's verdict. The canary's pods are reported, and blamed, as the service's.
func (t *tracks) await(ctx context.Context, state canary.State, c *plan.Canary, s *plan.Step) bool {
	target, blamed := t.follower.target(s, t.writer.tally.written(s.Ref)), s
	if s.Is(kinds.Deployment) {
		var cancel context.CancelFunc
		ctx, cancel = t.follower.withOwnTimeout(ctx, c.Step)
		defer cancel()
		blamed, target.OnStatus = c.Step, func(status rollout.Status) {
			if status.State == rollout.Progressing {
				status.Message = "canary: " + status.Message
				t.follower.progress(c.Step, status)
			}
		}
	}
	status, err := t.follower.watcher.Wait(ctx, target)
	for _, warning := range status.Warnings {
		t.follower.warn(blamed, warning)
	}
	// What a Gateway has against the stable route is no reason to keep a canary.
	if state.Phase == canary.Aborting && isVerdict(err) {
		return true
	}
	t.follower.conclude(blamed, status, err, true)
	return err == nil
}

// awaitEndpoints waits until the canary's Service leads to its pods. Who may not read that has the time to settle.
func (t *tracks) awaitEndpoints(ctx context.Context, c *plan.Canary, pods int32) error {
	options := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + c.Rules.Service}
	return retry.Until(ctx, func() (bool, error) {
		list, err := t.env.Typed.DiscoveryV1().EndpointSlices(c.Step.Ref.Namespace).List(ctx, options)
		if err != nil {
			return true, retry.Sleep(ctx, t.settle)
		}
		var ready int32
		for _, slice := range list.Items {
			for _, endpoint := range slice.Endpoints {
				if endpoint.Conditions.Ready == nil || *endpoint.Conditions.Ready {
					ready++
				}
			}
		}
		return ready >= pods, nil
	})
}

// remove deletes a service's canary, and gives its pods time to stop.
func (t *tracks) remove(ctx context.Context, c *plan.Canary) error {
	set, err := c.Versions().At(canary.Service{}.Position())
	if err != nil {
		return err
	}
	for _, ref := range set.Temporary {
		version, known := t.journal.versionOf(ref)
		if !known {
			continue
		}
		kind, err := t.env.API.ResolveAny(ctx, engine.GroupKind(ref).WithVersion(version))
		if err != nil {
			return err
		}
		if err := t.delete(ctx, kind.At(ref.Namespace, ref.Name)); err != nil {
			return err
		}
		t.journal.forget(ref)
	}
	return nil
}

// delete does not ask the guard: the object is the canary's own, holds no data, and would get requests if it stayed.
func (t *tracks) delete(ctx context.Context, at kinds.Address) error {
	live, err := t.env.API.Get(ctx, at)
	if live == nil || engine.OwnerOf(live) != t.plan.App {
		return err
	}
	propagation := metav1.DeletePropagationBackground
	if at.Kind == kinds.Deployment {
		propagation = metav1.DeletePropagationForeground
	}
	if err := t.writer.whileSame(ctx, at, live, func(live *unstructured.Unstructured) error {
		return t.env.API.Delete(ctx, at, exactly(live), propagation)
	}); err != nil {
		return err
	}
	t.env.Report.Applied("", engine.RefOf(live), plan.Delete)
	stopping, cancel := context.WithTimeout(ctx, timeToStop(live))
	defer cancel()
	if err := awaitGone(stopping, t.env.API, at, live.GetUID()); stopping.Err() == nil || ctx.Err() != nil {
		return err
	}
	return nil
}
