package rollout

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
)

// Judge returns the verdict on a snapshot. It makes no request and reads no clock.
func Judge(s Snapshot, patience Patience) Status { panic("rollout: Judge is not written yet") }

// Check judges live objects once, and returns their statuses in the same order. A healthy object
// costs no request, and the unhealthy ones share a bounded number.
func Check(ctx context.Context, client kubernetes.Interface, objects []Object, opts Options) ([]Status, error) {
	panic("rollout: Check is not written yet")
}

// Target is an object to wait for.
type Target struct {
	// Object is the server's answer to the write, or a later read. No older generation, and no
	// other object of its name, yields a verdict.
	Object Object
	// Resource is needed for kinds that are watched through [Options.Dynamic].
	Resource schema.GroupVersionResource
	// AwaitedSecrets names Secrets that something else is about to create, so that their absence is no failure.
	AwaitedSecrets []string
	// OnStatus, if set, is told each new status, the last one included.
	OnStatus func(Status)
	// OnLog, if set, is told each line that a Job's pods print. No call to it or to OnStatus
	// overlaps another of the same Wait, or comes after Wait has returned.
	OnLog func(line string)
}

// Watcher follows many objects over shared watches. It is safe for concurrent use.
type Watcher struct{}

// NewWatcher returns a watcher that has made no request yet. Close it after use.
func NewWatcher(client kubernetes.Interface, opts Options) *Watcher { return &Watcher{} }

// Expect names objects that may be waited for, applied or not, so that they can share watches.
func (w *Watcher) Expect(objects ...Object) {}

// Wait blocks until the target is ready or has failed. For a failure, and when the context's
// deadline passes, the error is the status's *[Diagnosis].
func (w *Watcher) Wait(ctx context.Context, target Target) (Status, error) {
	panic("rollout: Wait is not written yet")
}

// Close ends the watches.
func (w *Watcher) Close() {}
