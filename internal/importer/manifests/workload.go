package manifests

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// workload is an object that makes pods.
type workload struct {
	*object
	template *corev1.PodTemplateSpec
	selector *metav1.LabelSelector
	isJob    bool
	// mentions holds every text in the object.
	mentions map[string]bool
}

func workloadOf(o *object) *workload {
	w := &workload{object: o}
	switch typed := o.typed.(type) {
	case *appsv1.Deployment:
		w.template, w.selector = &typed.Spec.Template, typed.Spec.Selector
	case *appsv1.StatefulSet:
		w.template, w.selector = &typed.Spec.Template, typed.Spec.Selector
	case *appsv1.DaemonSet:
		w.template, w.selector = &typed.Spec.Template, typed.Spec.Selector
	case *batchv1.Job:
		w.template, w.isJob = &typed.Spec.Template, true
	case *batchv1.CronJob:
		w.template, w.isJob = &typed.Spec.JobTemplate.Spec.Template, true
	default:
		return nil
	}
	w.mentions = texts(o.Object, map[string]bool{})
	return w
}
