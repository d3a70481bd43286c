package render

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// groundwork is the kinds that are applied before any workload, in order.
var groundwork = []string{
	"Namespace", "CustomResourceDefinition",
	"ResourceQuota", "LimitRange", "PriorityClass", "RuntimeClass", "StorageClass", "IngressClass",
	"ServiceAccount", "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding", "Lease",
	"ConfigMap", "Secret", "PersistentVolume", "PersistentVolumeClaim", "ServiceEntry",
}

// withWorkload orders one workload's objects. A Service comes first because pods get variables only for
// those that exist. Webhooks come last, since they refuse every request until their pods run.
var withWorkload = []string{
	"NetworkPolicy", "Service", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob", "HorizontalPodAutoscaler", "PodDisruptionBudget",
	"Ingress", "HTTPRoute", "DestinationRule", "VirtualService", "" /* any other kind */, "APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
}

// waves numbers the workloads from 1, so that each comes after all that it waits for.
// The workloads under `objects` go with the services that need nothing, under the name "".
func (r *Result) waves() map[string]int {
	byName := make(map[string]*Workload, len(r.Workloads))
	for i := range r.Workloads {
		byName[r.Workloads[i].Name] = &r.Workloads[i]
	}
	waves := map[string]int{}
	first, last := 1, 1
	var place func(w *Workload) int
	place = func(w *Workload) int {
		if waves[w.Name] == 0 {
			wave := first
			for _, need := range w.Needs {
				wave = max(wave, place(byName[need])+1)
			}
			waves[w.Name], last = wave, max(last, wave)
		}
		return waves[w.Name]
	}
	for _, phase := range []string{"before", "", "after"} {
		if phase == "" {
			waves[""], last = first, max(last, first)
		}
		for i, w := range r.Workloads {
			if valueOr(w.Job, Job{}).When == phase {
				place(&r.Workloads[i])
			}
		}
		if len(waves) > 0 {
			first = last + 1
		}
	}
	return waves
}

// sort puts the objects in an order in which they can be applied one by one.
func (r *Result) sort() {
	type ranked struct {
		Object
		wave, rank int
		ref        Ref
	}
	waves, objects := r.waves(), make([]ranked, len(r.Objects))
	for i, object := range r.Objects {
		o := ranked{Object: object, ref: object.Ref()}
		if o.rank = slices.Index(groundwork, o.ref.Kind); o.rank < 0 {
			o.wave, o.rank = waves[object.Workload], slices.Index(withWorkload, o.ref.Kind)
		}
		if o.rank < 0 {
			o.rank = slices.Index(withWorkload, "")
		}
		objects[i] = o
	}
	order := make([]*ranked, len(objects))
	for i := range objects {
		order[i] = &objects[i]
	}
	slices.SortFunc(order, func(a, b *ranked) int {
		if a.wave != b.wave {
			return a.wave - b.wave
		}
		if a.wave > 0 && a.Workload != b.Workload {
			return strings.Compare(a.Workload, b.Workload)
		}
		if a.rank != b.rank {
			return a.rank - b.rank
		}
		return cmp.Or(cmp.Compare(a.ref.Kind, b.ref.Kind), cmp.Compare(a.ref.Namespace, b.ref.Namespace), cmp.Compare(a.ref.Name, b.ref.Name), cmp.Compare(a.ref.Group, b.ref.Group))
	})
	for i, o := range order {
		r.Objects[i] = o.Object
	}
}

// AddSyncWaves annotates the objects so that Argo CD keeps the order of jobs and `needs`.
// An object that already has a wave keeps it.
func (r *Result) AddSyncWaves() {
	const annotation = "argocd.argoproj.io/sync-wave"
	waves := r.waves()
	// Argo CD waits for a claim to be bound, which may happen only once a pod uses it.
	claimWaves := map[string]int{}
	for _, object := range r.Objects {
		volumes, _, _ := unstructured.NestedSlice(object.Object, "spec", "template", "spec", "volumes")
		for _, volume := range volumes {
			fields, _ := volume.(map[string]any)
			if claim, _, _ := unstructured.NestedString(fields, "persistentVolumeClaim", "claimName"); claimWaves[claim] == 0 {
				claimWaves[claim] = waves[object.Workload]
			}
		}
	}
	for _, object := range r.Objects {
		wave := waves[object.Workload]
		if object.GetKind() == "PersistentVolumeClaim" {
			wave = cmp.Or(claimWaves[object.GetName()], waves[""])
		} else if slices.Contains(groundwork, object.GetKind()) {
			wave = 0
		}
		object.SetAnnotations(merged(map[string]string{annotation: strconv.Itoa(wave)}, object.GetAnnotations()))
	}
}
