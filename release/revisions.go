package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/observe"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/redact/podsecrets"
	"github.com/berth/berth/render"
)

// revisions reads an app's history, and has the reporter mask the secret values that it comes across. It writes nothing.
type revisions struct {
	store  history.Store
	app    engine.App
	report *reporter
}

// history reads the history of an app that must exist.
func (r revisions) history(ctx context.Context) (*observe.History, error) {
	h, err := observe.ReadHistory(ctx, r.store)
	if err == nil && h.Latest == nil {
		return nil, noSuchApp(r.app)
	}
	return h, err
}

// read returns the objects of a revision.
func (r revisions) read(ctx context.Context, h *observe.History, header *history.Header) (*desired.State, error) {
	_, state, err := h.Revision(ctx, r.store, header)
	if err == nil {
		r.report.learn(state)
	}
	return state, err
}

// readIfSound is for a deploy, which can do without a revision that is damaged or gone. It returns nil for those.
func (r revisions) readIfSound(ctx context.Context, h *observe.History, header *history.Header) (*desired.State, error) {
	state, err := r.read(ctx, h, header)
	if _, damaged := errors.AsType[*history.Error](err); damaged || errors.Is(err, history.ErrGone) {
		return nil, nil
	}
	return state, err
}

// readResolved returns a revision's objects with their kinds and digests.
func (r revisions) readResolved(ctx context.Context, h *observe.History, header *history.Header) (*desired.State, error) {
	if header == nil {
		return nil, fmt.Errorf("the good revision of %s that its canary is compared with was %w", r.app, ErrNotFound)
	}
	state, err := r.read(ctx, h, header)
	if err == nil {
		err = state.Resolve(ctx, r.store.API, r.app.Namespace)
	}
	return state, err
}

func (r revisions) notFound(number int) error {
	return fmt.Errorf("revision %d of %s %w; %s lists those that are kept", number, r.app, ErrNotFound, r.report.suggest("history"))
}

// previous returns a lookup of what berth has applied. The last applied are the current revision, and
// the last good one if that is another. A revision is read only if a plan asks, and once.
func (r revisions) previous(ctx context.Context, h *observe.History) func(render.Ref, bool) ([]*unstructured.Unstructured, error) {
	objects := map[int]func() (map[render.Ref]*desired.Object, error){}
	for _, header := range h.Index.Headers {
		objects[header.Number] = sync.OnceValues(func() (map[render.Ref]*desired.Object, error) {
			state, err := r.readIfSound(ctx, h, &header)
			if state == nil {
				return nil, err
			}
			return state.ByRef(), nil
		})
	}
	return func(ref render.Ref, all bool) (manifests []*unstructured.Unstructured, _ error) {
		for number, read := range objects {
			if good := h.LastGood(); !all && number != h.Index.Current().Number && (good == nil || number != good.Number) {
				continue
			}
			byRef, err := read()
			if err != nil {
				return nil, err
			} else if o := byRef[ref]; o != nil {
				manifests = append(manifests, o.Manifest)
			}
		}
		return manifests, nil
	}
}

// checkLastGood makes sure that a failure could be undone.
func (r revisions) checkLastGood(ctx context.Context, p *plan.Plan) error {
	h := p.History()
	good := h.LastGood()
	if !p.Policy.UndoOnFailure || good == nil || good.Number == h.Latest.Number && good.Parts == 0 {
		return nil
	}
	_, err := r.read(ctx, h, good)
	return err
}

// learnLiveSecrets is for operations without a description, since the history lacks the values of generated Secrets.
func (r revisions) learnLiveSecrets(ctx context.Context) error {
	_, err := r.store.API.List(ctx, kinds.Secret, cluster.Query{Namespace: r.app.Namespace, Selector: r.app.Selector()})
	return err
}

// learnUsedSecrets learns the Secrets that pods use and that are not the app's. Another revision may have such a value in plain text.
func (r revisions) learnUsedSecrets(ctx context.Context, states ...*desired.State) error {
	used := map[kinds.Address]bool{}
	for _, state := range states {
		own := state.ByRef()
		for _, pod := range state.Pods() {
			for _, name := range podsecrets.Used(&pod.Spec) {
				if own[engine.Ref(kinds.Secret, r.app.Namespace, name)] == nil {
					used[kinds.Secret.At(r.app.Namespace, name)] = true
				}
			}
		}
	}
	return engine.Each(slices.Collect(maps.Keys(used)), func(secret kinds.Address) error {
		_, err := r.store.API.Get(ctx, secret)
		return engine.IgnoreForbidden(err)
	})
}

// learnWhatRuns learns the secret values that the live objects may hold. Those stem from the last good revision, or a later one.
func (r revisions) learnWhatRuns(ctx context.Context, h *observe.History) error {
	good := h.LastGood()
	var states []*desired.State
	for _, header := range h.Index.Headers {
		if good != nil && header.Number < good.Number {
			continue
		}
		if state, err := r.readIfSound(ctx, h, &header); err != nil {
			return err
		} else if state != nil {
			states = append(states, state)
		}
	}
	if err := r.learnUsedSecrets(ctx, states...); err != nil {
		return err
	}
	if !slices.ContainsFunc(h.Ledger.Inventory, func(entry history.Entry) bool { return engine.Is(entry.Ref, kinds.Secret) }) {
		return nil
	}
	return engine.IgnoreForbidden(r.learnLiveSecrets(ctx))
}
