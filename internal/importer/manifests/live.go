package manifests

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// This file takes out of an object what nobody wrote.

// isGenerated reports whether Kubernetes, a controller or a deploy tool made a live object for itself.
func isGenerated(u *unstructured.Unstructured) bool {
	labels, annotations := u.GetLabels(), u.GetAnnotations()
	if len(u.GetOwnerReferences()) > 0 || u.GetDeletionTimestamp() != nil {
		return true
	}
	switch kindOf(u) {
	case "Event", "Event.events.k8s.io", "Lease.coordination.k8s.io", "ControllerRevision.apps", "PodMetrics.metrics.k8s.io":
		return true
	case "Endpoints", "PersistentVolumeClaim":
		return len(u.GetManagedFields()) > 0 && writtenFields(u) == "" || u.GetName() == "kubernetes"
	case "ServiceAccount":
		return u.GetName() == "default" && u.Object["imagePullSecrets"] == nil && u.Object["automountServiceAccountToken"] == nil && len(annotations) == 0
	case "Service":
		return u.GetName() == "kubernetes" && labels["component"] == "apiserver"
	case "EndpointSlice.discovery.k8s.io":
		return labels["kubernetes.io/service-name"] == "kubernetes"
	case "ConfigMap":
		return slices.Contains([]string{"kube-root-ca.crt", "istio-ca-root-cert", "istio-ca-crl", "openshift-service-ca.crt"}, u.GetName()) || labels["owner"] == "helm"
	case "Secret":
		kind := textAt(u.Object, "type")
		return kind == string(corev1.SecretTypeServiceAccountToken) || strings.HasPrefix(kind, "helm.sh/") || strings.HasPrefix(kind, "berth.dev/") ||
			annotations["cert-manager.io/certificate-name"] != ""
	case "Job.batch":
		return labels["berth.dev/run"] != ""
	}
	return false
}

// dropDerived removes the live objects that follow from others and have no owner to show it:
// the Endpoints of a Service with a selector, and the claims of a StatefulSet's pods.
func (r *reader) dropDerived() {
	derived := map[string]bool{}
	for _, o := range r.objects {
		if kindOf(o.Unstructured) == "Service" {
			visit(o.Object, "spec/selector", func(mapping) { derived["Endpoints/"+o.GetName()] = true })
		}
		visit(o.Object, "spec/volumeClaimTemplates/*/metadata", func(template mapping) {
			derived["PersistentVolumeClaim/"+textAt(template, "name")+"-"+o.GetName()+"-"] = true
		})
	}
	r.objects = slices.DeleteFunc(r.objects, func(o *object) bool {
		return o.live && (derived[o.String()] || derived[strings.TrimRight(o.String(), "0123456789")] && o.GetKind() == "PersistentVolumeClaim")
	})
}

// writtenFields returns, as JSON text, the fields of a live object that someone but Kubernetes set.
func writtenFields(u *unstructured.Unstructured) string {
	var fields strings.Builder
	for _, entry := range u.GetManagedFields() {
		if entry.FieldsV1 != nil && entry.Subresource == "" && !slices.Contains([]string{"kube-controller-manager", "kube-scheduler", "kube-apiserver", "k3s"}, entry.Manager) {
			fields.WriteString(strings.ReplaceAll(jsonText(entry.FieldsV1), `"f:`, `"`))
		}
	}
	return fields.String()
}

// dropAssigned removes the addresses, ports, volumes and selectors that a cluster chose.
func dropAssigned(u *unstructured.Unstructured) {
	written := writtenFields(u) + u.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	dropUnwritten := func(path string, keys ...string) {
		visit(u.Object, path, func(parent mapping) {
			for _, key := range keys {
				if !strings.Contains(written, `"`+key+`"`) && parent[key] != corev1.ClusterIPNone {
					delete(parent, key)
				}
			}
		})
	}
	switch kindOf(u) {
	case "Service":
		dropUnwritten("spec", "clusterIP", "clusterIPs", "healthCheckNodePort", "ipFamilies")
		if written != "" { // else it cannot be told, and callers may count on the number
			dropUnwritten("spec/ports/*", "nodePort")
		}
	case "PersistentVolumeClaim":
		if dropUnwritten("spec", "volumeName"); written != "" {
			dropUnwritten("spec", "storageClassName")
		}
	case "ServiceAccount":
		dropUnwritten("", "secrets")
	case "Namespace":
		delete(u.Object, "spec")
		unstructured.RemoveNestedField(u.Object, "metadata", "labels", corev1.LabelMetadataName)
	case "Pod":
		dropUnwritten("spec", "nodeName", "priority", "preemptionPolicy", "tolerations", "enableServiceLinks")
	case "Job.batch":
		if manual, _, _ := unstructured.NestedBool(u.Object, "spec", "manualSelector"); !manual {
			unstructured.RemoveNestedField(u.Object, "spec", "selector")
			for _, path := range []string{"metadata/labels", "spec/template/metadata/labels"} {
				visit(u.Object, path, func(labels mapping) {
					maps.DeleteFunc(labels, func(key string, _ any) bool {
						key = strings.TrimPrefix(key, "batch.kubernetes.io/")
						return key == "controller-uid" || key == "job-name"
					})
				})
			}
			drop(u.Object, []fallback{{"spec/template/metadata/labels", empty}, {"spec/template/metadata", empty}})
		}
	}
	u.SetFinalizers(nil)
}

// bookkeeping is the starts of the annotations that tools and controllers keep their notes in.
var bookkeeping = []string{
	corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/", "deprecated.daemonset.template.generation", "meta.helm.sh/", "berth.dev/",
	"pv.kubernetes.io/", "volume.kubernetes.io/", "volume.beta.kubernetes.io/storage-provisioner", "batch.kubernetes.io/job-tracking",
	"kubernetes.io/change-cause",
}

// dropBookkeeping removes the status, and the metadata that the server and tools keep.
func dropBookkeeping(u *unstructured.Unstructured) {
	delete(u.Object, "status")
	for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"} {
		unstructured.RemoveNestedField(u.Object, "metadata", key)
	}
	annotations := u.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool {
		return slices.ContainsFunc(bookkeeping, func(start string) bool { return strings.HasPrefix(key, start) })
	})
	u.SetAnnotations(orNil(annotations))
	setLabels(u, withoutOwnershipLabels(u.GetLabels()))
}
