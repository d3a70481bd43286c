package deployments

import (
	"encoding/json"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// The controller keeps this annotation, so an old copy of the object must not set it back.
const revisionAnnotation = "deployment.kubernetes.io/revision"

// merge returns live with the changes from original to modified, and with modified's values where
// live has drifted from them.
func merge(original, modified, live *appsv1.Deployment) (*appsv1.Deployment, error) {
	documents, err := encode(authored(original, live), authored(modified, live), live)
	if err != nil {
		return nil, err
	}
	schema, err := strategicpatch.NewPatchMetaFromStruct(live)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(documents[0], documents[1], documents[2], schema, true)
	if err != nil {
		return nil, err
	}
	return apply(patch, live)
}

func apply(patch []byte, to *appsv1.Deployment) (*appsv1.Deployment, error) {
	before, err := json.Marshal(to)
	if err != nil {
		return nil, err
	}
	after, err := strategicpatch.StrategicMergePatch(before, patch, to)
	if err != nil {
		return nil, err
	}
	var merged appsv1.Deployment
	return &merged, json.Unmarshal(after, &merged)
}

// difference returns the patch from live to merged, which holds only while live is current.
// A patch, unlike an update, spares the fields that are newer than this program's types.
func difference(live, merged *appsv1.Deployment) ([]byte, error) {
	unversioned := *live
	unversioned.ResourceVersion = ""
	documents, err := encode(&unversioned, merged)
	if err != nil {
		return nil, err
	}
	return strategicpatch.CreateTwoWayMergePatch(documents[0], documents[1], live)
}

func encode(all ...*appsv1.Deployment) ([][]byte, error) {
	documents := make([][]byte, len(all))
	for i, d := range all {
		var err error
		if documents[i], err = json.Marshal(d); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// authored returns what a client may set of d.
func authored(d, live *appsv1.Deployment) *appsv1.Deployment {
	out := &appsv1.Deployment{Spec: d.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: live.Name, Namespace: live.Namespace,
		Labels: d.Labels, Annotations: maps.Clone(d.Annotations), OwnerReferences: d.OwnerReferences, Finalizers: d.Finalizers,
	}}
	delete(out.Annotations, revisionAnnotation)
	delete(out.Annotations, migratingAnnotation)
	// JSON has these two as null when they are left out, and to a merge null means "remove".
	if out.Spec.Selector == nil {
		out.Spec.Selector = live.Spec.Selector
	}
	if out.Spec.Template.Spec.Containers == nil {
		out.Spec.Template.Spec.Containers = []corev1.Container{}
	}
	return out
}

// superseded returns an original for a two-way merge: desired, but with the live values that must
// go as a whole. Those are a container's command and arguments, and one of several alternatives,
// such as a probe's handler, where desired has chosen another.
func superseded(live, desired *appsv1.Deployment) *appsv1.Deployment {
	original := desired.DeepCopy()
	if kind := desired.Spec.Strategy.Type; kind != "" && kind != live.Spec.Strategy.Type {
		original.Spec.Strategy = live.Spec.Strategy
	}
	pod, livePod := &original.Spec.Template.Spec, &live.Spec.Template.Spec
	supersedeContainers(pod.InitContainers, livePod.InitContainers)
	supersedeContainers(pod.Containers, livePod.Containers)
	for i, volume := range pod.Volumes {
		if j := slices.IndexFunc(livePod.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }); j >= 0 {
			supersede(&pod.Volumes[i], livePod.Volumes[j])
		}
	}
	return original
}

func supersedeContainers(containers, live []corev1.Container) {
	for i := range containers {
		c := &containers[i]
		j := slices.IndexFunc(live, func(l corev1.Container) bool { return l.Name == c.Name })
		if j < 0 {
			continue
		}
		was := live[j]
		c.Command, c.Args = was.Command, was.Args
		for k, env := range c.Env {
			if l := slices.IndexFunc(was.Env, func(e corev1.EnvVar) bool { return e.Name == env.Name }); l >= 0 {
				if env.ValueFrom == nil {
					c.Env[k] = was.Env[l]
				}
				supersede(&c.Env[k], was.Env[l])
			}
		}
		for _, pair := range [][2]*corev1.Probe{{c.StartupProbe, was.StartupProbe}, {c.ReadinessProbe, was.ReadinessProbe}, {c.LivenessProbe, was.LivenessProbe}} {
			if pair[0] != nil && pair[1] != nil {
				supersede(&pair[0].ProbeHandler, pair[1].ProbeHandler)
			}
		}
	}
}

// supersede takes the live value, unless that is the desired one with the server's defaults.
func supersede[T corev1.Volume | corev1.EnvVar | corev1.ProbeHandler](desired *T, live T) {
	if !equality.Semantic.DeepDerivative(*desired, live) {
		*desired = live
	}
}
