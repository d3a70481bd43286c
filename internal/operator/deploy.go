package operator

import (
	"cmp"
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/load"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// trigger is why a generation is deployed.
type trigger int

const (
	asked      trigger = iota // the generation or the retry annotation is new
	restoring                 // some drift cannot be repaired from the history alone
	resuming                  // its workloads had failed, and have recovered
	continuing                // its canary has waited, or was cut short
)

var errSuperseded = errors.New("the App has changed")

func (r *reconciler) render(ctx context.Context, resource *v1alpha1.App) (result *render.Result, err error) {
	var app *spec.App
	err = r.whileRendering(ctx, func() (err error) {
		app, err = loadApp(ctx, resource, load.Options{})
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := r.prometheus.check(app).Err(); err != nil {
		return nil, err
	}
	if err := r.fetchCharts(ctx, app); err != nil {
		return nil, err
	}
	err = r.whileRendering(ctx, func() (err error) {
		result, err = render.App(app)
		return err
	})
	return result, err
}

func (r *reconciler) whileRendering(ctx context.Context, work func() error) error {
	permit, err := r.rendering.acquire(ctx)
	if err != nil {
		return err
	}
	defer permit.release()
	permit.expireSoon() // a huge description holds up others only briefly
	return work()
}

// deployOptions allows a takeover or an adoption only right after the App was edited.
// Otherwise two managers could take the app from each other for ever.
func deployOptions(app *v1alpha1.App, why trigger, options release.Options) release.DeployOptions {
	options.TakeOver = app.Spec.TakeOver && why == asked
	return release.DeployOptions{Options: options, Adopt: app.Spec.Adopt && (why == asked || why == continuing)}
}

// deploy deploys the App's generation and follows it to its end.
func (rc *reconciliation) deploy(ctx context.Context, why trigger) (appState, error) {
	rendered, err := rc.render(ctx, rc.app)
	if err != nil {
		return rc.stateOfError(err)
	}
	if err := rc.addFinalizer(ctx); err != nil {
		return appState{}, err
	}
	if rc.app.Status.ObservedGeneration != rc.app.Generation {
		if err := rc.status.update(ctx, appState{phase: reconciling, reason: v1alpha1.ReasonDeploying, message: "planning"}); err != nil {
			return appState{}, err
		}
		for _, warning := range rendered.Warnings {
			rc.events.warning(ctx, reasonWarning, sentence(ofMistake(warning)))
		}
	}
	outcome, err := rc.follow(ctx, rendered, why)
	if outcome != nil {
		rc.metrics.observeDeploy(outcome)
		rc.noteOutcome(outcome)
	}
	if errors.Is(err, release.ErrPaused) {
		rc.status.recordEnd(release.Paused, why)
		return rc.status.waiting(), nil
	}
	if _, failed := errors.AsType[*release.FailedError](err); err == nil || failed && outcome != nil {
		return rc.status.record(outcome, why), nil
	}
	if errors.Is(err, errSuperseded) || ctx.Err() != nil {
		return appState{}, err
	}
	if result, err := rc.stateOfError(err); err == nil {
		return result, nil
	}
	log.FromContext(ctx).Error(err, "the deploy was cut short")
	return appState{phase: reconciling, reason: v1alpha1.ReasonRetrying, message: err.Error(), retry: true}, nil
}

// follow runs the deploy, keeps the status up to date, and watches for a newer generation.
func (rc *reconciliation) follow(ctx context.Context, rendered *render.Result, why trigger) (*release.Outcome, error) {
	permit, err := rc.deploying.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer permit.release()
	deploying, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	progress, decider := newProgress(), rc.newDecider()
	options := deployOptions(rc.app, why, rc.account.options(func(e release.Event) {
		permit.observe(e)
		progress.observe(e)
		rc.events.forward(ctx, e)
	}))
	options.AllowMetrics, options.Decide = rc.prometheus.admit, decider.decide

	ended, reported := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(reported)
		rc.report(ctx, progress, ended)
	}()
	go rc.cancelIfSuperseded(deploying, rc.app.ObjectMeta, decider, stop)
	outcome, err := rc.account.engine.Deploy(deploying, rendered, options)
	close(ended)
	<-reported
	if _, failed := errors.AsType[*release.FailedError](err); err != nil && !failed && deploying.Err() != nil {
		err = context.Cause(deploying)
	}
	return outcome, err
}

// cancelIfSuperseded stops a deploy when its App is deleted, suspended or given a newer generation.
// For a generation that cannot be deployed, it only has the canary aborted, if there is one.
func (rc *reconciliation) cancelIfSuperseded(ctx context.Context, deployed metav1.ObjectMeta, decider *decider, stop context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-rc.edited:
			app := &v1alpha1.App{}
			err := rc.live.Get(ctx, rc.key, app)
			if apierrors.IsNotFound(err) || err == nil && rc.supersedes(ctx, app, deployed) {
				log.FromContext(ctx).Info("the deploy gives way, since the App has changed")
				stop(errSuperseded)
				return
			} else if err == nil && app.Generation != deployed.Generation {
				decider.outdated.Store(true)
			}
		}
	}
}

// supersedes reports whether a deploy should stop for the App as it is now. It is false if the newer
// generation cannot be deployed, since nothing would then finish or undo the rollout that was stopped.
func (rc *reconciliation) supersedes(ctx context.Context, app *v1alpha1.App, deployed metav1.ObjectMeta) bool {
	switch {
	case app.UID != deployed.UID, app.DeletionTimestamp != nil, app.Spec.Suspend:
		return true
	case app.Generation == deployed.Generation:
		return false
	}
	account, err := rc.accountOf(ctx, app)
	if err != nil {
		return false
	}
	rendered, err := rc.render(ctx, app)
	if err != nil {
		return false
	}
	plan, err := account.engine.Plan(ctx, rendered, deployOptions(app, asked, account.options(nil)))
	return err == nil && plan.Err() == nil
}

// noteOutcome notes what a deploy or an abort has left in the cluster.
func (rc *reconciliation) noteOutcome(outcome *release.Outcome) {
	rc.status.noteRevision(cmp.Or(outcome.RolledBackTo, outcome.Revision))
	rc.status.noteCanary(outcome.Canary, rc.app.Generation)
	rc.watches.set(rc.key, rc.account, outcome.Inventory)
	rc.inspected = nil
}
