package v1

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Profile is a set of pod settings, which a Function takes by naming it in the annotation com.openfaas.profile.
//
// +kubebuilder:object:root=true
type Profile struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ProfileSpec `json:"spec"`
}

// ProfileSpec is the settings. Of a Function's Profiles, the last that sets a field wins, unless the field says otherwise.
type ProfileSpec struct {
	// Tolerations of the pods. Those of all Profiles add up.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// The pods' RuntimeClass.
	RuntimeClassName string `json:"runtimeClassName,omitempty"`
	// The pods' affinity.
	Affinity *corev1.Affinity `json:"affinity,omitempty"`
	// The pods' security context.
	PodSecurityContext *corev1.PodSecurityContext `json:"podSecurityContext,omitempty"`
	// How the pods are spread. A constraint without a labelSelector counts the Function's own pods.
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
	// The pods' DNS policy.
	DNSPolicy corev1.DNSPolicy `json:"dnsPolicy,omitempty"`
	// The pods' DNS settings.
	DNSConfig *corev1.PodDNSConfig `json:"dnsConfig,omitempty"`
	// Requests and limits, merged by resource. The Function's own win.
	Resources *ProfileResources `json:"resources,omitempty"`
	// How new pods take the place of old ones.
	Strategy *appsv1.DeploymentStrategy `json:"strategy,omitempty"`
	// The pods' PriorityClass.
	PriorityClassName string `json:"priorityClassName,omitempty"`
}

// ProfileResources is what a Function's container asks for and may use.
type ProfileResources struct {
	// What the container may use at most.
	Limits corev1.ResourceList `json:"limits,omitempty"`
	// What the container is sure to get.
	Requests corev1.ResourceList `json:"requests,omitempty"`
}

// ProfileList is a list of Profiles.
//
// +kubebuilder:object:root=true
type ProfileList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Profile `json:"items"`
}
