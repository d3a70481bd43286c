package rollout

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// lastEvent returns an object's newest event that has one of the reasons and mentions a text, or nil.
func (q inquiry) lastEvent(uid types.UID, mention string, reasons ...string) *corev1.Event {
	var last *corev1.Event
	for _, e := range q.Events {
		if e.InvolvedObject.UID != uid || !slices.Contains(reasons, e.Reason) || !strings.Contains(e.Message, mention) {
			continue
		}
		// Times are whole seconds. Names end in the nanosecond at which the event first happened.
		if last == nil || lastSeen(e).After(lastSeen(last)) || lastSeen(e).Equal(lastSeen(last)) && e.Name > last.Name {
			last = e
		}
	}
	return last
}

// forContainer narrows the events to those that may concern one container.
func (q inquiry) forContainer(name string) inquiry {
	q.Events = slices.DeleteFunc(slices.Clone(q.Events), func(e *corev1.Event) bool {
		return e.InvolvedObject.FieldPath != "" && !strings.HasSuffix(e.InvolvedObject.FieldPath, "{"+name+"}")
	})
	return q
}

func firstSeen(e *corev1.Event) time.Time {
	switch {
	case !e.FirstTimestamp.IsZero():
		return e.FirstTimestamp.Time
	case !e.EventTime.IsZero():
		return e.EventTime.Time
	}
	return e.CreationTimestamp.Time
}

func lastSeen(e *corev1.Event) time.Time {
	at := latest(firstSeen(e), e.LastTimestamp.Time)
	if e.Series != nil {
		at = latest(at, e.Series.LastObservedTime.Time)
	}
	return at
}
