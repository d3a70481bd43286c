package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
	"github.com/berth/berth/rollout"
)

// follower waits for verdicts, and turns them into failures that name the key at fault.
type follower struct {
	env      Env
	plan     *plan.Plan
	journal  *Journal
	tally    *tally
	watcher  *rollout.Watcher
	produced func() map[render.Ref]bool
	// unhealthy is what was not ready before and does not change. It is set before any write.
	unhealthy map[*plan.Step]bool
	// neverReady is waited for again, though it does not change.
	neverReady map[*plan.Step]bool
	// everything also waits for the objects that do not change.
	everything bool
}

func newFollower(env Env, p *plan.Plan, journal *Journal, t *tally) *follower {
	f := &follower{env: env, plan: p, journal: journal, tally: t, produced: sync.OnceValue(p.Desired.ProducedSecrets), unhealthy: map[*plan.Step]bool{}}
	f.neverReady = p.NeverReady()
	f.watcher = rollout.NewWatcher(env.Typed, env.Rollout)
	for _, s := range p.Steps {
		if s.HasVerdict() {
			f.watcher.Expect(s.Manifest)
		}
	}
	for _, r := range p.Runs {
		f.watcher.Expect(r.Manifest)
	}
	for _, s := range p.HookSteps() {
		if s.Has(kinds.RunsOnce) {
			f.watcher.Expect(s.Manifest)
		}
	}
	return f
}

func (f *follower) close() { f.watcher.Close() }

// isJudged reports whether an object that is not written has a state that the snapshot shows.
func isJudged(p *plan.Plan, s *plan.Step) bool {
	return s.HasVerdict() && s.Live != nil && !s.Skipped && !s.Blocked && !p.Snapshot.Live.ListOf(s.Ref).MetadataOnly
}

// subject returns the live object whose verdict the operation waits for, or nil if it waits for none.
func (f *follower) subject(s *plan.Step) *unstructured.Unstructured {
	switch written := f.tally.written(s.Ref); {
	case !f.plan.Policy.Follow || f.unhealthy[s] || s.NoWait:
	case written != nil && (s.HasVerdict() || s.Has(kinds.HasPods)):
		return written
	// A change that an interrupted deploy left without a verdict counts as this one's.
	case !s.Changes() && isJudged(f.plan, s) && (f.everything || s.Entry.Unproven || f.neverReady[s]):
		return s.Live
	}
	return nil
}

// follow waits for an object's verdict, and reports whether what comes after it can go on.
func (f *follower) follow(ctx context.Context, s *plan.Step) bool {
	live := f.subject(s)
	if live == nil {
		return true
	}
	ctx, cancel := f.withOwnTimeout(ctx, s)
	defer cancel()
	status, err := f.wait(ctx, s, live, s.Changes() && s.Has(kinds.HasPods))
	if isVerdict(err) {
		f.journal.proven(s.Ref)
	}
	f.conclude(s, status, err, !f.everything)
	return err == nil
}

// withOwnTimeout applies a workload's `rollout.timeout`, which holds for its main object alone.
func (f *follower) withOwnTimeout(ctx context.Context, s *plan.Step) (context.Context, context.CancelFunc) {
	if w := f.plan.Desired.Workload(s.Workload); w.Ref == s.Ref && w.Timeout > 0 {
		return context.WithTimeout(ctx, w.Timeout)
	}
	return ctx, func() {}
}

// isVerdict reports whether a wait has ended because the object is ready or has failed.
func isVerdict(err error) bool {
	_, diagnosed := errors.AsType[*rollout.Diagnosis](err)
	return err == nil || diagnosed && !errors.Is(err, context.DeadlineExceeded)
}

func (f *follower) target(s *plan.Step, live *unstructured.Unstructured) rollout.Target {
	return Target(f.plan, s, live, f.produced())
}

// Target returns what package rollout needs to judge a step's live object.
func Target(p *plan.Plan, s *plan.Step, live *unstructured.Unstructured, produced map[render.Ref]bool) rollout.Target {
	target := rollout.Target{Object: live, Resource: s.Kind.GroupVersionResource(), Patience: rollout.Patience(p.Desired.Workload(s.Workload).Patience)}
	target.ReadyWhen, target.FailedWhen = s.Ready, s.Failed
	for secret := range produced {
		if secret.Namespace == s.Ref.Namespace {
			target.AwaitedSecrets = append(target.AwaitedSecrets, secret.Name)
		}
	}
	return target
}

// wait follows a live object and passes on its progress, short of a failure. An object that is
// ready at once goes unmentioned, unless it was announced.
func (f *follower) wait(ctx context.Context, s *plan.Step, live *unstructured.Unstructured, announced bool) (rollout.Status, error) {
	target := f.target(s, live)
	target.UntilFinished = s.Hook != nil
	if announced && (s.Is(kinds.Job) || s.Hook != nil) {
		target.OnLog = func(line string) { f.env.Report.Log(f.plan.Desired.NameOf(s.Object), s.Ref, line) }
	}
	target.OnStatus = func(status rollout.Status) {
		if announced = announced || status.State == rollout.Progressing || len(status.Warnings) > 0; announced && status.State != rollout.Failed {
			f.progress(s, status)
		}
	}
	return f.watcher.Wait(ctx, target)
}

// drain waits until the old pods of all workloads are gone, whether this deploy or an earlier one has replaced them.
func (f *follower) drain(ctx context.Context) {
	running := slices.DeleteFunc(slices.Clone(f.plan.Steps), func(s *plan.Step) bool {
		return !f.plan.Policy.Follow || !s.Has(kinds.Rolls) || !isJudged(f.plan, s) || f.unhealthy[s]
	})
	_ = engine.Each(running, func(s *plan.Step) error {
		ctx, cancel := context.WithTimeout(ctx, timeToStop(s.Live))
		defer cancel()
		target := f.target(s, cmp.Or(f.tally.written(s.Ref), s.Live))
		target.UntilStopped = true
		target.OnStatus = func(status rollout.Status) {
			for _, warning := range status.Warnings {
				f.warn(s, warning)
			}
		}
		// Its verdict stands. The guard and the timeout see to whatever goes wrong from here.
		_, _ = f.watcher.Wait(ctx, target)
		return nil
	})
}

// conclude records the failure, if a wait has ended in one.
func (f *follower) conclude(s *plan.Step, status rollout.Status, err error, changed bool) {
	d, diagnosed := errors.AsType[*rollout.Diagnosis](err)
	if !diagnosed {
		if err != nil {
			f.tally.requestFailed(s.Object, err)
		}
		return
	}
	failure := Failure{Workload: f.plan.Desired.NameOf(s.Object), Object: s.Ref, Diagnosis: d, Unchanged: !changed}
	failure.Was = f.env.Report.Printable(blame(f.plan, s, d, f.env.Report))
	d.Remedy = f.plan.Desired.Remedy(s.Object, d.Remedy)
	if s.Is(kinds.Job) && errors.Is(err, context.DeadlineExceeded) {
		d.Remedy.Command = f.env.Report.Command(fmt.Sprintf("kubectl delete job %s -n %s", d.Name, d.Namespace))
		d.Cure = strings.TrimPrefix(d.Cure+". It runs on; to stop it: "+d.Remedy.Command, ". ")
	}
	f.progress(s, status)
	// Another custom resource may only be slow, and berth cannot know that going back is safe for it.
	degraded := engine.GroupKind(s.Ref).String() == "Rollout.argoproj.io" && d.Cause == rollout.ControllerFailure
	f.tally.fail(failure, changed && (s.Has(kinds.HasPods) || d.Cause == rollout.RouteRefused || degraded))
}

func (f *follower) waiting(s *plan.Step, message string) {
	desired := int32(fields.Number(s.After, "spec", "replicas"))
	if s.Is(kinds.Job) {
		desired = 1
	}
	f.progress(s, rollout.Status{State: rollout.Progressing, Waiting: true, Message: f.env.Report.Printable(message), Desired: desired})
}

func (f *follower) progress(s *plan.Step, status rollout.Status) {
	for _, warning := range status.Warnings {
		f.warn(s, warning)
	}
	f.env.Report.Progress(f.plan.Desired.NameOf(s.Object), s.Ref, status)
}

func (f *follower) warn(s *plan.Step, message string) {
	f.env.Report.Warning(f.plan.Desired.NameOf(s.Object), s.Ref, message)
}
