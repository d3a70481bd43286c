package rollout

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// settling is how long a lack of room is routine, and gets no warning: a new claim takes a moment to
// bind, and a quota to notice that an old pod has gone.
const settling = 5 * time.Second

// What the scheduler says, and the key that decides it. Taints come last, as most clusters have
// tainted nodes that the pod was never meant for.
var obstacles = []struct {
	mentions  []string
	key, cure string
}{
	{[]string{"persistentvolumeclaim", "persistent volume", "volume node affinity", "persistentvolume's"}, "volumes", "check that the claim exists, and that its storage class can provide a volume"},
	{[]string{"insufficient memory"}, "resources.requests.memory", "ask for less memory, or add nodes"},
	{[]string{"insufficient cpu"}, "resources.requests.cpu", "ask for less cpu, or add nodes"},
	{[]string{"insufficient", "too many pods"}, "resources", "ask for less, or add nodes that have it"},
	{[]string{"free ports"}, "ports", "another pod holds the host port: use rollout.strategy: recreate, or another port"},
	{[]string{"pod affinity", "anti-affinity", "topology spread"}, "affinity", "loosen the rule, or set rollout.unavailable to 1 so that an old pod makes way"},
	{[]string{"node affinity", "selector"}, "nodes", "check nodes and affinity against the nodes' labels"},
	{[]string{"taint"}, "tolerations", "tolerate the taint, or add nodes without it"},
}

func (q inquiry) unschedulable(pod *corev1.Pod) *symptom {
	c := condition(pod, corev1.PodScheduled)
	if c.Reason != corev1.PodReasonUnschedulable {
		return nil
	}
	message, _, _ := strings.Cut(c.Message, " preemption: ")
	s := &symptom{
		cause: Unschedulable, text: "no node takes the new pods", evidence: []string{message}, counted: true,
		key: []string{"nodes"}, cure: "add nodes, or loosen what the pods ask of them",
		began: placedAt(pod), patience: q.patience.Schedule,
	}
	for _, o := range obstacles {
		if containsAny(strings.ToLower(message), o.mentions...) {
			s.key, s.cure = strings.Split(o.key, "."), o.cure
			break
		}
	}
	if strings.Contains(message, "unbound immediate") { // the volume may be in the making
		s.patience, s.quiet = q.patience.Mount, s.began.Add(settling)
	}
	return s
}

// roomIsComing reports whether pods that lack room may get it: from an autoscaler, by preemption,
// from an old pod that is stopping, or from one that will stop once a new pod has started.
func (q inquiry) roomIsComing(w view) bool {
	placed := 0
	for _, pod := range w.pods {
		if isOver(pod) {
			continue
		}
		if pod.Spec.NodeName != "" {
			placed++
			continue
		}
		// The reasons are those of Cluster Autoscaler and Karpenter.
		e := q.lastEvent(pod.UID, "", "TriggeredScaleUp", "Nominated", "NotTriggerScaleUp", "FailedScaleUp")
		if pod.Status.NominatedNodeName != "" || e != nil && (e.Reason == "TriggeredScaleUp" || e.Reason == "Nominated") {
			return true
		}
	}
	stopping := slices.ContainsFunc(w.old, func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	return stopping || len(w.old) > 0 && placed > int(w.Ready)
}
