package apply

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/retry"
	"github.com/berth/berth/rollout"
)

// findUnhealthy looks once at the objects whose health the plan cannot affect. Those that are not
// ready are reported now, and are neither waited for nor held against the revision.
func (f *follower) findUnhealthy(ctx context.Context) (found []*plan.Step, statuses []rollout.Status) {
	steps := slices.DeleteFunc(slices.Clone(f.plan.Steps), func(s *plan.Step) bool {
		return !f.plan.Policy.Follow || !isJudged(f.plan, s) || s.AffectsHealth() || f.neverReady[s] || s.Entry.Unproven && f.journal != nil
	})
	live := make([]*unstructured.Unstructured, len(steps))
	for i, s := range steps {
		live[i] = s.Live
	}
	if f.plan.Policy.Prune == engine.PruneCreated {
		f.awaitControllers(ctx, steps, live)
	}
	for i, status := range f.look(ctx, steps, live) {
		if s := steps[i]; status.State == rollout.Ready {
			for _, warning := range status.Warnings {
				f.warn(s, warning)
			}
		} else {
			f.unhealthy[s], found, statuses = true, append(found, s), append(statuses, status)
			f.warn(s, "it was not ready before, and is not waited for: "+status.Message)
		}
	}
	f.tally.update(func(r *Result) { r.Unhealthy = found })
	return found, statuses
}

// awaitControllers is for the automatic rollback, which may come before a controller has seen what the
// deploy wrote. A StatefulSet that was recreated to grow a volume has no status until then.
func (f *follower) awaitControllers(ctx context.Context, steps []*plan.Step, live []*unstructured.Unstructured) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for i, s := range steps {
		if !s.Has(kinds.Rolls) || isObserved(live[i]) {
			continue
		}
		// After an error, the snapshot is what there is to judge.
		_ = retry.Until(ctx, func() (bool, error) {
			fresh, err := f.env.API.Get(ctx, s.Address())
			live[i] = cmp.Or(fresh, live[i])
			return fresh == nil || isObserved(fresh), err
		})
	}
}

func (f *follower) wasUnhealthy(s *plan.Step) bool { return f.unhealthy[s] }

// look returns a status for each object without waiting, or none if they cannot be read.
func (f *follower) look(ctx context.Context, steps []*plan.Step, live []*unstructured.Unstructured) []rollout.Status {
	targets := make([]rollout.Target, len(steps))
	for i, s := range steps {
		targets[i] = f.target(s, live[i])
	}
	statuses, err := rollout.CheckTargets(ctx, f.env.Typed, targets, f.env.Rollout)
	if err != nil {
		if ctx.Err() == nil {
			f.env.Report.Warning("", steps[0].Ref, "the health of what does not change is not known: "+err.Error())
		}
		return nil
	}
	return statuses
}

func (f *follower) concludeUnchanged(steps []*plan.Step, statuses []rollout.Status) {
	for i, status := range statuses {
		if status.State == rollout.Failed {
			f.conclude(steps[i], status, status.Diagnosis, false)
		}
	}
}

// StillFailing looks again at what was unhealthy before, since the operation may have mended its cause.
func StillFailing(ctx context.Context, env Env, p *plan.Plan, unhealthy []*plan.Step) []Failure {
	if len(unhealthy) == 0 {
		return nil
	}
	x := newExecution(ctx, env, p, nil)
	defer x.close()
	ctx, cancel := context.WithTimeout(ctx, env.Timeout)
	defer cancel()
	live, _ := engine.Map(unhealthy, func(s *plan.Step) (*unstructured.Unstructured, error) {
		if fresh, _ := env.API.Get(ctx, s.Address()); fresh != nil {
			return fresh, nil
		}
		return s.Live, nil
	})
	x.follower.concludeUnchanged(unhealthy, x.follower.look(ctx, unhealthy, live))
	return x.tally.result().Failures
}

// Verify judges an app that a plan leaves as it is, and writes nothing. If patient, it waits for every verdict.
func Verify(ctx context.Context, env Env, p *plan.Plan, patient bool) (*Result, error) {
	x := newExecution(ctx, env, p, nil)
	defer x.close()
	x.timed(ctx, func(ctx context.Context) {
		if x.follower.everything = patient; patient {
			all(p.Steps, (*plan.Step).HasVerdict, func(s *plan.Step) bool { return x.follower.follow(ctx, s) })
		} else {
			x.follower.concludeUnchanged(x.follower.findUnhealthy(ctx))
		}
	})
	return x.tally.result(), context.Cause(ctx)
}
