package rollout_test

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/rollout"
)

var epoch = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func second(n int) metav1.Time { return metav1.NewTime(epoch.Add(time.Duration(n) * time.Second)) }

func template(name, image string) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "shop", "name": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}},
	}
}

func ownedBy(kind string, owner metav1.Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{{Kind: kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: new(true)}}
}

// scene is a Deployment whose three new pods were placed at the epoch, beside one old pod.
type scene struct {
	rollout.Snapshot
	deployment *appsv1.Deployment
	set        *appsv1.ReplicaSet
	fresh      []*corev1.Pod
	old        *corev1.Pod
}

func newScene() *scene {
	s := &scene{deployment: &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "api", Namespace: "shop", UID: "api", Generation: 2, CreationTimestamp: second(0)},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(3)), Template: template("api", "ghcr.io/acme/api:2")},
		Status:     appsv1.DeploymentStatus{ObservedGeneration: 2, Replicas: 4, UpdatedReplicas: 3, AvailableReplicas: 1},
	}}
	s.Object = s.deployment
	s.old = s.addPod(s.addSet("old", "ghcr.io/acme/api:1"))
	s.set = s.addSet("new", "ghcr.io/acme/api:2")
	for range 3 {
		s.fresh = append(s.fresh, s.addPod(s.set))
	}
	return s
}

func (s *scene) addSet(hash, image string) *appsv1.ReplicaSet {
	set := &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{Name: "api-" + hash, UID: types.UID(hash), OwnerReferences: ownedBy("Deployment", s.deployment)},
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(3)), Template: template("api", image)},
	}
	set.Spec.Template.Labels["pod-template-hash"] = hash
	s.ReplicaSets = append(s.ReplicaSets, set)
	return set
}

func (s *scene) addPod(set *appsv1.ReplicaSet) *corev1.Pod {
	name, t := fmt.Sprintf("%s-%d", set.Name, len(s.Pods)), set.Spec.Template.DeepCopy()
	pod := &corev1.Pod{Spec: t.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: name, UID: types.UID(name), Labels: t.Labels, CreationTimestamp: second(0), OwnerReferences: ownedBy("ReplicaSet", set),
	}}
	pod.Spec.NodeName, pod.Spec.RestartPolicy = "node", corev1.RestartPolicyAlways
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{waiting("ContainerCreating", "")}
	s.Pods = append(s.Pods, pod)
	return pod
}

// step is one thing that is true of a scene.
type step func(*scene)

func eachPod(edit func(*corev1.Pod)) step {
	return func(s *scene) {
		for _, pod := range s.fresh {
			edit(pod)
		}
	}
}

func container(edit func(*corev1.Container)) step {
	return eachPod(func(pod *corev1.Pod) { edit(&pod.Spec.Containers[0]) })
}

func showing(status corev1.ContainerStatus) step {
	return eachPod(func(pod *corev1.Pod) { pod.Status.ContainerStatuses[0] = status })
}

func logging(log string) step {
	return func(s *scene) { s.Logs = map[string]string{s.fresh[0].Name + "/main": log} }
}

func event(at int, kind, reason, message string) step {
	return func(s *scene) {
		s.Events = append(s.Events, &corev1.Event{
			InvolvedObject: corev1.ObjectReference{UID: s.fresh[0].UID},
			Type:           kind, Reason: reason, Message: message, FirstTimestamp: second(at), LastTimestamp: second(at),
		})
	}
}

func unscheduled(message string) step {
	return eachPod(func(pod *corev1.Pod) {
		pod.Spec.NodeName = ""
		pod.Status = corev1.PodStatus{Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", Message: message, LastTransitionTime: second(0),
		}}}
	})
}

func refused(message string) step {
	return func(s *scene) {
		s.Pods = s.Pods[:1]
		s.set.Status.Conditions = []appsv1.ReplicaSetCondition{{
			Type: appsv1.ReplicaSetReplicaFailure, Reason: "FailedCreate", Message: message, LastTransitionTime: second(0),
		}}
	}
}

func waiting(reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: "main", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}
}

func running(since int) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: "main", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: second(since)}}}
}

func exited(code int32, reason string) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason}}
}

func after(restarts, code int32, reason string, status corev1.ContainerStatus) corev1.ContainerStatus {
	status.RestartCount, status.LastTerminationState = restarts, exited(code, reason)
	return status
}

func crashing(restarts int32) corev1.ContainerStatus {
	return after(restarts, 1, "Error", waiting("CrashLoopBackOff", ""))
}

// judgeAt returns the verdict some seconds after the epoch.
func judgeAt(at int, steps ...step) rollout.Status {
	s := newScene()
	s.Now = second(at).Time
	for _, step := range steps {
		step(s)
	}
	return rollout.Judge(s.Snapshot, rollout.Patience{})
}
