// Package kinds is what berth knows about Kubernetes kinds without asking a cluster.
package kinds

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Generated is the kinds that a workload's keys can make, and so that `patch` can name.
var Generated = byKind(map[string][]string{
	"v1":                           {"Service", "ServiceAccount"},
	"apps/v1":                      {"Deployment", "StatefulSet", "DaemonSet"},
	"batch/v1":                     {"Job", "CronJob"},
	"autoscaling/v2":               {"HorizontalPodAutoscaler"},
	"policy/v1":                    {"PodDisruptionBudget"},
	"networking.k8s.io/v1":         {"Ingress", "NetworkPolicy"},
	"rbac.authorization.k8s.io/v1": {"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"},
	"gateway.networking.k8s.io/v1": {"HTTPRoute"},
	"networking.istio.io/v1":       {"VirtualService", "DestinationRule"},
})

func byKind(versions map[string][]string) map[string]schema.GroupVersionKind {
	all := map[string]schema.GroupVersionKind{}
	for version, kinds := range versions {
		for _, kind := range kinds {
			all[kind] = schema.FromAPIVersionAndKind(version, kind)
		}
	}
	return all
}

var clusterWide = map[string][]string{
	"": {"Namespace", "Node", "PersistentVolume"},
	"admissionregistration.k8s.io": {
		"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy",
		"ValidatingAdmissionPolicyBinding", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding",
	},
	"apiextensions.k8s.io":         {"CustomResourceDefinition"},
	"apiregistration.k8s.io":       {"APIService"},
	"cert-manager.io":              {"ClusterIssuer"},
	"certificates.k8s.io":          {"CertificateSigningRequest", "ClusterTrustBundle"},
	"external-secrets.io":          {"ClusterSecretStore", "ClusterExternalSecret"},
	"flowcontrol.apiserver.k8s.io": {"FlowSchema", "PriorityLevelConfiguration"},
	"gateway.networking.k8s.io":    {"GatewayClass"},
	"networking.k8s.io":            {"IngressClass", "IPAddress", "ServiceCIDR"},
	"node.k8s.io":                  {"RuntimeClass"},
	"rbac.authorization.k8s.io":    {"ClusterRole", "ClusterRoleBinding"},
	"resource.k8s.io":              {"DeviceClass", "ResourceSlice"},
	"scheduling.k8s.io":            {"PriorityClass"},
	"snapshot.storage.k8s.io":      {"VolumeSnapshotClass", "VolumeSnapshotContent"},
	"storage.k8s.io":               {"StorageClass", "CSIDriver", "CSINode", "VolumeAttachment", "VolumeAttributesClass"},
}

// IsClusterWide reports whether a kind is known to have no namespace.
func IsClusterWide(kind schema.GroupKind) bool {
	return slices.Contains(clusterWide[kind.Group], kind.Kind)
}
