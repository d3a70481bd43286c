package deployments

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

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
