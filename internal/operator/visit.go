package operator

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/release"
)

const (
	// restingInterval is between visits to an app that nothing disturbs. Watches make them a mere precaution.
	restingInterval = 10 * time.Minute
	// ailingInterval is for an app that is not ready, whose pods may fail without a change to their workload.
	ailingInterval = 15 * time.Second
)

// visit is one look at an App.
type visit struct {
	*reconciler
	key     types.NamespacedName
	app     *v1alpha1.App
	written *v1alpha1.AppStatus // the status as the server has it
	edited  <-chan struct{}
	account *account
}

func (v *visit) releaseApp() release.App {
	return release.App{Name: v.key.Name, Namespace: v.key.Namespace}
}

// run returns how soon the App should be visited again, or zero if only once something changes.
func (v *visit) run(ctx context.Context) (time.Duration, error) {
	if v.app.DeletionTimestamp != nil {
		return 0, v.finalize(ctx)
	}
	result, err := v.judge(ctx)
	if errors.Is(err, errSuperseded) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	if err := v.conclude(ctx, result); err != nil {
		return 0, err
	}
	if result.retry {
		return v.backoff.When(v.key), nil
	}
	v.backoff.Forget(v.key)
	switch {
	case result.phase == suspended:
		return 0, nil
	case result.ailing:
		return ailingInterval, nil
	}
	return restingInterval, nil
}

// judge does what the App calls for, and says where that leaves it.
func (v *visit) judge(ctx context.Context) (_ verdict, err error) {
	if v.app.Spec.Suspend {
		v.watches.drop(v.key)
		return verdict{phase: suspended, reason: v1alpha1.ReasonSuspended, message: "spec.suspend is set"}, nil
	}
	if v.account, err = v.accountOf(ctx, v.app); err != nil {
		return v.obstacle(err, nil)
	}
	if v.lastDeploy() != nil {
		return v.guard(ctx)
	}
	result, err := v.deploy(ctx, asked)
	if err == nil && v.lastDeploy() == nil && v.app.Status.Revision != nil {
		// This generation has not got through, and an earlier one still runs.
		if _, err := v.inspect(ctx); err != nil {
			v.log(ctx).Info("the running revision could not be inspected", "cause", err.Error())
		}
	}
	return result, err
}

// lastDeploy returns how the deploy of the App as it is now has ended, or nil if none has.
func (v *visit) lastDeploy() *v1alpha1.Deploy {
	if last := v.app.Status.LastDeploy; last != nil && last.Generation == v.app.Generation && last.Retry == retryOf(v.app) {
		return last
	}
	return nil
}

func (v *visit) hasFailed() bool {
	last := v.lastDeploy()
	return last != nil && last.State != string(release.Succeeded)
}
