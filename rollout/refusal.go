package rollout

import (
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
)

// refusedPod names a pod that never was. Each attempt has another, which would make each a new warning.
var refusedPod = pattern(`^(?:Error creating: )?pods "[^"]*" is forbidden: `)

// refusal explains why the API server would not create a workload's pods.
func (q inquiry) refusal(message string, began time.Time) *symptom {
	s := &symptom{cause: PodsRefused, text: "the cluster refuses the new pods", evidence: []string{refusedPod().ReplaceAllString(message, "")},
		cure: "change what the message names, or ask for an exception"}
	switch {
	case containsAny(message, "exceeded quota", "status unknown for quota"):
		s.cause, s.text = QuotaExceeded, "the namespace's quota has no room for the new pods"
		s.key, s.cure = []string{"resources"}, "ask for less, lower rollout.surge, or have the quota raised"
		if containsAny(message, "requested: pods=", "requested: count/pods=") {
			s.key, s.cure = []string{"replicas"}, "lower replicas or rollout.surge, or have the quota raised"
		}
		if _, isJob := q.Object.(*batchv1.Job); isJob { // it has neither replicas nor a surge
			s.key, s.cure = []string{"resources"}, "make room in the namespace, or have the quota raised"
		}
		s.began, s.patience, s.quiet = began, q.patience.Schedule, began.Add(settling)
	case strings.Contains(message, "violates PodSecurity"):
		s.text = "the namespace's Pod Security level forbids the new pods"
		s.key, s.cure = []string{"security"}, "drop what the message names, or have the namespace's level lowered"
	case containsAny(message, "must specify", "usage per ", "limit to request ratio"):
		s.key, s.cure = []string{"resources"}, "set resources as the namespace's LimitRange or quota requires"
	case strings.Contains(message, "service account"): // a new namespace gets its default account a moment late
		s.key, s.cure = []string{"serviceAccount"}, "create the account, or correct its name"
		s.began, s.patience = began, q.patience.Crash
	case strings.Contains(message, "no PriorityClass"):
		s.key, s.cure = []string{"priorityClass"}, "name a PriorityClass that exists"
	case strings.Contains(message, "RuntimeClass"):
		s.key, s.cure = []string{"runtimeClass"}, "name a RuntimeClass that exists"
	case !containsAny(message, "is forbidden", "is invalid", "denied"): // such as a webhook that is down
		s.text, s.cure = "the new pods cannot be created", "look at what the message names; the fault may be the cluster's"
		s.began, s.patience = began, q.patience.Schedule
	}
	return s
}

// recentRefusal is a refusal that does not say which revision it concerns, and so goes by its time.
func (q inquiry) recentRefusal(message string, at time.Time) []*symptom {
	written := writtenAt(q.Object)
	if at.Before(written) {
		return nil
	}
	s := q.refusal(message, written)
	if s.patience == 0 && at.Equal(written) { // within one second, either may have come first
		s.began, s.patience = written, 3*time.Second
	}
	return []*symptom{s}
}

// refusalEvent looks for a refusal among the events of a workload that has no condition for it.
func (q inquiry) refusalEvent(w view) []*symptom {
	e := q.lastEvent(q.Object.GetUID(), "", "FailedCreate")
	if e == nil {
		return nil
	}
	for _, pod := range slices.Concat(w.pods, w.old) {
		if pod.CreationTimestamp.After(lastSeen(e)) {
			return nil
		}
	}
	found := q.recentRefusal(e.Message, lastSeen(e))
	if len(found) > 0 && len(w.pods) > 0 && found[0].cause == PodsRefused && found[0].patience == 0 {
		// Pods of this very revision were let in, so the refusal may be over.
		found[0].began, found[0].patience = lastSeen(e), q.patience.Schedule
	}
	return found
}
