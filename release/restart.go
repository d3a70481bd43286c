package release

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/render"
)

const (
	// The annotation is kubectl's, so that either tool's restart supersedes the other's. The
	// manager is not berth's own, so that the next deploy leaves it alone.
	annotationRestarted = "kubectl.kubernetes.io/restartedAt"
	restartManager      = "berth-restart"
)

// Restart replaces the pods of the named services, or of all if none is named, and follows that.
// A workload under `objects` goes by its name, or by Kind/name.
func (c *Client) Restart(ctx context.Context, app App, services []string, opts Options) (*Outcome, error) {
	op, err := c.begin(app, opts)
	if err != nil {
		return nil, err
	}
	return op.change(ctx, func(ctx context.Context) (*draft, error) { return op.draftRestart(ctx, services) }, restart)
}

func (op *operation) draftRestart(ctx context.Context, services []string) (*draft, error) {
	d, err := op.draftCurrent(ctx)
	if err != nil {
		return nil, err
	}
	isNamed := func(o *object, name string) bool {
		return rolls(o.ref) && (d.target.rowName(o) == name || o.ref.Name == name)
	}
	for _, name := range services {
		if !slices.ContainsFunc(d.target.objects, func(o *object) bool { return isNamed(o, name) }) {
			return nil, d.noSuchWorkload("service", name, func(w render.Workload) bool { return w.Job == nil })
		}
	}
	var sightings []sighting
	for _, o := range d.target.objects {
		if rolls(o.ref) && (len(services) == 0 || slices.ContainsFunc(services, func(name string) bool { return isNamed(o, name) })) {
			d.steps, sightings = append(d.steps, &step{object: o, action: Update}), append(sightings, sighting{o.ref, o.kind.Version})
		}
	}
	if err := together(ctx, d.findUser, op.learnSecrets, func(ctx context.Context) error { return d.look(ctx, sightings) }); err != nil {
		return nil, err
	}
	for _, s := range d.steps {
		if s.live, s.after = d.live[s.ref], d.live[s.ref]; d.listings[scopeOf(s.ref)].denied != nil {
			return nil, d.listings[scopeOf(s.ref)].denied
		} else if s.live == nil {
			return nil, fmt.Errorf("%s %w; a deploy puts it back", s.ref, ErrNotFound)
		}
		d.plan.Changes = append(d.plan.Changes, Change{
			Action: Update, Object: s.ref, Workload: s.workload, Effects: []string{"restarts " + count(podCount(s.live), "pod")},
		})
	}
	return d, nil
}

func restart(ctx context.Context, d *draft) (*Outcome, error) {
	patch := fmt.Appendf(nil, `{"spec":{"template":{"metadata":{"annotations":{%q:%q}}}}}`, annotationRestarted, time.Now().Format(time.RFC3339Nano))
	e := d.newExecution(nil)
	outcome, err := e.result(e.supervise(ctx, func(ctx context.Context) {
		for _, s := range d.steps {
			e.progress(s, waiting(s))
		}
		var restarts sync.WaitGroup
		defer restarts.Wait()
		for _, s := range d.steps {
			e.rolling <- struct{}{}
			restarts.Go(func() {
				defer func() { <-e.rolling }()
				live, err := e.api.Patch(ctx, s.address(), types.MergePatchType, patch, cluster.Write{Manager: restartManager})
				if err != nil {
					e.refused(s.object, err)
					return
				}
				e.wrote(s, live)
				e.follow(s)
			})
		}
	}))
	outcome.Inventory = nil
	return outcome, err
}
