// Package observe reads an app's history and live objects into a [Snapshot].
//
// It costs one list for each kind and namespace. Of most kinds only the metadata is read, since the
// managed fields show whether an object is as berth left it.
package observe

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// Snapshot is what the cluster holds of an app.
type Snapshot struct {
	History *History
	// HistoryDenied is the 403 that left History empty, if there was one.
	HistoryDenied error
	Namespace     Namespace
	Live          Live
}

// Namespace is the app's own namespace, which holds its lock and history.
type Namespace struct {
	// Live is nil if the namespace is missing or may not be read.
	Live    *unstructured.Unstructured
	Missing bool
}

// IsTerminating reports whether the namespace is being deleted.
func (n Namespace) IsTerminating() bool { return n.Live != nil && n.Live.GetDeletionTimestamp() != nil }

// Request says what to observe.
type Request struct {
	App    engine.App
	Policy engine.Policy
	// Desired is resolved on the way.
	Desired *desired.State
	// History is nil if it is to be read.
	History *History
}

// Take reads the history, the app's namespace, and every kind that the app has or is to have.
func Take(ctx context.Context, api *cluster.Client, r Request) (*Snapshot, error) {
	s := &Snapshot{History: r.History, Live: NewLive()}
	lister := Lister{API: api, App: r.App}
	err := engine.Together(ctx, func(ctx context.Context) (err error) {
		s.Namespace.Live, err = api.Get(ctx, kinds.Namespace.At("", r.App.Namespace))
		s.Namespace.Missing = s.Namespace.Live == nil && err == nil
		return engine.IgnoreForbidden(err)
	}, func(ctx context.Context) error {
		if err := r.Desired.Resolve(ctx, api, r.App.Namespace); err != nil {
			return err
		}
		return lister.Add(ctx, s.Live, WantedBy(r.Desired.Objects))
	}, func(ctx context.Context) (err error) {
		if s.History != nil {
			return nil
		}
		s.History, err = ReadHistory(ctx, history.Store{API: api, Namespace: r.App.Namespace, App: r.App.Name})
		if apierrors.IsForbidden(err) {
			s.History, s.HistoryDenied, err = NewHistory(history.Index{}, nil), err, nil
		}
		return err
	})
	if err != nil || r.Policy.Prune == engine.PruneNothing {
		return s, err
	}
	wanted := slices.Concat(recorded(r, s.History), unrecorded(r, s.History))
	if r.Policy.Prune == engine.PruneAll && r.Policy.DeleteData && s.History.Latest == nil && !s.Namespace.Missing {
		// An earlier delete may have kept a custom resource for its claims, and the history no longer says of which kind.
		all, err := api.NamespacedKinds(ctx)
		if err != nil {
			return nil, err
		}
		for _, kind := range slices.DeleteFunc(all, func(kind kinds.Kind) bool { return !kind.IsCustom() }) {
			wanted = append(wanted, Wanted{Ref: engine.Ref(kind, r.App.Namespace, ""), Version: kind.Version})
		}
	}
	return s, lister.Add(ctx, s.Live, wanted)
}

// recorded returns the kinds in the inventory. An unchanged deploy does not look again for data that was kept earlier.
func recorded(r Request, h *History) (wanted []Wanted) {
	unchanged := h.IsSettled() && h.Ledger.Digest == r.Desired.Digest && !r.Policy.DeleteData && r.Policy.Prune != engine.PruneAll
	for _, entry := range h.Ledger.Inventory {
		if !unchanged || !entry.Retired || !engine.Has(entry.Ref, kinds.HoldsData) {
			wanted = append(wanted, Wanted{Ref: entry.Ref, Version: entry.Version})
		}
	}
	return wanted
}

// unrecorded returns the kinds in which the app may have objects that the inventory does not list.
func unrecorded(r Request, h *History) (wanted []Wanted) {
	var gvks []schema.GroupVersionKind
	all := r.Policy.Prune == engine.PruneAll
	if all || r.Policy.DeleteData {
		gvks = append(gvks, kinds.Claim.GroupVersionKind)
	}
	if all {
		gvks = append(gvks, kinds.Job.GroupVersionKind)
	}
	if all && r.Policy.DeleteData {
		gvks = append(gvks, kinds.CRD.GroupVersionKind)
	}
	if all && h.Latest == nil { // the history may have gone with the namespace, and left what is cluster-wide
		gvks = append(gvks, kinds.ConfigMap.GroupVersionKind, kinds.Secret.GroupVersionKind)
		gvks = slices.AppendSeq(gvks, maps.Values(kinds.GeneratedByName()))
	}
	hasVolumes := func(o *desired.Object) bool { return len(pods.StorageOf(o.Manifest)) > 0 }
	if !all && h.Latest == nil && slices.ContainsFunc(r.Desired.Objects, hasVolumes) { // a delete keeps the password along with the data
		gvks = append(gvks, kinds.Secret.GroupVersionKind)
	}
	for _, gvk := range gvks {
		ref := render.Ref{Group: gvk.Group, Kind: gvk.Kind}
		if !kinds.IsClusterWide(gvk.GroupKind()) {
			ref.Namespace = r.App.Namespace
		}
		wanted = append(wanted, Wanted{Ref: ref, Version: gvk.Version})
	}
	return wanted
}
