package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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

// DeletesOnScaleDown reports whether a StatefulSet has Kubernetes delete the claims of the pods that it drops.
func DeletesOnScaleDown(set *unstructured.Unstructured) bool {
	return fields.Text(set, "spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete"
}

// guardScaleDowns stops a StatefulSet from deleting its own claims as it shrinks, unless the guard
// would let them go. An undo is not stopped: it keeps as many replicas as its deploy found.
func guardScaleDowns(ctx context.Context, g *guard.Guard, p *Plan) error {
	for _, s := range p.Steps {
		after := cmp.Or(s.After, s.Live)
		if s.Blocked || s.Live == nil || !DeletesOnScaleDown(after) || p.Policy.Prune == engine.PruneCreated {
			continue
		}
		claims, err := droppedClaims(ctx, g, s, after, mostReplicas(p, s, after))
		if err != nil {
			return err
		}
		var names []string
		var reason *guard.Reason
		for _, claim := range claims {
			names, reason = append(names, withSize(claim)), cmp.Or(reason, g.Forbids(claim))
		}
		switch list := strings.Join(names, ", "); {
		case list == "":
		case reason == nil:
			p.Findings.Add(s.Finding(engine.Warning, diag.DataDeleted, "with fewer replicas, whenScaled: Delete deletes %s", list),
				s.Finding(engine.Effect, diag.DataDeleted, "deletes %s", list))
		default:
			s.Blocked = true
			p.Findings.Add(s.Finding(engine.Problem, reason.Code, "with fewer replicas, whenScaled: Delete would delete %s, and %s", list, reason.Text).
				CuredBy(reason.Remedy, "keep the replicas, or set whenScaled to Retain"))
		}
	}
	return nil
}

// mostReplicas returns the replicas that a StatefulSet is left with, by its step or by a changed autoscaler's maximum.
func mostReplicas(p *Plan, set *Step, after *unstructured.Unstructured) int64 {
	replicas := fields.Number(after, "spec", "replicas")
	if most := autoscalerMaxima(p)[set.Ref]; most > 0 {
		return min(replicas, most)
	}
	return replicas
}

// autoscalerMaxima returns the maximum of each autoscaler that the plan writes, by its workload.
func autoscalerMaxima(p *Plan) map[render.Ref]int64 {
	maxima := map[render.Ref]int64{}
	for _, s := range p.Steps {
		if s.Writes() && s.Is(kinds.Autoscaler) {
			maxima[ScaleTarget(s.Manifest)] = fields.Number(s.Manifest, "spec", "maxReplicas")
		}
	}
	return maxima
}

// ScaleTarget returns the Deployment or StatefulSet of an autoscaler.
func ScaleTarget(autoscaler *unstructured.Unstructured) render.Ref {
	return render.Ref{
		Group: kinds.Deployment.Group, Kind: cmp.Or(fields.Text(autoscaler, "spec", "scaleTargetRef", "kind"), kinds.Deployment.Kind),
		Namespace: autoscaler.GetNamespace(), Name: fields.Text(autoscaler, "spec", "scaleTargetRef", "name"),
	}
}

// droppedClaims returns the claims of the ordinals that a step drops. If claims may not be listed, each is taken to exist.
func droppedClaims(ctx context.Context, g *guard.Guard, s *Step, after *unstructured.Unstructured, replicas int64) (dropped []*unstructured.Unstructured, _ error) {
	start, liveStart := fields.Number(after, "spec", "ordinals", "start"), fields.Number(s.Live, "spec", "ordinals", "start")
	end, liveEnd := start+replicas, liveStart+fields.Number(s.Live, "spec", "replicas")
	if start <= liveStart && liveEnd <= end {
		return nil, nil
	}
	claims, denied := g.Claims(ctx, s.Ref.Namespace)
	if err := engine.IgnoreForbidden(denied); err != nil {
		return nil, err
	}
	for ordinal := liveStart; ordinal < liveEnd; ordinal++ {
		if start <= ordinal && ordinal < end {
			continue
		}
		for _, template := range pods.ClaimTemplates(s.Live) {
			template.Name = fmt.Sprintf("%s-%d", pods.TemplateStorage(s.Ref.Name, template.Name).Name, ordinal)
			if i := slices.IndexFunc(claims, func(claim *unstructured.Unstructured) bool { return claim.GetName() == template.Name }); i >= 0 {
				dropped = append(dropped, claims[i])
			} else if denied != nil {
				assumed, _ := cluster.ToUnstructured(kinds.Claim, &template) // a claim always converts
				dropped = append(dropped, assumed)
			}
		}
	}
	return dropped, nil
}
