package operator

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/berth/berth/internal/retry"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
)

const (
	finalizer = "berth.dev/objects"
	// deleteTimeout limits one attempt to delete an app. No attempt is repeated after finalizeTimeout.
	deleteTimeout   = time.Minute
	finalizeTimeout = 5 * time.Minute
)

// addFinalizer keeps a deleted App until its objects have been deleted.
func (rc *reconciliation) addFinalizer(ctx context.Context) error {
	if controllerutil.ContainsFinalizer(rc.app, finalizer) || rc.namespaceOf(rc.key).terminating.Load() {
		return nil
	}
	return rc.editFinalizers(ctx, rc.app.ObjectMeta, controllerutil.AddFinalizer)
}

// editFinalizers patches an App's finalizers. It starts from the metadata given, and reads it again after a conflict.
func (r *reconciler) editFinalizers(ctx context.Context, seen metav1.ObjectMeta, edit func(client.Object, string) bool) error {
	app, outdated := appMetadata(), false
	app.ObjectMeta = *seen.DeepCopy()
	return (&retry.Loop{Conflicts: true}).Do(ctx, func() error {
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

// finalize deletes the objects of a deleted App, except its data. What cannot be deleted is left
// behind with a warning, since an App that stays would block the deletion of its namespace.
func (rc *reconciliation) finalize(ctx context.Context) error {
	rc.forget(rc.key)
	if !controllerutil.ContainsFinalizer(rc.app, finalizer) {
		return nil
	}
	if rc.app.Spec.Suspend {
		rc.events.normal(ctx, reasonLeftBehind, "the App was suspended, so its objects stay")
	} else if err := rc.deleteApp(ctx); err != nil {
		_, unknown := rc.stateOfError(err)
		if ctx.Err() != nil || unknown != nil && time.Since(rc.app.DeletionTimestamp.Time) < finalizeTimeout {
			return err
		}
		rc.events.warning(ctx, reasonLeftBehind, fmt.Sprintf("its objects stay; to remove them, run: berth delete --take-over --app %s -n %s. The cause: %s",
			rc.key.Name, rc.key.Namespace, err))
	}
	return client.IgnoreNotFound(rc.editFinalizers(ctx, rc.app.ObjectMeta, controllerutil.RemoveFinalizer))
}

func (rc *reconciliation) deleteApp(ctx context.Context) error {
	account, err := rc.accountOf(ctx, rc.app)
	if err != nil {
		return err
	}
	permit, err := rc.deploying.acquire(ctx)
	if err != nil {
		return err
	}
	defer permit.release()
	options := release.DeleteOptions{Options: account.options(func(e release.Event) {
		if permit.observe(e); e.Type == release.EventApplied {
			permit.expireSoon()
		}
		rc.events.forward(ctx, e)
	})}
	options.Timeout = deleteTimeout
	outcome, err := account.engine.Delete(ctx, rc.releaseApp(), options)
	if _, foreign := errors.AsType[*release.ManagedError](err); foreign || errors.Is(err, release.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	note := "deleted the app"
	if len(outcome.Kept) > 0 {
		note += ", and kept " + firstOf(convert(outcome.Kept, render.Ref.String), ", ")
	}
	rc.events.normal(ctx, reasonDeleted, note)
	return nil
}
