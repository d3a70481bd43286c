package release

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/observe"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// unpromotedSecrets maps each Secret of the current revision that waits for a canary's promotion to the one that the
// stable pods have. Its values are not today's yet, or keeping them would promote it.
func (r revisions) unpromotedSecrets(ctx context.Context, h *observe.History, current *desired.State) (map[render.Ref]*desired.Object, error) {
	good, asks := h.LastGood(), func(w render.Workload) bool { return w.Canary != nil }
	if good == nil || good.Number == h.Index.Current().Number || !slices.ContainsFunc(current.Workloads, asks) {
		return nil, nil
	}
	stable, err := r.readIfSound(ctx, h, good)
	if stable == nil {
		return nil, err
	}
	if err := current.Resolve(ctx, r.store.API, r.app.Namespace); err != nil {
		return nil, err
	}
	objects, replaced := current.ByRef(), map[render.Ref]*desired.Object{}
	for _, w := range current.Workloads {
		o, applied := objects[w.Ref], h.Entries[w.Ref].Digest
		if !asks(w) || o == nil || applied == "" || applied == o.Digest {
			continue
		}
		for _, use := range pods.References(pods.Of(o.Manifest)) {
			secret := objects[engine.Ref(kinds.Secret, o.Ref.Namespace, use.Name)]
			if use.Kind != kinds.Secret.Kind || secret == nil || secret.Base == "" {
				continue
			}
			for _, was := range stable.Objects {
				if was.Is(kinds.Secret) && was.Base == secret.Base && was.Ref.Namespace == secret.Ref.Namespace && was.Ref != secret.Ref {
					replaced[secret.Ref] = was
				}
			}
		}
	}
	return replaced, nil
}

// readToday returns the current revision with the Secrets that the stable pods have.
func (r revisions) readToday(ctx context.Context, h *observe.History) (*desired.State, error) {
	today, err := r.read(ctx, h, h.Index.Current())
	if err != nil {
		return nil, err
	}
	replaced, err := r.unpromotedSecrets(ctx, h, today)
	for i, o := range today.Objects {
		if was := replaced[o.Ref]; was != nil {
			today.Objects[i] = was
		}
	}
	return today, err
}
