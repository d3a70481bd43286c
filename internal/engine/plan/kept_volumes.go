package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/guard"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
)

// keptVolumes returns the volumes that a new workload may have had before it was removed, or the app was deleted.
func keptVolumes(ctx context.Context, g *guard.Guard, p *Plan, s *Step, now []pods.Mount) (kept []pods.Mount, _ error) {
	if !s.Is(kinds.StatefulSet) && (!s.Has(kinds.Rolls) || len(pods.StorageOf(s.Manifest)) == 0) {
		return nil, nil
	}
	h := p.History()
	claims, err := g.Claims(ctx, s.Ref.Namespace)
	for _, claim := range claims {
		ref := engine.RefOf(claim)
		if !h.Entries[ref].Retired && engine.OwnerOf(claim) != p.App {
			continue
		}
		was := pods.Mount{Storage: cmp.Or(pods.PerPodStorage(ref.Name), pods.Storage{Name: ref.Name})}
		if volume, ok := strings.CutSuffix(was.Storage.Name, "-"+s.Ref.Name); ok && was.Storage.PerPod && s.Is(kinds.StatefulSet) && p.Step(ref) == nil {
			was.Volume = volume
			kept = append(kept, was)
			continue
		} else if p.Policy.FromHistory || isMountedByApp(p, ref) {
			continue
		}
		known := false
		for _, w := range h.Ledger.Writers {
			last := pods.Mount{Storage: w.Claim, Path: w.Path, Image: w.Image}
			if w.RanOn(ref) && !isGivenUp(h.Index, w) && looksRenamed([]pods.Mount{last}, now) {
				was.Storage, was.Path, known = w.Claim, w.Path, true
			}
		}
		// A delete takes the history with it, so then any claim may be meant.
		if known || h.LastGood() == nil && p.Step(ref) == nil {
			kept = append(kept, was)
		}
	}
	return slices.Compact(kept), engine.IgnoreForbidden(err)
}

// isGivenUp reports whether the user has agreed to do without what a claim holds, in a deploy that was not undone.
func isGivenUp(index history.Index, w history.Writer) bool {
	by := index.Find(w.LeftBy)
	return w.LeftBy > 0 && by != nil && by.State != history.RolledBack
}

// droppedWorkloads returns those that the description no longer has, and that stay since only a part is deployed.
func droppedWorkloads(p *Plan) (workloads []*unstructured.Unstructured) {
	for _, s := range p.Steps {
		if s.Has(kinds.Rolls) && p.Desired.IsDropped(s.Object) {
			workloads = append(workloads, s.Manifest)
		}
	}
	return workloads
}
