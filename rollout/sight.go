package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// A watcher asks for the events of this many single objects before it takes the namespace's.
	mostNarrowFeeds = 6
	// A shared feed that lacks the target for this long may never get it, as its labels have changed.
	longestLag = 2 * time.Second
)

// sight is one wait's use of the watcher's feeds.
type sight struct {
	watcher *Watcher
	// object is the newest state of the target that is known.
	object  Object
	changed chan struct{}

	own, pods, sets *feed
	events          map[types.UID]*feed
	byName          bool      // own was started for this wait, and so is never older than the target
	doubt           time.Time // when to stop trusting a shared feed that lacks the target
}

func newSight(w *Watcher, o Object) sight {
	return sight{watcher: w, object: o, changed: make(chan struct{}, 1), events: map[types.UID]*feed{}}
}

// facts is what the feeds hold at one moment.
type facts struct {
	Snapshot
	gone bool
	// partial is set while a feed is starting or cut off. No failure is concluded from that.
	partial  bool
	warnings []string
}

// open starts following the target and its pods. Feeds of its own end with the context.
func (s *sight) open(ctx context.Context, resource schema.GroupVersionResource) error {
	w, o, shape := s.watcher, s.object, shapeOf(s.object)
	if !shape.resource.Empty() {
		resource = shape.resource
	} else if resource.Empty() || w.opts.Dynamic == nil {
		return fmt.Errorf("waiting for %s/%s needs Target.Resource and Options.Dynamic", kindOf(o).Kind, o.GetName())
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if selector := w.layout.find(place{kindOf(o).GroupKind(), o.GetNamespace()}, o.GetLabels()); selector != "" && resource != pods {
		s.own = w.shared(scope{resource: resource, namespace: o.GetNamespace(), labels: selector}, nameOf)
	} else {
		s.watchByName(ctx, resource)
	}
	if shape.selector != nil {
		s.pods = w.shared(w.layout.pods(o, pods), workloadOf)
	}
	if resource == deployments {
		s.sets = w.shared(w.layout.pods(o, replicaSets), workloadOf)
	}
	return nil
}

func (s *sight) watchByName(ctx context.Context, resource schema.GroupVersionResource) {
	selector := fields.OneTermEqualSelector("metadata.name", s.object.GetName()).String()
	s.own = s.watcher.start(ctx, scope{resource: resource, namespace: s.object.GetNamespace(), fields: selector}, nameOf)
	s.byName, s.doubt = true, time.Time{}
}

// hear starts following the events of an object, and reports whether that is new.
func (s *sight) hear(ctx context.Context, uid types.UID) bool {
	if uid == "" || s.events[uid] != nil {
		return false
	}
	w, namespace := s.watcher, s.object.GetNamespace()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.narrow++; w.narrow <= mostNarrowFeeds {
		s.events[uid] = w.start(ctx, eventsOf(namespace, uid), subjectOf)
	} else {
		s.events[uid] = w.shared(tellingEvents(namespace), subjectOf)
	}
	return true
}

func (s *sight) close() {
	for _, f := range append(slices.Collect(maps.Values(s.events)), s.own, s.pods, s.sets) {
		if f != nil {
			f.leave(s.changed)
		}
	}
}

func (s *sight) look(ctx context.Context, now time.Time) (facts, error) {
	var found facts
	name := s.object.GetName()
	read := func(f *feed, topic string) []Object {
		if f == nil {
			return nil
		}
		objects, state := f.get(topic, s.changed)
		found.partial = found.partial || !state.current && !state.denied
		if state.denied {
			found.warnings = append(found.warnings, unreadableWarning(f.scope.resource))
		}
		return objects
	}

	objects, state := s.own.get(name, s.changed)
	switch {
	case state.denied:
		return found, fmt.Errorf("watch %s/%s: %w", kindOf(s.object).Kind, name, state.err)
	case !state.current:
		found.partial = true
		if state.err != nil {
			found.warnings = append(found.warnings, cutOffWarning(state.err))
		}
	case len(objects) == 1 && objects[0].GetUID() == s.object.GetUID():
		s.doubt = time.Time{}
		if !isOlder(objects[0], s.object) {
			s.object = objects[0]
		}
	case s.byName:
		found.gone = true
	case s.doubt.IsZero():
		found.partial, s.doubt = true, now.Add(longestLag)
	default:
		found.partial = true
	}
	if !s.doubt.IsZero() && !now.Before(s.doubt) {
		s.own.leave(s.changed)
		s.watcher.mu.Lock()
		s.watchByName(ctx, s.own.scope.resource)
		s.watcher.mu.Unlock()
		return s.look(ctx, now)
	}

	found.Object, found.Now = s.object, now
	found.Pods = only[*corev1.Pod](read(s.pods, name))
	found.ReplicaSets = only[*appsv1.ReplicaSet](read(s.sets, name))
	for uid, f := range s.events {
		found.Events = append(found.Events, only[*corev1.Event](read(f, string(uid)))...)
	}
	found.warnings = slices.Compact(found.warnings)
	return found, nil
}

// cutOffWarning leaves out the error's text, which differs from one try to the next.
func cutOffWarning(err error) string {
	if reason := apierrors.ReasonForError(err); reason != "" {
		return "the watch was cut off (" + string(reason) + "); trying again"
	}
	return "the watch was cut off; trying again"
}

func unreadableWarning(resource schema.GroupVersionResource) string {
	return "no permission to read " + resource.Resource + ", so a failure may be found late or explained poorly"
}

// isOlder reports whether a is an earlier state of an object than b. Kubernetes' own resource
// versions are rising numbers; an extension server's may not be, and then the generation decides.
func isOlder(a, b Object) bool {
	x, errA := strconv.ParseUint(a.GetResourceVersion(), 10, 64)
	y, errB := strconv.ParseUint(b.GetResourceVersion(), 10, 64)
	return a.GetGeneration() < b.GetGeneration() || errA == nil && errB == nil && x < y
}
