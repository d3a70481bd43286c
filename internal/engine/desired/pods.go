package desired

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/pods"
)

// Images returns the images of each service and job, by container.
func (s *State) Images() map[string]map[string]string {
	images := map[string]map[string]string{}
	for name, pod := range s.Pods() {
		images[name] = map[string]string{}
		for _, container := range pods.Containers(pod) {
			images[name][container.Name] = container.Image
		}
	}
	return images
}

// Pods returns the pod of each service and job.
func (s *State) Pods() map[string]*corev1.Pod {
	all, objects := map[string]*corev1.Pod{}, s.ByRef()
	for _, w := range s.Workloads {
		if w.Job != nil {
			all[w.Name] = &corev1.Pod{Spec: w.Job.Template.Spec.Template.Spec}
		} else if o := objects[w.Ref]; o != nil {
			if pod := pods.Of(o.Manifest); pod != nil {
				all[w.Name] = pod
			}
		}
	}
	return all
}
