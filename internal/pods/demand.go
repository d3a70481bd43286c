package pods

import (
	corev1 "k8s.io/api/core/v1"
)

// Demand is what pods count against a quota, in thousandths of each resource's unit.
type Demand map[corev1.ResourceName]int64

// Add counts a pod so many times, or takes it away if that is negative.
func (d Demand) Add(pod *corev1.Pod, times int64) {
	d[corev1.ResourcePods] += 1000 * times
	d["count/pods"] += 1000 * times
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		requested := peak(pod, func(r corev1.ResourceRequirements) int64 {
			if amount, ok := r.Requests[name]; ok {
				return amount.MilliValue()
			}
			return r.Limits.Name(name, "").MilliValue()
		})
		d[name] += requested * times
		d["requests."+name] += requested * times
		d["limits."+name] += times * peak(pod, func(r corev1.ResourceRequirements) int64 { return r.Limits.Name(name, "").MilliValue() })
	}
}

// peak is the most that a pod holds at once: init containers run one by one, beside the sidecars before them.
func peak(pod *corev1.Pod, amount func(corev1.ResourceRequirements) int64) int64 {
	var running, most int64
	for _, c := range pod.Spec.InitContainers {
		if c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways {
			running += amount(c.Resources)
		} else {
			most = max(most, running+amount(c.Resources))
		}
	}
	for _, c := range pod.Spec.Containers {
		running += amount(c.Resources)
	}
	return max(most, running)
}
