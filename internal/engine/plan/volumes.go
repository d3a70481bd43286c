package plan

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/guard"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// mounts reports whether a workload would have one of these claims.
func mounts(workload *unstructured.Unstructured, storage pods.Storage) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(pods.StorageOf(workload))), storage.Overlaps)
}

// mounts is the same for a step's manifest, which it reads only once.
func (s *Step) mounts(storage pods.Storage) bool {
	if s.storage == nil {
		s.storage = slices.AppendSeq([]pods.Storage{}, maps.Values(pods.StorageOf(s.Manifest)))
	}
	return slices.ContainsFunc(s.storage, storage.Overlaps)
}

func isMountedByApp(p *Plan, claim render.Ref) bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool {
		return s.Has(kinds.HasPods) && s.Ref.Namespace == claim.Namespace && s.mounts(pods.Storage{Name: claim.Name})
	})
}

// claimsOf returns the claims that exist behind a volume. If they may not be listed, there are none.
func claimsOf(ctx context.Context, g *guard.Guard, namespace string, storage pods.Storage) ([]*unstructured.Unstructured, error) {
	claims, err := g.Claims(ctx, namespace)
	return slices.DeleteFunc(claims, func(claim *unstructured.Unstructured) bool { return !storage.Includes(claim.GetName()) }), engine.IgnoreForbidden(err)
}

// undesiredWorkloads returns the app's live workloads that the desired state lacks, whether they go or stay.
func undesiredWorkloads(p *Plan) (workloads []*unstructured.Unstructured) {
	for ref, live := range p.Snapshot.Live.Objects {
		if engine.Has(ref, kinds.Rolls) && p.Step(ref) == nil && isConsidered(p, ref) && len(pods.StorageOf(live)) > 0 {
			workloads = append(workloads, live)
		}
	}
	slices.SortFunc(workloads, func(a, b *unstructured.Unstructured) int { return engine.CompareRefs(engine.RefOf(a), engine.RefOf(b)) })
	return workloads
}

// planHandovers has a renamed workload wait until its old self has let go of a claim that only one node can mount.
func planHandovers(ctx context.Context, g *guard.Guard, p *Plan) error {
	for _, old := range undesiredWorkloads(p) {
		held := slices.Collect(maps.Values(pods.StorageOf(old)))
		for _, s := range p.Steps {
			if !s.Has(kinds.Rolls) || s.Ref.Namespace != old.GetNamespace() || !slices.ContainsFunc(held, s.mounts) || !s.NewPods() {
				continue
			}
			claim, err := sharedExclusiveClaim(ctx, g, old, s)
			if err != nil {
				return err
			} else if claim == "" {
				continue
			}
			i := slices.IndexFunc(p.Removals, func(r *Removal) bool { return r.Live == old && r.Action == Delete })
			if i < 0 {
				s.Blocked = true
				p.Findings.Add(s.Finding(engine.Problem, diag.ClaimShared, "it would share the ReadWriteOnce claim %s with %s, which stays", claim, engine.RefOf(old)).
					Cured("delete that first"))
				continue
			}
			p.Removals[i].Successor, s.Prelude.Predecessors = s, append(s.Prelude.Predecessors, p.Removals[i])
		}
	}
	return nil
}

// sharedExclusiveClaim returns a claim of the old workload that a step's would newly mount, unless many nodes can.
func sharedExclusiveClaim(ctx context.Context, g *guard.Guard, old *unstructured.Unstructured, s *Step) (string, error) {
	for _, storage := range pods.StorageOf(old) {
		if exclusive, err := isNewlyShared(ctx, g, s, storage); exclusive || err != nil {
			return storage.Name, err
		}
	}
	return "", nil
}

// isNewlyShared reports whether a step begins to mount a claim that only one node can.
func isNewlyShared(ctx context.Context, g *guard.Guard, s *Step, storage pods.Storage) (bool, error) {
	if !s.mounts(storage) || mounts(s.Live, storage) {
		return false, nil
	}
	claims, err := claimsOf(ctx, g, s.Ref.Namespace, storage)
	return err == nil && !slices.ContainsFunc(claims, isForManyNodes), err
}

func isForManyNodes(claim *unstructured.Unstructured) bool {
	modes, _, _ := unstructured.NestedStringSlice(claim.Object, "spec", "accessModes")
	return slices.Contains(modes, string(corev1.ReadWriteMany)) || slices.Contains(modes, string(corev1.ReadOnlyMany))
}
