package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/guard"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
)

// findSharedVolumes finds a StatefulSet whose pods would all write to a claim that was made for one pod, as after a
// rename. ReadWriteOnce does not stop them, since it counts nodes.
func findSharedVolumes(ctx context.Context, g *guard.Guard, p *Plan) error {
	for _, s := range p.Steps {
		if !s.Is(kinds.StatefulSet) || p.Policy.FromHistory && !p.Policy.ReplicasOnly { // a rollback restores what was accepted once
			continue
		}
		after := cmp.Or(s.After, s.Live, s.Manifest)
		replicas, had := fields.Number(after, "spec", "replicas"), fields.Number(s.Live, "spec", "replicas")
		if replicas = max(replicas, autoscaledTo(p, s)); replicas <= 1 || had > 1 {
			continue
		}
		for _, m := range pods.Mounts(after) {
			if m.ReadOnly || m.Storage.PerPod || !pods.PerPodStorage(m.Storage.Name).PerPod {
				continue
			}
			claims, err := claimsOf(ctx, g, s.Ref.Namespace, m.Storage)
			if err != nil {
				return err
			} else if len(claims) > 0 && !slices.ContainsFunc(claims, isForManyNodes) {
				p.Findings.Add(s.Finding(engine.Risk, diag.ClaimShared, "would have %d pods of %s write to %s, which was made for one",
					replicas, p.Desired.NameOf(s.Object), withSize(claims[0])).Cured("keep one replica, or copy the data to a service whose volume has `size`"))
				break
			}
		}
	}
	return nil
}
