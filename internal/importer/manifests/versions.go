package manifests

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/tree"
)

// removal is API versions that Kubernetes no longer serves.
type removal struct {
	versions, kinds string // each separated by spaces; no kinds means all
	release         string
	successor       string
	// alike says that the successor has the same fields, so that changing apiVersion is enough.
	alike bool
}

var removals = []removal{
	{"extensions/v1beta1 apps/v1beta1 apps/v1beta2", "Deployment StatefulSet DaemonSet ReplicaSet", "1.16", "apps/v1", true},
	{"extensions/v1beta1", "NetworkPolicy", "1.16", "networking.k8s.io/v1", true},
	{"extensions/v1beta1 policy/v1beta1", "PodSecurityPolicy", "1.25", "Pod Security admission, which labels of the namespace turn on", false},
	{"extensions/v1beta1 networking.k8s.io/v1beta1", "Ingress", "1.22", "networking.k8s.io/v1", false},
	{"networking.k8s.io/v1beta1", "IngressClass", "1.22", "networking.k8s.io/v1", true},
	{"rbac.authorization.k8s.io/v1alpha1 rbac.authorization.k8s.io/v1beta1", "", "1.22", "rbac.authorization.k8s.io/v1", true},
	{"apiextensions.k8s.io/v1beta1", "", "1.22", "apiextensions.k8s.io/v1", false},
	{"apiregistration.k8s.io/v1beta1", "", "1.22", "apiregistration.k8s.io/v1", true},
	{"admissionregistration.k8s.io/v1beta1", "MutatingWebhookConfiguration ValidatingWebhookConfiguration", "1.22", "admissionregistration.k8s.io/v1", false},
	{"certificates.k8s.io/v1beta1", "CertificateSigningRequest", "1.22", "certificates.k8s.io/v1", false},
	{"coordination.k8s.io/v1beta1", "Lease", "1.22", "coordination.k8s.io/v1", true},
	{"scheduling.k8s.io/v1beta1", "PriorityClass", "1.22", "scheduling.k8s.io/v1", true},
	{"storage.k8s.io/v1beta1", "CSIDriver CSINode StorageClass VolumeAttachment", "1.22", "storage.k8s.io/v1", true},
	{"batch/v1beta1 batch/v2alpha1", "CronJob", "1.25", "batch/v1", true},
	{"policy/v1beta1", "PodDisruptionBudget", "1.25", "policy/v1", true},
	{"discovery.k8s.io/v1beta1", "EndpointSlice", "1.25", "discovery.k8s.io/v1", false},
	{"node.k8s.io/v1beta1", "RuntimeClass", "1.25", "node.k8s.io/v1", true},
	{"autoscaling/v2beta1", "", "1.25", "autoscaling/v2", false},
	{"autoscaling/v2beta2", "", "1.26", "autoscaling/v2", true},
	{"storage.k8s.io/v1beta1", "CSIStorageCapacity", "1.27", "storage.k8s.io/v1", true},
	{"flowcontrol.apiserver.k8s.io/v1beta1", "", "1.26", "flowcontrol.apiserver.k8s.io/v1", false},
	{"flowcontrol.apiserver.k8s.io/v1beta2", "", "1.29", "flowcontrol.apiserver.k8s.io/v1", false},
	{"flowcontrol.apiserver.k8s.io/v1beta3", "", "1.32", "flowcontrol.apiserver.k8s.io/v1", true},
}

// upgrade names the successor of a removed API version, and moves the object to it where that is safe.
func upgrade(d *draft.Draft, n *tree.Node) *tree.Node {
	version, kind := n.Get("apiVersion"), n.Get("kind").String()
	i := slices.IndexFunc(removals, func(r removal) bool {
		return slices.Contains(strings.Fields(r.versions), version.Text) && (r.kinds == "" || slices.Contains(strings.Fields(r.kinds), kind))
	})
	if i < 0 {
		return n
	}
	r, at := removals[i], placeOf(version)
	removed := fmt.Sprintf("%s/%s is written in %s, which Kubernetes %s removed", kind, n.Get("metadata", "name").String(), version.Text, r.release)
	// An empty selector chose no pod in policy/v1beta1, and chooses every pod in policy/v1.
	if !r.alike || kind == "PodDisruptionBudget" && len(n.Get("spec", "selector").All()) == 0 {
		d.Note(at, diag.RemovedAPI, removed+"; it is kept as it is, and no current cluster takes it",
			"rewrite it for its successor, "+r.successor)
		return n
	}
	d.Note(at, diag.RemovedAPI, removed+"; it is imported as its successor, "+r.successor, "")
	body, labels := n.Get("spec"), n.Get("spec", "template", "metadata", "labels")
	if r.successor == "apps/v1" && labels != nil && body.Get("selector") == nil { // the old versions took the pods' labels
		n = n.With(body.With(tree.NewMapping(labels.Place, labels.Under("matchLabels")).Under("selector")).Under("spec"))
	}
	return n.With(tree.NewText(version.Place, r.successor).Under("apiVersion"))
}

// upgradeAutoscaler rewrites autoscaling/v1 as the v2 that the API server stores.
func upgradeAutoscaler(u *unstructured.Unstructured) {
	for key := range u.GetAnnotations() {
		if strings.HasPrefix(key, "autoscaling.alpha.kubernetes.io/") {
			return
		}
	}
	if u.GetAPIVersion() != "autoscaling/v1" {
		return
	}
	u.SetAPIVersion("autoscaling/v2")
	visit(u.Object, "spec", func(body mapping) {
		if percent, found := body["targetCPUUtilizationPercentage"].(int64); found {
			body["metrics"] = []any{cpuMetric(percent)}
		}
		delete(body, "targetCPUUtilizationPercentage")
	})
}
