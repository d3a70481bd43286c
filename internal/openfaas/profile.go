package openfaas

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	openfaasv1 "github.com/berth/berth/api/openfaas/v1"
	"github.com/berth/berth/internal/findings"
	"github.com/berth/berth/spec"
)

// addProfile lays the Function's Profiles over one another, and gives the service the result.
func addProfile(at findings.Scope, s *spec.Service, f *openfaasv1.FunctionSpec, around Surroundings) {
	var taken []*openfaasv1.ProfileSpec
	for _, name := range ProfileNames(f) {
		if profile := around.Profiles[name]; profile != nil {
			taken = append(taken, profile.DeepCopy())
		} else {
			at.Error(fmt.Sprintf("there is no Profile %q", name), "create it in the namespace "+around.ProfilesNamespace+", or take it off the list")
		}
	}
	var pod podPatch
	var strategy *appsv1.DeploymentStrategy
	for _, p := range slices.Backward(taken) { // what is set first stays, so the last Profile wins
		s.Tolerations = slices.Concat(p.Tolerations, s.Tolerations)
		s.Affinity = cmp.Or(s.Affinity, p.Affinity)
		s.RuntimeClass = cmp.Or(s.RuntimeClass, p.RuntimeClassName)
		s.PriorityClass = cmp.Or(s.PriorityClass, p.PriorityClassName)
		strategy = cmp.Or(strategy, p.Strategy)
		pod.SecurityContext = cmp.Or(pod.SecurityContext, p.PodSecurityContext)
		pod.DNSPolicy, pod.DNSConfig = cmp.Or(pod.DNSPolicy, p.DNSPolicy), cmp.Or(pod.DNSConfig, p.DNSConfig)
		if len(pod.Spread) == 0 {
			pod.Spread = p.TopologySpreadConstraints
		}
		if p.Resources != nil {
			fill(s.Resources.Requests, p.Resources.Requests)
			fill(s.Resources.Limits, p.Resources.Limits)
		}
	}
	if strategy != nil {
		setStrategy(at, &s.Rollout, strategy)
	}
	for i := range pod.Spread {
		own := &metav1.LabelSelector{MatchLabels: map[string]string{LabelFunction: f.Name}}
		pod.Spread[i].LabelSelector = cmp.Or(pod.Spread[i].LabelSelector, own)
	}
	if aimsAtRestricted(pod.SecurityContext) {
		pod.container(f.Name).Capabilities = &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}
		pod.container(f.Name).AllowPrivilegeEscalation = new(false)
	}
	pod.save(s)
}

// aimsAtRestricted reports whether a Profile does all that it can toward Pod Security "restricted".
// The rest is the container's to say, which no Profile reaches.
func aimsAtRestricted(c *corev1.PodSecurityContext) bool {
	return c != nil && c.RunAsNonRoot != nil && *c.RunAsNonRoot &&
		c.SeccompProfile != nil && c.SeccompProfile.Type != corev1.SeccompProfileTypeUnconfined
}

func fill(amounts map[string]spec.Quantity, from corev1.ResourceList) {
	for name, amount := range from {
		amounts[string(name)] = cmp.Or(amounts[string(name)], spec.Quantity(amount.String()))
	}
}

func setStrategy(at findings.Scope, rollout *spec.Rollout, strategy *appsv1.DeploymentStrategy) {
	switch rolling := strategy.RollingUpdate; {
	case strategy.Type == appsv1.RecreateDeploymentStrategyType:
		rollout.Strategy, rollout.Surge, rollout.Unavailable = "recreate", nil, nil
	case strategy.Type != "" && strategy.Type != appsv1.RollingUpdateDeploymentStrategyType:
		at.Error(fmt.Sprintf("a Profile has the strategy %q", strategy.Type), "write RollingUpdate or Recreate")
	case rolling != nil:
		rollout.Surge, rollout.Unavailable = cmp.Or(rolling.MaxSurge, rollout.Surge), cmp.Or(rolling.MaxUnavailable, rollout.Unavailable)
	}
}

// podPatch is the fields of a Function's pods that no key of a service reaches.
type podPatch struct {
	SecurityContext *corev1.PodSecurityContext        `json:"securityContext,omitempty"`
	Spread          []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
	DNSPolicy       corev1.DNSPolicy                  `json:"dnsPolicy,omitempty"`
	DNSConfig       *corev1.PodDNSConfig              `json:"dnsConfig,omitempty"`
	Containers      []containerPatch                  `json:"containers,omitempty"`
}

type containerPatch struct {
	Name            string                 `json:"name"`
	SecurityContext corev1.SecurityContext `json:"securityContext"`
}

type deploymentPatch struct {
	Spec struct {
		Template struct {
			Spec podPatch `json:"spec,omitzero"`
		} `json:"template,omitzero"`
	} `json:"spec,omitzero"`
}

func (p *podPatch) container(name string) *corev1.SecurityContext {
	if len(p.Containers) == 0 {
		p.Containers = []containerPatch{{Name: name}}
	}
	return &p.Containers[0].SecurityContext
}

func podPatchOf(s *spec.Service) podPatch {
	var patch deploymentPatch
	_ = json.Unmarshal(s.Patch["Deployment"], &patch) // save wrote it, or there is none
	return patch.Spec.Template.Spec
}

func (p podPatch) save(s *spec.Service) {
	var patch deploymentPatch
	patch.Spec.Template.Spec = p
	if data, _ := json.Marshal(patch); string(data) != "{}" { // these types always marshal
		s.Patch = map[string]json.RawMessage{"Deployment": data}
	}
}
