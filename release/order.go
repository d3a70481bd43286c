package release

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/render"
)

// phase is when an object is applied, within the order that `needs` refines.
type phase int

const (
	phaseFoundation phase = iota // namespaces and definitions
	phaseBase                    // accounts, roles, configs, secrets, claims and the like
	phaseBound                   // what refers to those: bindings, tokens, custom resources
	phaseServing                 // Services, routes, autoscalers and budgets
	phaseWorkload
	phaseGate  // webhooks and API services, which would stand in the way of their own pods
	phaseGated // custom resources that those may have to admit
)

// order knows where each step of a draft belongs.
type order struct {
	*draft
	hasGates bool
	// early workloads are needed by a `before` job that runs, and late ones need an `after` job that does.
	early, late map[string]bool
}

func (d *draft) newOrder() order {
	o := order{draft: d, early: map[string]bool{}, late: map[string]bool{}}
	o.hasGates = slices.ContainsFunc(d.steps, func(s *step) bool { return isGate(s.ref) })
	if len(d.runs) == 0 {
		return o
	}
	neededBy := map[string][]string{}
	for _, w := range d.target.workloads {
		for _, need := range w.Needs {
			neededBy[need] = append(neededBy[need], w.Name)
		}
	}
	for _, r := range d.runs {
		if r.job.When == whenBefore {
			reach(o.early, r.workload, func(name string) []string { return d.target.byName[name].Needs })
		} else {
			reach(o.late, r.workload, func(name string) []string { return neededBy[name] })
		}
	}
	return o
}

func reach(seen map[string]bool, name string, next func(string) []string) {
	if !seen[name] {
		seen[name] = true
		for _, other := range next(name) {
			reach(seen, other, next)
		}
	}
}

func isGate(ref render.Ref) bool {
	return ref.Group == "admissionregistration.k8s.io" && strings.HasSuffix(ref.Kind, "WebhookConfiguration") ||
		kindOf(ref) == "APIService.apiregistration.k8s.io"
}

func (o order) phase(s *step) phase {
	w, belongs := o.target.byName[s.workload]
	switch kind := kindOf(s.ref); {
	case kind == kindNamespace || kind == kindDefinition:
		return phaseFoundation
	case hasPods(s.ref):
		return phaseWorkload
	case isGate(s.ref):
		return phaseGate
	case strings.HasSuffix(kind, "RoleBinding."+groupRBAC), textAt(s.desired, "type") == string(corev1.SecretTypeServiceAccountToken):
		return phaseBound
	case s.ref.Group == groupRBAC, kind == kindAccount, kind == kindConfigMap, kind == kindSecret, kind == kindClaim, s.ref.Kind == "Lease":
		return phaseBase
	case belongs && !isHook(w), !belongs && serves(s):
		return phaseServing
	case !s.kind.IsCustom():
		return phaseBase
	case o.hasGates && o.byRef[definitionRef(s.kind.Resource+"."+s.ref.Group)] != nil:
		return phaseGated
	}
	return phaseBound
}

// serves reports whether an object under `objects` sends traffic to the app's pods, or scales them.
func serves(s *step) bool {
	if kindOf(s.ref) == kindService {
		return valueAt(s.desired, "spec", "selector") != nil
	}
	return slices.Contains([]string{
		"Ingress", "HTTPRoute", "GRPCRoute", "VirtualService", "DestinationRule", "HorizontalPodAutoscaler", "PodDisruptionBudget",
	}, s.ref.Kind)
}

// rank sorts steps for a plan.
func (o order) rank(s *step) int {
	switch p := o.phase(s); {
	case p != phaseServing && p != phaseWorkload:
		return 4 * int(p)
	case o.early[s.workload]:
		return 4 * int(phaseServing)
	case o.late[s.workload]:
		return 4*int(phaseGated) + 1
	}
	return 4 * int(phaseWorkload)
}

// isFollowed reports whether an object has a rollout or a status to wait for. A claim has not: one
// that cannot bind shows in the pods that use it, and another may bind only when a pod does.
func isFollowed(o *object) bool {
	return hasPods(o.ref) && kindOf(o.ref) != kindCronJob || o.kind.IsCustom() || kindOf(o.ref) == kindDefinition
}
