package operator

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/internal/retry"
)

// longestMessage is well below the limit that conditions have by convention.
const longestMessage = 8 << 10

// statusKeeper notes what happens in an App's status, reads back what earlier reconciles have noted, and writes it.
type statusKeeper struct {
	app     *v1alpha1.App
	written *v1alpha1.AppStatus // as the server has it
	writer  client.Client
	metrics *metrics
	events  *announcer
}

// update puts a state into the status, and writes the status if it has changed.
func (s *statusKeeper) update(ctx context.Context, result appState) error {
	status := &s.app.Status
	status.ObservedGeneration = s.app.Generation
	if !s.hasFailed() {
		status.Diagnosis = bounded(result.diagnosis)
	}
	result.setConditions(status)
	s.metrics.observeState(client.ObjectKeyFromObject(s.app), result)
	if equality.Semantic.DeepEqual(status, s.written) {
		return nil
	}

	before := &v1alpha1.App{ObjectMeta: metav1.ObjectMeta{Namespace: s.app.Namespace, Name: s.app.Name}, Status: *s.written}
	// The write outlasts a restart of the API server, since only the status records that a generation has failed.
	err := (&retry.Loop{Outage: retry.Outage, Conflicts: true}).Do(ctx, func() error {
		// The UID in the patch keeps it off another App of the same name.
		after := &v1alpha1.App{ObjectMeta: before.ObjectMeta, Status: *status.DeepCopy()}
		after.UID = s.app.UID
		return s.writer.Status().Patch(ctx, after, client.MergeFrom(before))
	})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	s.recordTransition(ctx, result)
	s.written = status.DeepCopy()
	return nil
}

func (r appState) setConditions(status *v1alpha1.AppStatus) {
	set := func(kind string, value metav1.ConditionStatus) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: value, Reason: r.reason, Message: clip(r.message, longestMessage), ObservedGeneration: status.ObservedGeneration,
		})
	}
	switch r.phase {
	case ready:
		set(v1alpha1.ConditionReady, metav1.ConditionTrue)
	case suspended:
		set(v1alpha1.ConditionReady, metav1.ConditionUnknown)
	default:
		set(v1alpha1.ConditionReady, metav1.ConditionFalse)
	}
	for kind, holds := range map[string]bool{
		v1alpha1.ConditionReconciling: r.phase == reconciling || r.phase == paused,
		v1alpha1.ConditionStalled:     r.phase == stalled,
		v1alpha1.ConditionPaused:      r.phase == paused,
	} {
		if holds {
			set(kind, metav1.ConditionTrue)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, kind)
		}
	}
}

// recordTransition records an Event if the state differs from the status that was last written.
func (s *statusKeeper) recordTransition(ctx context.Context, result appState) {
	was := meta.FindStatusCondition(s.written.Conditions, v1alpha1.ConditionReady)
	sameDeploy := equality.Semantic.DeepEqual(s.written.LastDeploy, s.app.Status.LastDeploy)
	if was != nil && was.ObservedGeneration == s.app.Generation && sameDeploy {
		// Pods come and go whenever an autoscaler acts, which is not worth an Event.
		if was.Reason == result.reason || was.Reason == v1alpha1.ReasonProgressing && result.phase == ready {
			return
		}
	}
	switch {
	case result.phase == stalled, result.reason == v1alpha1.ReasonRetrying:
		s.events.warning(ctx, result.reason, result.message)
	case result.phase != reconciling:
		s.events.normal(ctx, result.reason, result.message)
	}
}
