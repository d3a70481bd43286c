package rollout

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/berth/berth/internal/redact/podsecrets"
)

// A check reads about this many logs, Secrets and ConfigMaps, however many workloads have failed.
const evidenceBudget = 10

// A check lists the events of this many single objects, and then those of their namespace.
const mostNarrowLists = 3

// Check judges live objects once, and returns their statuses in the same order. A healthy object
// costs no request. The others share a few lists, and the first few failures get their logs.
// A trouble that has not yet outlasted its [Patience] leaves an object Progressing, with a warning.
func Check(ctx context.Context, client kubernetes.Interface, objects []Object, opts Options) ([]Status, error) {
	targets := make([]Target, len(objects))
	for i, o := range objects {
		targets[i].Object = o
	}
	return CheckTargets(ctx, client, targets, opts)
}

// CheckTargets is [Check] for objects with rules of their own. Of a target, only Object, Patience, AwaitedSecrets,
// ReadyWhen and FailedWhen count. The other fields, UntilStopped and UntilFinished too, are for [Watcher.Wait].
func CheckTargets(ctx context.Context, client kubernetes.Interface, targets []Target, opts Options) ([]Status, error) {
	c := &check{reader: newReader(client, opts), lists: map[scope]listing{}, budget: evidenceBudget, paid: map[string]bool{}}
	statuses := make([]Status, len(targets))
	unready := map[int]*evaluation{}
	for i, target := range targets {
		stated, err := target.conditions()
		if err != nil {
			return nil, err
		}
		ev := &evaluation{
			Snapshot: Snapshot{Object: typed(target.Object)}, awaited: target.awaited(),
			patience: target.Patience.over(opts.Patience), clusterFlags: opts.ClusterFlags, stated: stated,
		}
		v := c.judge(ev)
		if v.timed {
			c.clock.sync(ctx)
			v = c.judge(ev)
		}
		if v.State == Ready {
			statuses[i] = v.status(c.redact)
			continue
		}
		unready[i] = ev
		if selector := shapeOf(ev.Object).selector; selector != nil {
			c.layout.add(place{namespace: ev.Object.GetNamespace()}, selector.MatchLabels)
		}
	}
	if len(unready) <= mostNarrowLists {
		c.narrow = mostNarrowLists
	}
	for _, i := range slices.Sorted(maps.Keys(unready)) {
		statuses[i] = c.examine(ctx, unready[i])
		if c.err != nil {
			return nil, c.err
		}
	}
	return statuses, nil
}

// check is one call of [Check].
type check struct {
	reader
	layout layout
	lists  map[scope]listing
	narrow int // how many more objects may have their events listed one by one
	budget int
	paid   map[string]bool // the Secrets that were read, by namespace and name

	warnings []string // of the object in hand
	err      error
}

// listing holds the objects of a scope by key. It is nil if they may not be read.
type listing map[string][]Object

func (c *check) examine(ctx context.Context, ev *evaluation) Status {
	o := ev.Object
	c.warnings = nil
	if shape := shapeOf(o); shape.selector != nil {
		ev.Pods = only[*corev1.Pod](c.get(ctx, c.layout.pods(o, pods), workloadOf, o.GetName()))
		if shape.resource == deployments {
			ev.ReplicaSets = only[*appsv1.ReplicaSet](c.get(ctx, c.layout.pods(o, replicaSets), workloadOf, o.GetName()))
		}
	}
	v := c.judge(ev)
	// Each pod's events can move the suspicion to another pod.
	for listed := map[types.UID]bool{}; c.addEvents(ctx, ev, v.wantEvents, listed); {
		if v = c.judge(ev); v.State != Failed {
			break
		}
	}
	for v.State == Failed && v.suspect.absent.name != "" && c.spend(1) && c.existsByNow(ctx, o.GetNamespace(), v.suspect.absent, ev.awaited) {
		v = c.judge(ev)
	}
	v.Warnings = slices.Concat(v.Warnings, slices.Compact(c.warnings))
	if v.State != Failed {
		return v.status(c.redact)
	}
	if s := v.suspect; (s.logged || len(s.output) > 0) && !c.affordOutput(s.pod) {
		return v.failure(c.withoutOutput(o, s, "too many workloads have failed to fetch the log of each"), c.redact)
	}
	return v.failure(c.explain(ctx, o, v.suspect), c.redact)
}

func (c *check) judge(ev *evaluation) verdict {
	ev.Now = c.clock.now()
	return ev.judge()
}

// addEvents adds the events of the objects that are not listed yet, and reports whether there were any such.
func (c *check) addEvents(ctx context.Context, ev *evaluation, uids []types.UID, listed map[types.UID]bool) (added bool) {
	for _, uid := range uids {
		if listed[uid] {
			continue
		}
		s := namespaceEvents(ev.Object.GetNamespace())
		if c.narrow--; c.narrow >= 0 {
			s = eventsOf(ev.Object.GetNamespace(), uid)
		}
		ev.Events = append(ev.Events, only[*corev1.Event](c.get(ctx, s, subjectOf, string(uid)))...)
		listed[uid], added = true, true
	}
	return added
}

// get returns the objects of one key, and lists their scope if it has not yet.
func (c *check) get(ctx context.Context, s scope, index func(Object) string, key string) []Object {
	found, listed := c.lists[s]
	if !listed && c.err == nil {
		objects, err := c.list(ctx, s)
		if err == nil {
			found = listing{}
		} else if !apierrors.IsForbidden(err) {
			c.err = fmt.Errorf("list %s in %s: %w", s.resource.Resource, s.namespace, err)
		}
		for _, o := range objects {
			found[index(o)] = append(found[index(o)], o)
		}
		c.lists[s] = found
	}
	if found == nil {
		c.warnings = append(c.warnings, unreadableWarning(s.resource))
	}
	return found[key]
}

// affordOutput pays for a pod's log and for the Secrets that it must be masked with.
func (c *check) affordOutput(pod *corev1.Pod) bool {
	names := slices.DeleteFunc(podsecrets.Used(&pod.Spec), func(name string) bool { return c.paid[pod.Namespace+"/"+name] })
	if !c.spend(1 + len(names)) {
		return false
	}
	for _, name := range names {
		c.paid[pod.Namespace+"/"+name] = true
	}
	return true
}

// spend grants the first expense whatever its size, so that one failure is always explained.
func (c *check) spend(requests int) bool {
	if requests > c.budget && c.budget < evidenceBudget {
		return false
	}
	c.budget -= requests
	return true
}
