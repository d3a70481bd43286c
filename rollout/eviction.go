package rollout

import (
	"cmp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

const (
	// Lost pods stay in the cluster until they are collected. Those older than this say nothing of today.
	lossMemory = 30 * time.Minute
	// Evictions that have paused for this long are over.
	lossPause = 5 * time.Minute
)

// The reasons that a kubelet gives a pod that it has admitted, and then ended.
var admittedReasons = []string{"Evicted", "Terminated", "Shutdown", "NodeLost", "Preempting", "DeadlineExceeded"}

// lossOf explains a pod that was evicted, or that its kubelet rejected, or returns nil. The symptom has no text yet.
func lossOf(pod *corev1.Pod) *symptom {
	status, disruption := pod.Status, podCondition(pod, corev1.DisruptionTarget)
	failed := status.Phase == corev1.PodFailed && status.Reason != ""
	s := &symptom{pod: pod, evidence: []string{strings.TrimSpace(status.Message)}}
	switch {
	case status.Phase == corev1.PodSucceeded && disruption.Status != corev1.ConditionTrue: // a program may exit 0 when it is evicted
		return nil
	case failed && (!slices.Contains(admittedReasons, status.Reason) || strings.HasPrefix(status.Message, "Pod was rejected")):
		s.cause, s.details, s.cure = NodeRejected, []string{status.Reason}, "change what the message names, or look at the node"
		if strings.HasPrefix(status.Reason, "OutOf") {
			s.key, s.cure = []string{"resources"}, "ask for less, and leave the choice of a node to the scheduler"
		}
	case failed && status.Reason == "Evicted":
		s.cause, s.cure = Evicted, "look at what uses up the node"
		switch {
		case strings.Contains(status.Message, "EmptyDir volume"):
			s.key, s.cure = []string{"volumes"}, "raise the volume's limit, or have the program write less"
		case containsAny(status.Message, "ephemeral local storage", "local ephemeral storage"):
			s.key, s.cure = []string{"resources", "limits", "ephemeral-storage"}, "raise the limit, or have the program write less"
		}
	case disruption.Status == corev1.ConditionTrue:
		s.cause, s.evidence = Evicted, []string{cmp.Or(disruption.Message, disruption.Reason)}
		s.cure = "find out what drains the nodes or preempts the pods"
	case failed && status.Reason != "DeadlineExceeded":
		s.cause, s.cure = Evicted, "look at the node"
	default:
		return nil
	}
	return s
}

func lossVerb(cause Cause) string {
	if cause == NodeRejected {
		return "rejected by its node"
	}
	return "evicted"
}

// lostPods explains new pods that were evicted or rejected. Their controller replaces them, so it
// is a failure only if the kubelet does the same to the replacements, again and again.
func (ev evaluation) lostPods(w workload) []*symptom {
	lost := slices.DeleteFunc(slices.Clone(w.lost), func(pod *corev1.Pod) bool {
		return ev.Now.Sub(ev.lostAt(pod, w)) > lossMemory
	})
	if len(lost) == 0 {
		return ev.recreatedPods(w)
	}
	last := lost[len(lost)-1]
	s := lossOf(last)
	s.text = "a new pod was " + lossVerb(s.cause)
	if w.finite {
		s.text = "the job's pod was " + lossVerb(s.cause)
	}

	// A drain or a preemption is no fault of the pods, however often it happens.
	byKubelet := slices.DeleteFunc(lost, func(pod *corev1.Pod) bool {
		loss := lossOf(pod)
		return loss.cause != s.cause || loss.cause == Evicted && pod.Status.Reason != "Evicted"
	})
	job, isJob := ev.Object.(*batchv1.Job)
	countsItself := isJob && job.Spec.PodFailurePolicy == nil
	if s.harmless = countsItself || ev.rounds(byKubelet, w) <= ev.patience.restarts(); s.harmless {
		return []*symptom{s}
	}

	s.text = "the kubelet evicts the new pods again and again"
	if s.cause == NodeRejected {
		s.text = "the kubelet rejects the new pods again and again"
	} else if name := scarceResource().FindStringSubmatch(last.Status.Message); name != nil {
		s.key, s.cure = []string{"resources", "requests", name[1]}, "request as much "+name[1]+" as the program uses"
	}
	s.details = append(s.details, plural(len(byKubelet), "pod"))
	s.began, s.patience = ev.lostAt(byKubelet[0], w), cmp.Or(ev.patience.Crash, 30*time.Second)

	// A replacement that a node has admitted may be the one that lasts.
	ended := ev.lostAt(last, w)
	stillEvicting := s.cause == Evicted && ended.Sub(s.began) >= s.patience && ev.Now.Sub(ended) < lossPause
	s.harmless = slices.ContainsFunc(w.pods, func(pod *corev1.Pod) bool {
		if isOver(pod) || pod.CreationTimestamp.Before(&last.CreationTimestamp) {
			return false
		}
		unschedulable := podCondition(pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
		return isReady(pod) || unschedulable || len(pod.Status.ContainerStatuses) > 0 && !stillEvicting
	})
	return []*symptom{s}
}

var scarceResource = pattern(`low on resource: (memory|ephemeral-storage)`)

// rounds counts how often pods were lost one after another. Many that go at once are one round.
func (ev evaluation) rounds(lost []*corev1.Pod, w workload) int32 {
	var chain int32
	var previous *corev1.Pod
	for _, pod := range lost {
		created := pod.CreationTimestamp.Time
		if previous == nil || created.After(previous.CreationTimestamp.Time) && !created.Before(ev.lostAt(previous, w)) {
			chain, previous = chain+1, pod
		}
	}
	return max(chain, int32(len(lost))/max(w.Desired, 1))
}

// lostAt returns when a pod was evicted or rejected, as nearly as its status tells.
func (ev evaluation) lostAt(pod *corev1.Pod, w workload) time.Time {
	p := ev.observe(pod, w)
	at := latest(scheduledAt(pod), p.clusterTime(podCondition(pod, corev1.DisruptionTarget).LastTransitionTime))
	for _, c := range pod.Status.ContainerStatuses {
		if c.State.Terminated != nil {
			at = latest(at, p.clusterTime(c.State.Terminated.FinishedAt))
		}
	}
	return at
}

// recreatedPods is for StatefulSets and DaemonSets. They delete a failed pod at once, and leave only an event.
func (ev evaluation) recreatedPods(w workload) []*symptom {
	written := writtenAt(ev.Object)
	events := ev.eventsOf(ev.Object.GetUID()).with("RecreatingFailedPod", "FailedDaemonPod").since(written)
	if len(events) == 0 {
		return nil
	}
	s := &symptom{
		cause: NodeRejected, text: "the new pods fail on their node and are created again", evidence: []string{events.newest().message},
		cure: "look at the pods' events for why the kubelet rejects or evicts them", began: latest(events.began(), written),
		patience: cmp.Or(ev.patience.Crash, 30*time.Second),
	}
	admitted := slices.ContainsFunc(w.pods, func(pod *corev1.Pod) bool {
		return !isOver(pod) && len(pod.Status.ContainerStatuses) > 0 && !pod.CreationTimestamp.Time.Before(events.newest().last)
	})
	s.harmless = admitted || events.total() <= ev.patience.restarts()*max(w.Desired, 1) || events.newest().last.Sub(s.began) < s.patience
	return []*symptom{s}
}
