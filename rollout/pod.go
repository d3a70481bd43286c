package rollout

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// examine returns the symptoms of a new pod that is not ready.
func (q inquiry) examine(pod *corev1.Pod, finite bool) []*symptom {
	var symptoms []*symptom
	add := func(s *symptom, container string) {
		if s == nil {
			return
		}
		s.pod = pod
		if container != "" {
			s.container, s.counted = container, true
		}
		symptoms = append(symptoms, s)
	}
	if pod.Spec.NodeName == "" {
		add(q.unschedulable(pod), "")
		return symptoms
	}
	untouched := true
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		c := container{Container: containerOf(pod, status.Name), status: status, pod: pod, finite: finite}
		add(q.forContainer(c.Name).examineContainer(c), c.Name)
		untouched = untouched && status.RestartCount == 0 && (c.waiting() == "ContainerCreating" || c.waiting() == "PodInitializing")
	}
	if untouched {
		add(q.setupFailure(pod), "")
	}
	return symptoms
}

// container is a container's spec with its status.
type container struct {
	*corev1.Container
	status corev1.ContainerStatus
	pod    *corev1.Pod
	finite bool // it is a Job's
}

func (q inquiry) examineContainer(c container) *symptom {
	switch c.waiting() {
	case "InvalidImageName", "ErrImageNeverPull", "ErrImagePull", "ImagePullBackOff", "ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed":
		return q.pullFailure(c)
	case "CreateContainerConfigError", "CreateContainerError":
		return q.createFailure(c)
	}
	switch {
	case c.status.Ready:
		return nil
	case c.status.State.Running != nil:
		if s := q.probeFailure(c); s != nil {
			return s
		}
	}
	return q.crash(c)
}

func (c container) waiting() string {
	if c.status.State.Waiting == nil {
		return ""
	}
	return c.status.State.Waiting.Reason
}

func (c container) isInit() bool {
	return !isSidecar(c.Container) && slices.ContainsFunc(c.pod.Spec.InitContainers, func(i corev1.Container) bool { return i.Name == c.Name })
}

// label names the container, unless it is the pod's main one.
func (c container) label() string {
	switch {
	case c.isInit():
		return "the init container " + c.Name
	case len(c.pod.Spec.Containers) > 0 && c.pod.Spec.Containers[0].Name != c.Name:
		return "the container " + c.Name
	}
	return ""
}

// says words a trouble of the container: "the new pods crash", or "the container proxy crashes".
func (c container) says(ofMany, ofOne string) string {
	if label := c.label(); label != "" {
		return label + " " + ofOne
	}
	if c.finite {
		return "the job " + ofOne
	}
	return "the new pods " + ofMany
}

func containerOf(pod *corev1.Pod, name string) *corev1.Container {
	for _, list := range [][]corev1.Container{pod.Spec.Containers, pod.Spec.InitContainers} {
		for i := range list {
			if list[i].Name == name {
				return &list[i]
			}
		}
	}
	return &corev1.Container{Name: name}
}

func isSidecar(c *corev1.Container) bool {
	return c.RestartPolicy != nil && *c.RestartPolicy == corev1.ContainerRestartPolicyAlways
}

// placedAt returns when the pod reached its node.
func placedAt(pod *corev1.Pod) time.Time {
	return latest(pod.CreationTimestamp.Time, condition(pod, corev1.PodScheduled).LastTransitionTime.Time)
}
