package operator

import (
	"context"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/chart"
)

// maxConcurrentReconciles is high because a reconcile that follows a rollout only waits.
// Semaphores limit the reconciles that do work.
const maxConcurrentReconciles = 1000

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// reconciler is the controller of Apps.
type reconciler struct {
	// writer only writes. live reads from the API server and not from a cache, since a stale status
	// would have a failed generation deployed again.
	writer client.Client
	live   client.Reader
	// namespaces holds the watched namespaces by name. The empty name stands for the whole cluster.
	namespaces map[string]*watchedNamespace
	recorder   events.EventRecorder
	accounts   accounts
	watches    *watches
	metrics    *metrics
	backoff    workqueue.TypedRateLimiter[types.NamespacedName]

	// Repairs have their own semaphore, so that they do not queue behind many deploys. Only one App
	// is rendered at a time, since hashing a secret for its name takes 19 MiB.
	rendering, deploying, repairing semaphore
	// fetching bounds the memory that downloads take.
	fetching   semaphore
	charts     chart.FetchOptions
	chartFiles sharedFiles
	prometheus allowedPrometheus
	// edits holds a channel for each running reconcile, which gets a signal when its App changes.
	edits sync.Map
}

func addController(mgr manager.Manager, options Options) error {
	accounts, err := newAccounts(mgr.GetConfig())
	if err != nil {
		return err
	}
	r := &reconciler{
		namespaces: map[string]*watchedNamespace{},
		writer:     mgr.GetClient(), live: mgr.GetAPIReader(), recorder: mgr.GetEventRecorder(name),
		accounts: accounts, watches: newWatches(), backoff: newBackoff[types.NamespacedName](),
		rendering: make(semaphore, 1), deploying: make(semaphore, 6), repairing: make(semaphore, 4),
		fetching: make(semaphore, 2), charts: options.Charts.fetchOptions(), prometheus: options.Prometheus,
	}
	if r.metrics, err = registerMetrics(r.watches); err != nil {
		return err
	}
	c, err := controller.New("app", mgr, controller.Options{
		Reconciler: r, MaxConcurrentReconciles: maxConcurrentReconciles, RateLimiter: newBackoff[reconcile.Request](),
	})
	if err != nil {
		return err
	}
	if err := c.Watch(source.Func(r.watches.start)); err != nil {
		return err
	}
	namespaces := options.Namespaces
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		if err := r.addNamespace(mgr, c, namespace); err != nil {
			return err
		}
	}
	return nil
}

func newBackoff[T comparable]() workqueue.TypedRateLimiter[T] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[T](time.Second, 2*time.Minute)
}

func appMetadata() *metav1.PartialObjectMetadata {
	app := &metav1.PartialObjectMetadata{}
	app.SetGroupVersionKind(appKind)
	return app
}

// appHandler queues a reconcile whenever an App changes, other than in its status.
func (r *reconciler) appHandler() handler.Funcs {
	changed := func(app client.Object, q queue) {
		key := client.ObjectKeyFromObject(app)
		r.backoff.Forget(key)
		if edited, ok := r.edits.Load(key); ok {
			select {
			case edited.(chan struct{}) <- struct{}{}:
			default:
			}
		}
		q.Add(reconcile.Request{NamespacedName: key})
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { changed(e.Object, q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { changed(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			// The start of a deletion raises the generation too.
			was, is := e.ObjectOld, e.ObjectNew
			if was.GetGeneration() != is.GetGeneration() || was.GetUID() != is.GetUID() || retryOf(was) != retryOf(is) || decisionsOf(was) != decisionsOf(is) {
				changed(is, q)
			}
		},
	}
}

func retryOf(app client.Object) string { return app.GetAnnotations()[v1alpha1.AnnotationRetry] }

// Reconcile brings one App's objects and status up to date.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key, edited := request.NamespacedName, make(chan struct{}, 1)
	r.edits.Store(key, edited)
	defer r.edits.Delete(key)

	again, err := r.reconcileApp(ctx, key, edited)
	if ctx.Err() != nil {
		return reconcile.Result{}, nil // the next leader goes on from here
	} else if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: again}, nil
}

func (r *reconciler) reconcileApp(ctx context.Context, key types.NamespacedName, edited <-chan struct{}) (time.Duration, error) {
	// The watches also queue apps that the command line deployed. Those have no App, so no request is made.
	if r.namespaceOf(key).find(key) == nil {
		r.forget(key)
		return 0, nil
	}
	app := &v1alpha1.App{}
	if err := r.live.Get(ctx, key, app); apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && r.namespaceOf(key).terminating.Load() {
		r.forget(key)
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return r.newReconciliation(app, edited).run(ctx)
}

func (r *reconciler) forget(key types.NamespacedName) {
	r.watches.drop(key)
	r.backoff.Forget(key)
	r.metrics.ready.DeleteLabelValues(key.Namespace, key.Name)
}
