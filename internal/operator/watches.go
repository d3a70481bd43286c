package operator

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/berth/berth/release"
)

// watches says when to visit an App, by what happens to its objects. The Apps of one account share
// a watch for each kind, which that account makes: the operator itself may see none of those objects.
type watches struct {
	// These are set before the first visit.
	open  func(*account, subject) (stop func())
	queue queue

	mu       sync.Mutex
	feeds    map[subject]*subscription
	subjects map[types.NamespacedName]map[subject]bool
}

// subject is what one watch sees. The namespace is that of the objects, and empty for a cluster-wide kind.
type subject struct {
	account   types.NamespacedName
	resource  schema.GroupVersionResource
	namespace string
}

type subscription struct {
	apps map[string]bool
	stop func()
}

func newWatches() *watches {
	return &watches{feeds: map[subject]*subscription{}, subjects: map[types.NamespacedName]map[subject]bool{}}
}

// start makes the watches a source of the controller's. They end with the context.
func (w *watches) start(ctx context.Context, q queue) error {
	w.queue = q
	w.open = func(as *account, s subject) func() {
		ctx, stop := context.WithCancel(ctx)
		go (&feed{subject: s, watches: w}).run(ctx, as)
		return stop
	}
	return nil
}

// set has an app's objects watched, and no longer those that it had before.
func (w *watches) set(app types.NamespacedName, as *account, inventory []release.Item) {
	wanted := map[subject]bool{}
	for _, item := range inventory {
		wanted[subject{as.key, item.GroupVersionResource(), item.Namespace}] = true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for s := range wanted {
		if w.feeds[s] == nil {
			w.feeds[s] = &subscription{apps: map[string]bool{}, stop: w.open(as, s)}
		}
		w.feeds[s].apps[app.Name] = true
	}
	for s := range w.subjects[app] {
		if wanted[s] {
			continue
		}
		if delete(w.feeds[s].apps, app.Name); len(w.feeds[s].apps) == 0 {
			w.feeds[s].stop()
			delete(w.feeds, s)
		}
	}
	if w.subjects[app] = wanted; len(wanted) == 0 {
		delete(w.subjects, app)
	}
}

func (w *watches) drop(app types.NamespacedName) { w.set(app, nil, nil) }

func (w *watches) count() float64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return float64(len(w.feeds))
}

// wake asks for a visit to an app. It need not have subscribed yet, so that nothing is missed during its first deploy.
func (w *watches) wake(s subject, app string, delay time.Duration) {
	w.queue.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Namespace: s.account.Namespace, Name: app}}, delay)
}

func (w *watches) wakeAll(s subject, delay time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if feed := w.feeds[s]; feed != nil {
		for app := range feed.apps {
			w.wake(s, app, delay)
		}
	}
}
