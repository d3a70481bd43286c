package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
)

const (
	finalizer = "berth.dev/objects"
	// deletionTry bounds one try at deleting an app, and after deletionPatience no other follows.
	deletionTry      = time.Minute
	deletionPatience = 5 * time.Minute
)

// holdDeletion makes the App outlive its objects.
func (v *visit) holdDeletion(ctx context.Context) error {
	if controllerutil.ContainsFinalizer(v.app, finalizer) || v.territoryOf(v.key).ending.Load() {
		return nil
	}
	return v.editFinalizers(ctx, v.app.ObjectMeta, controllerutil.AddFinalizer)
}

// editFinalizers starts from an App's metadata as it was seen, and reads it again if that is out of date.
func (r *reconciler) editFinalizers(ctx context.Context, seen metav1.ObjectMeta, edit func(client.Object, string) bool) error {
	app, outdated := appMetadata(), false
	app.ObjectMeta = *seen.DeepCopy()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if outdated {
			app = appMetadata()
			if err := r.live.Get(ctx, client.ObjectKey{Namespace: seen.Namespace, Name: seen.Name}, app); err != nil {
				return err
			} else if app.UID != seen.UID {
				return errSuperseded
			}
		}
		outdated = true
		patch := client.MergeFromWithOptions(app.DeepCopy(), client.MergeFromWithOptimisticLock{})
		edit(app, finalizer)
		return r.writer.Patch(ctx, app, patch)
	})
}

// finalize deletes the app of a deleted App, all but its data. What cannot be deleted is left
// behind with a warning, since an App that stays would hold up its namespace too.
func (v *visit) finalize(ctx context.Context) error {
	v.forget(v.key)
	if !controllerutil.ContainsFinalizer(v.app, finalizer) {
		return nil
	}
	if v.app.Spec.Suspend {
		v.inform(ctx, reasonLeftBehind, "the App was suspended, so its objects stay")
	} else if err := v.deleteApp(ctx); err != nil {
		_, unknown := v.obstacle(err, nil)
		if ctx.Err() != nil || unknown != nil && time.Since(v.app.DeletionTimestamp.Time) < deletionPatience {
			return err
		}
		v.warn(ctx, reasonLeftBehind, fmt.Sprintf("its objects stay; to remove them, run: berth delete --take-over --app %s -n %s. The cause: %s",
			v.key.Name, v.key.Namespace, inAppTerms(err.Error())))
	}
	return client.IgnoreNotFound(v.editFinalizers(ctx, v.app.ObjectMeta, controllerutil.RemoveFinalizer))
}

func (v *visit) deleteApp(ctx context.Context) error {
	account, err := v.accountOf(ctx, v.app)
	if err != nil {
		return err
	}
	turn, err := v.deploying.enter(ctx)
	if err != nil {
		return err
	}
	defer turn.leave()
	options := release.DeleteOptions{Options: account.options(func(e release.Event) {
		if turn.observe(e); e.Type == release.EventApplied {
			turn.endSoon()
		}
		v.tell(ctx, e)
	})}
	options.Timeout = deletionTry
	outcome, err := account.engine.Delete(ctx, v.releaseApp(), options)
	if _, foreign := errors.AsType[*release.ManagedError](err); foreign || errors.Is(err, release.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	note := "deleted the app"
	if len(outcome.Kept) > 0 {
		note += ", and kept " + firstOf(convert(outcome.Kept, render.Ref.String), ", ")
	}
	v.inform(ctx, reasonDeleted, note)
	return nil
}
