package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
)

// occasion is why a generation is deployed.
type occasion int

const (
	asked     occasion = iota // it is new, or its retry annotation is
	restoring                 // the history lacks what it takes to undo some drift
	resuming                  // its workloads had failed, and have recovered
)

var errSuperseded = errors.New("the App has changed")

func (r *reconciler) render(ctx context.Context, app *v1alpha1.App) (*render.Result, keys, error) {
	turn, err := r.rendering.enter(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer turn.leave()
	turn.endSoon() // a huge description holds up others only briefly
	return renderApp(ctx, app)
}

// deployOptions takes nothing from others unless the App was just edited, or two managers could take turns for ever.
func deployOptions(app *v1alpha1.App, why occasion, options release.Options) release.DeployOptions {
	options.TakeOver = app.Spec.TakeOver && why == asked
	return release.DeployOptions{Options: options, Adopt: app.Spec.Adopt && why == asked}
}

// deploy deploys the App's generation and follows it to its end.
func (v *visit) deploy(ctx context.Context, why occasion) (verdict, error) {
	rendered, keys, err := v.render(ctx, v.app)
	if err != nil {
		return v.obstacle(err, keys)
	}
	if err := v.holdDeletion(ctx); err != nil {
		return verdict{}, err
	}
	if v.app.Status.ObservedGeneration != v.app.Generation {
		if err := v.conclude(ctx, verdict{phase: reconciling, reason: v1alpha1.ReasonDeploying, message: "planning"}); err != nil {
			return verdict{}, err
		}
		for _, warning := range rendered.Warnings {
			v.warn(ctx, reasonWarning, sentence(keys.ofMistake(warning)))
		}
	}
	outcome, err := v.follow(ctx, rendered, keys, why)
	if outcome != nil {
		v.metrics.observeDeploy(outcome)
		v.noteRevision(cmp.Or(outcome.RolledBackTo, outcome.Revision))
		v.watches.set(v.key, v.account, outcome.Inventory)
	}
	if _, failed := errors.AsType[*release.FailedError](err); err == nil || failed && outcome != nil {
		return v.record(outcome, keys, why), nil
	}
	if errors.Is(err, errSuperseded) || ctx.Err() != nil {
		return verdict{}, err
	}
	if result, err := v.obstacle(err, keys); err == nil {
		return result, nil
	}
	v.log(ctx).Error(err, "the deploy was cut short")
	return verdict{phase: reconciling, reason: v1alpha1.ReasonRetrying, message: err.Error(), retry: true}, nil
}

// follow runs the deploy, while it keeps the status up to date and looks out for a newer generation.
func (v *visit) follow(ctx context.Context, rendered *render.Result, keys keys, why occasion) (*release.Outcome, error) {
	turn, err := v.deploying.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer turn.leave()
	deploying, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	progress := newProgress(keys)
	options := deployOptions(v.app, why, v.account.options(func(e release.Event) {
		turn.observe(e)
		progress.observe(e)
		v.tell(ctx, e)
	}))

	ended, reported := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(reported)
		v.report(ctx, progress, ended)
	}()
	go v.yield(deploying, v.app.ObjectMeta, stop)
	outcome, err := v.account.engine.Deploy(deploying, rendered, options)
	close(ended)
	<-reported
	if _, failed := errors.AsType[*release.FailedError](err); err != nil && !failed && deploying.Err() != nil {
		err = context.Cause(deploying)
	}
	return outcome, err
}

// yield stops a deploy as soon as there is something better to do.
func (v *visit) yield(ctx context.Context, deployed metav1.ObjectMeta, stop context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-v.edited:
			if v.isSuperseded(ctx, deployed) {
				v.log(ctx).Info("the deploy gives way, since the App has changed")
				stop(errSuperseded)
				return
			}
		}
	}
}

// isSuperseded is false for a newer generation that could not be deployed: stopping for that one
// would leave half a rollout in place, with nobody to finish or undo it.
func (v *visit) isSuperseded(ctx context.Context, deployed metav1.ObjectMeta) bool {
	app := &v1alpha1.App{}
	switch err := v.live.Get(ctx, v.key, app); {
	case err != nil:
		return client.IgnoreNotFound(err) == nil
	case app.UID != deployed.UID, app.DeletionTimestamp != nil, app.Spec.Suspend:
		return true
	case app.Generation == deployed.Generation:
		return false
	}
	account, err := v.accountOf(ctx, app)
	if err != nil {
		return false
	}
	rendered, _, err := v.render(ctx, app)
	if err != nil {
		return false
	}
	plan, err := account.engine.Plan(ctx, rendered, deployOptions(app, asked, account.options(nil)))
	return err == nil && plan.Err() == nil
}

// record notes in the status how a deploy has ended, which keeps it from being done again.
func (v *visit) record(outcome *release.Outcome, keys keys, why occasion) verdict {
	last := &v1alpha1.Deploy{
		Generation: v.app.Generation, Retry: retryOf(v.app), State: string(release.Succeeded),
		Resumed: why == resuming, Finished: metav1.Now().Rfc3339Copy(),
	}
	v.app.Status.LastDeploy = last
	if len(outcome.Failures) == 0 {
		return v.deployed()
	}
	diagnosis := convert(outcome.Failures, keys.ofFailure)
	last.State, last.Message = string(outcome.State), summary(diagnosis)
	if back := outcome.RolledBackTo; back != nil {
		last.Message += fmt.Sprintf(". Revision %d is back.", back.Number)
	} else if outcome.NotRolledBack != "" {
		last.Message += ". Not rolled back: " + inAppTerms(outcome.NotRolledBack)
	}
	v.app.Status.Diagnosis = bounded(diagnosis)
	return v.failed()
}

func (v *visit) noteRevision(revision *release.Revision) {
	if revision != nil {
		v.app.Status.Revision = new(int64(revision.Number))
	}
}
