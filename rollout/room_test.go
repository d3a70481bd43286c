package rollout

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
)

// The refusal that a ReplicaSet shows can be minutes older than the room that an old pod gave back.
func TestAQuotaRefusalMayBeStaleOnceAnOldPodHasGone(t *testing.T) {
	start := time.Unix(1e9, 0)
	for freed, want := range map[bool]time.Duration{false: 30 * time.Second, true: 10 * time.Minute} {
		q := inquiry{Snapshot: Snapshot{Object: &appsv1.Deployment{}}, patience: Patience{}.withDefaults(), freed: freed}
		if got := q.due(q.refusal("exceeded quota: pods", start), view{}).Sub(start); got != want {
			t.Errorf("freed %v: a failure after %s, want %s", freed, got, want)
		}
	}
}
