package manifests

import (
	"maps"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/spec"
)

// proposeAccount takes in the account that is the workload's own, and the Role of its name.
func (pr proposer) proposeAccount(p *proposal) {
	pod := p.template.Spec
	if pod.AutomountServiceAccountToken != nil {
		p.pod.Access = &spec.Access{Token: pod.AutomountServiceAccountToken}
	}
	name := pod.ServiceAccountName
	if name == "" {
		return
	}
	p.pod.ServiceAccount = &spec.ServiceAccount{Name: name}
	if o := pr.index.named("ServiceAccount", name); p.isFree(o) && (name == p.GetName() || pr.index.accountUsers[name] == 1) {
		own := &spec.ServiceAccount{Annotations: o.GetAnnotations(), Automount: o.typed.(*corev1.ServiceAccount).AutomountServiceAccountToken}
		if name != p.GetName() {
			own.Create = name
		}
		p.pod.ServiceAccount, p.companions = own, append(p.companions, companion{o, []string{"serviceAccount"}, true})
	}
	if role, binding := pr.index.named("Role", p.GetName()), pr.index.named("RoleBinding", p.GetName()); p.isFree(role) && p.isFree(binding) {
		p.pod.Access = &spec.Access{Token: pod.AutomountServiceAccountToken, Rules: role.typed.(*rbacv1.Role).Rules}
		p.companions = append(p.companions, companion{role, []string{"access"}, true}, companion{binding, []string{"access"}, true})
	}
}

func (pr proposer) proposeAutoscaler(p *proposal) {
	o := pr.index.scalers[p.String()]
	if o == nil {
		return
	}
	// The one thing that import changes: applying replicas would undo the autoscaler's work at each deploy.
	if replicas := p.service.Replicas.Count; replicas != nil {
		unstructured.RemoveNestedField(p.Object, "spec", "replicas")
		if *replicas != 1 && !p.live {
			pr.draft.Note(p.at, diag.LeftOut, "left out: the replicas of "+p.String()+", since "+o.String()+" sets them", "")
		}
	}
	p.service.Replicas = spec.Replicas{External: true}
	autoscaler, ok := o.typed.(*autoscalingv2.HorizontalPodAutoscaler)
	if !ok {
		return
	}
	if p.service.Replicas.Min = autoscaler.Spec.MinReplicas; !p.isFree(o) {
		return
	}
	replicas := spec.Replicas{Min: autoscaler.Spec.MinReplicas, Max: autoscaler.Spec.MaxReplicas, Behavior: autoscaler.Spec.Behavior}
	for _, metric := range autoscaler.Spec.Metrics {
		switch resource := valueOf(metric.Resource); resource.Name {
		case corev1.ResourceCPU:
			replicas.CPU = spec.Percent(valueOf(resource.Target.AverageUtilization))
		case corev1.ResourceMemory:
			replicas.Memory = spec.Percent(valueOf(resource.Target.AverageUtilization))
		}
	}
	p.service.Replicas, p.companions = replicas, append(p.companions, companion{object: o, keys: []string{"replicas"}})
}

func (pr proposer) proposeBudget(p *proposal) {
	for _, o := range pr.index.byKind["PodDisruptionBudget"] {
		if budget, ok := o.typed.(*policyv1.PodDisruptionBudget); ok && p.isFree(o) && maps.Equal(valueOf(budget.Spec.Selector).MatchLabels, p.service.Selector) {
			p.service.Budget = &spec.Budget{
				MaxUnavailable: budget.Spec.MaxUnavailable, MinAvailable: budget.Spec.MinAvailable,
				Unhealthy: string(valueOf(budget.Spec.UnhealthyPodEvictionPolicy)),
			}
			p.companions = append(p.companions, companion{object: o, keys: []string{"budget"}})
			return
		}
	}
}
