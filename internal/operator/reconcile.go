package operator

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/release"
)

const (
	// resyncInterval is the time between reconciles of a healthy app. It is a precaution, since watches report changes.
	resyncInterval = 10 * time.Minute
	// unhealthyInterval is for an app that is not ready, whose pods may fail without a change to their workload.
	unhealthyInterval = 15 * time.Second
)

// reconciliation is one reconcile of an App.
type reconciliation struct {
	*reconciler
	key     types.NamespacedName
	app     *v1alpha1.App
	status  *statusKeeper
	events  *announcer
	edited  <-chan struct{}
	account *account
	// inspected is how the app was found, unless it has been changed since.
	inspected *release.Status
}

func (r *reconciler) newReconciliation(app *v1alpha1.App, edited <-chan struct{}) *reconciliation {
	events := &announcer{app: app, recorder: r.recorder}
	status := &statusKeeper{app: app, written: app.Status.DeepCopy(), writer: r.writer, metrics: r.metrics, events: events}
	return &reconciliation{reconciler: r, key: client.ObjectKeyFromObject(app), app: app, status: status, events: events, edited: edited}
}

func (rc *reconciliation) releaseApp() release.App {
	return release.App{Name: rc.key.Name, Namespace: rc.key.Namespace}
}

// run returns how soon to reconcile the App again. Zero means only when something changes.
func (rc *reconciliation) run(ctx context.Context) (time.Duration, error) {
	if rc.app.DeletionTimestamp != nil {
		return 0, rc.finalize(ctx)
	}
	result, err := rc.sync(ctx)
	if errors.Is(err, errSuperseded) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	if err := rc.status.update(ctx, result); err != nil {
		return 0, err
	}
	if result.retry {
		return rc.backoff.When(rc.key), nil
	}
	rc.backoff.Forget(rc.key)
	switch {
	case result.phase == suspended:
		return 0, nil
	case result.unhealthy:
		return unhealthyInterval, nil
	}
	return resyncInterval, nil
}

// sync deploys or maintains the App, and returns its state.
func (rc *reconciliation) sync(ctx context.Context) (_ appState, err error) {
	if rc.app.Spec.Suspend {
		rc.watches.drop(rc.key)
		return appState{phase: suspended, reason: v1alpha1.ReasonSuspended, message: "spec.suspend is set"}, nil
	}
	if rc.account, err = rc.accountOf(ctx, rc.app); err != nil {
		return rc.stateOfError(err)
	}
	result, err := rc.deployOrMaintain(ctx)
	if err == nil && result.phase == stalled && rc.hasUnwantedCanary() {
		return rc.abort(ctx, result)
	}
	return result, err
}

func (rc *reconciliation) deployOrMaintain(ctx context.Context) (appState, error) {
	if rc.status.lastDeploy() != nil {
		return rc.maintain(ctx)
	}
	result, err := rc.deploy(ctx, asked)
	if err == nil && rc.status.lastDeploy() == nil && rc.app.Status.Revision != nil {
		// This generation was not deployed, and an earlier one still runs.
		if _, err := rc.inspect(ctx); err != nil {
			log.FromContext(ctx).Info("the running revision could not be inspected", "cause", err.Error())
		}
	}
	return result, err
}
