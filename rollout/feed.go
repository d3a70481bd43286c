package rollout

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
)

// feed keeps the objects of one scope up to date, and wakes the waits that they concern.
// An informer would not do: a verdict must know whether the cache is cut off or forbidden.
type feed struct {
	scope  scope
	source source
	topic  func(Object) string // whom an object concerns

	mu        sync.Mutex
	objects   map[string]map[string]Object // by topic and name
	listeners map[chan<- struct{}][]string // their topics
	state     feedState
}

// feedState says how far a feed can be trusted.
type feedState struct {
	// current is set while the objects follow the cluster's.
	current bool
	// denied is set once the feed has given up, as the user may not read it.
	denied bool
	err    error
}

func nameOf(o Object) string { return o.GetName() }

func subjectOf(o Object) string {
	if e, ok := o.(*corev1.Event); ok {
		return string(e.InvolvedObject.UID)
	}
	return ""
}

// run lists and watches until the context ends, and starts over after every error.
func (f *feed) run(ctx context.Context) {
	const shortest, longest = 50 * time.Millisecond, 2 * time.Second
	pause, allowed, denials := shortest, false, 0
	for {
		began := time.Now()
		watched, err := f.follow(ctx)
		if ctx.Err() != nil {
			return
		}
		// An API server that is starting forbids what it will soon allow, so one denial is not final.
		allowed = allowed || watched
		if !allowed && (apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)) {
			if denials++; denials > 1 {
				f.replace(nil, feedState{denied: true, err: err})
				return
			}
		}
		f.update(func() { f.state = feedState{err: err} })

		if watched && time.Since(began) > longest {
			pause = shortest
		}
		wait := pause
		if s, ok := apierrors.SuggestsClientDelay(err); ok {
			wait = max(wait, time.Duration(s)*time.Second)
		}
		pause = min(2*pause, longest)
		if !sleep(ctx, wait) {
			return
		}
	}
}

// follow lists once, and watches from there for as long as it can.
func (f *feed) follow(ctx context.Context) (watched bool, err error) {
	objects, version, err := f.source.read(ctx, f.scope)
	if err != nil {
		return false, err
	}
	f.replace(objects, feedState{current: true})
	for {
		opts := f.scope.options()
		opts.ResourceVersion, opts.AllowWatchBookmarks = version, true
		began := time.Now()
		w, err := f.source.watch(ctx, opts)
		if err != nil {
			return watched, err
		}
		watched = true
		if version, err = f.consume(ctx, w, version); err != nil {
			return true, err
		}
		if time.Since(began) < time.Second {
			return true, errors.New("the watch was closed")
		}
	}
}

// consume applies a watch's events until it ends, and returns the last version seen.
func (f *feed) consume(ctx context.Context, w watch.Interface, version string) (string, error) {
	defer w.Stop()
	for {
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case event, open := <-w.ResultChan():
			if !open {
				return version, nil
			}
			o, ok := event.Object.(Object)
			if !ok || event.Type == watch.Error {
				return "", apierrors.FromObject(event.Object)
			}
			version = o.GetResourceVersion()
			if event.Type != watch.Bookmark {
				f.apply(o, event.Type == watch.Deleted)
			}
		}
	}
}

func (f *feed) apply(o Object, gone bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	topic := f.topic(o)
	if !gone || isFinishedJob(o) {
		f.store(o)
	} else if delete(f.objects[topic], o.GetName()); len(f.objects[topic]) == 0 {
		delete(f.objects, topic)
	}
	for listener, topics := range f.listeners {
		if slices.Contains(topics, topic) {
			nudge(listener)
		}
	}
}

func (f *feed) replace(objects []Object, state feedState) {
	f.update(func() {
		f.objects, f.state = map[string]map[string]Object{}, state
		for _, o := range objects {
			f.store(o)
		}
	})
}

// update makes a change that concerns every listener.
func (f *feed) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	for listener := range f.listeners {
		nudge(listener)
	}
}

func (f *feed) store(o Object) {
	if _, foreign := o.(*unstructured.Unstructured); !foreign {
		entries := o.GetManagedFields()
		for i := range entries {
			entries[i].FieldsV1 = nil // half of an object's size, and only the times are used
		}
	}
	topic := f.topic(o)
	if f.objects[topic] == nil {
		f.objects[topic] = map[string]Object{}
	}
	f.objects[topic][o.GetName()] = o
}

// get returns the objects of a topic, and has the listener woken when they change.
func (f *feed) get(topic string, listener chan<- struct{}) ([]Object, feedState) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !slices.Contains(f.listeners[listener], topic) {
		f.listeners[listener] = append(f.listeners[listener], topic)
	}
	return slices.Collect(maps.Values(f.objects[topic])), f.state
}

func (f *feed) leave(listener chan<- struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.listeners, listener)
}

func nudge(listener chan<- struct{}) {
	select {
	case listener <- struct{}{}:
	default:
	}
}

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
