package operator

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/render"
)

// These delays gather the changes that come together into one visit.
const (
	driftDelay  = 200 * time.Millisecond
	healthDelay = 2 * time.Second
)

// feed is one watch. It asks only for the metadata of objects with berth's marks, and keeps a hash of each.
// It is the store of a reflector, which calls its methods one at a time.
type feed struct {
	subject
	watches *watches
	seen    map[string]sighting // by name
}

type sighting struct {
	app string
	// applied changes when berth's fields do: an edit by someone else takes the field out of berth's set.
	applied uint64
}

// run watches until the context ends. Where the account may only list, the reflector does that every minute or so.
func (f *feed) run(ctx context.Context, as *account) {
	logger := log.Log.WithValues("account", f.account.String())
	client, err := metadata.NewForConfig(as.config)
	if err != nil {
		logger.Error(err, "objects cannot be watched")
		return
	}
	objects, marked := client.Resource(f.resource).Namespace(f.namespace), render.LabelNamespace+"="+f.account.Namespace
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = marked
			return objects.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = marked
			return objects.Watch(ctx, options)
		},
	}
	f.seen = map[string]sighting{}
	options := cache.ReflectorOptions{Name: f.resource.Resource, TypeDescription: f.resource.GroupResource().String()}
	cache.NewReflectorWithOptions(source, &metav1.PartialObjectMetadata{}, f, options).RunWithContext(log.IntoContext(ctx, logger))
}

func sight(obj any) (name string, s sighting) {
	object := obj.(*metav1.PartialObjectMetadata)
	hash := fnv.New64a()
	fmt.Fprint(hash, object.UID, object.DeletionTimestamp != nil)
	for _, entry := range object.ManagedFields {
		if entry.Manager == cluster.Manager {
			encoded, _ := entry.Marshal() // it has just been decoded
			hash.Write(encoded)
		}
	}
	return object.Name, sighting{app: object.Labels[render.LabelApp], applied: hash.Sum64()}
}

// showsHealth is false for the groups whose objects may change all the time, such as Leases, and have no verdict.
func (f *feed) showsHealth() bool {
	return f.resource.Resource == "pods" || !slices.Contains([]string{"", "autoscaling", "coordination.k8s.io", "policy"}, f.resource.Group)
}

func (f *feed) Add(obj any) error { return f.Update(obj) }

func (f *feed) Update(obj any) error {
	name, is := sight(obj)
	was := f.seen[name]
	f.seen[name] = is
	if was != is {
		f.wake(driftDelay, was, is)
	} else if f.showsHealth() {
		f.wake(healthDelay, is)
	}
	return nil
}

func (f *feed) Delete(obj any) error {
	name, is := sight(obj)
	f.wake(driftDelay, f.seen[name], is)
	delete(f.seen, name)
	return nil
}

// Replace comes whenever the watch begins afresh. Anything may have happened before that.
func (f *feed) Replace(objects []any, _ string) error {
	clear(f.seen)
	for _, obj := range objects {
		name, is := sight(obj)
		f.seen[name] = is
	}
	f.watches.wakeAll(f.subject, driftDelay)
	return nil
}

func (f *feed) Resync() error { return nil }

func (f *feed) wake(delay time.Duration, sightings ...sighting) {
	for _, s := range sightings {
		if s.app != "" {
			f.watches.wake(f.subject, s.app, delay)
		}
	}
}
