package plan

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/guard"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// findSharedVolumes finds a claim that was made for one pod of a StatefulSet and would get a second writer, as after a
// rename. ReadWriteOnce does not stop that, since it counts nodes.
func findSharedVolumes(ctx context.Context, g *guard.Guard, p *Plan) error {
	if p.Policy.DriftOnly {
		return nil
	}
	seen, maxima := map[render.Ref]bool{}, autoscalerMaxima(p)
	for _, s := range p.Steps {
		if !s.Has(kinds.Rolls) || !s.Changes() && maxima[s.Ref] == 0 {
			continue
		}
		for _, m := range pods.Mounts(s.Manifest) {
			if m.ReadOnly || !m.Storage.PerPod && !pods.PerPodStorage(m.Storage.Name).PerPod {
				continue
			}
			claims, err := claimsOf(ctx, g, s.Ref.Namespace, m.Storage)
			if err != nil {
				return err
			}
			for _, claim := range claims {
				if ref := engine.RefOf(claim); !seen[ref] && isForOnePod(claim) {
					seen[ref] = true
					p.Findings.Add(slices.Concat(secondWriter(p, s, claim, maxima), othersClaim(p, s, m, claim))...)
				}
			}
		}
	}
	return nil
}

// isForOnePod takes a claim with an ordinal for a StatefulSet's, unless berth alone has made it.
func isForOnePod(claim *unstructured.Unstructured) bool {
	return !isForManyNodes(claim) && !slices.Equal(fields.Owners(claim).Of("spec.accessModes"), []string{cluster.Manager})
}

// secondWriter counts the pods of all workloads that write to a claim, before the plan and after it.
func secondWriter(p *Plan, changed *Step, claim *unstructured.Unstructured, maxima map[render.Ref]int64) engine.Findings {
	var before, after int64
	var names []string
	for _, s := range p.Steps {
		if !s.Has(kinds.Rolls) || s.Ref.Namespace != claim.GetNamespace() || !s.mounts(pods.Storage{Name: claim.GetName()}) {
			continue
		}
		was, will := s.Live, cmp.Or(s.After, s.Manifest)
		if !s.Changes() && !fields.Has(was, "spec") { // only its metadata was read
			was = will
		}
		before += writingPods(was, claim.GetName(), 0)
		if n := writingPods(will, claim.GetName(), maxima[s.Ref]); n > 0 {
			after, names = after+n, append(names, p.Desired.NameOf(s.Object))
		}
	}
	if after <= 1 || before > 1 {
		return nil
	}
	return engine.Findings{changed.Finding(engine.Risk, diag.ClaimShared, "would have %d pods of %s write to %s, which was made for one",
		after, strings.Join(names, " and "), withSize(claim)).Cured("keep it to one pod, or copy the data to a service whose volume has `size`")}
}

// writingPods returns how many of a workload's pods can write to a claim, if an autoscaler may raise them to most.
func writingPods(workload *unstructured.Unstructured, claim string, most int64) int64 {
	replicas := int64(1)
	if fields.Has(workload, "spec", "replicas") {
		replicas = fields.Number(workload, "spec", "replicas")
	}
	replicas = max(replicas, most)
	for _, m := range pods.Mounts(workload) {
		if m.ReadOnly || !m.Storage.Includes(claim) {
			continue
		} else if !m.Storage.PerPod {
			return replicas
		} else if ordinal, _ := strconv.ParseInt(claim[len(m.Storage.Name)+1:], 10, 64); ordinal < replicas {
			return 1
		}
	}
	return 0
}

// othersClaim warns of a new StatefulSet that would come upon another app's claim by its name alone.
func othersClaim(p *Plan, s *Step, m pods.Mount, claim *unstructured.Unstructured) engine.Findings {
	if s.Live != nil || !m.Storage.PerPod || !p.App.IsOthers(claim) {
		return nil
	}
	return engine.Findings{s.Finding(engine.Warning, diag.NotOwned, "it would run on %s, which holds the data of %s", withSize(claim), engine.OwnerOf(claim)).
		Cured("for an empty volume, give the service or the volume another name")}
}
