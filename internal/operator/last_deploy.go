package operator

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/release"
)

// record puts the result of a deploy into the status, so that the deploy is not repeated.
func (s *statusKeeper) record(outcome *release.Outcome, why trigger) appState {
	last := s.recordEnd(release.Succeeded, why)
	diagnosis := convert(outcome.Failures, ofFailure)
	// A workload that was unhealthy before the deploy makes the app unhealthy, but does not fail this generation.
	if len(diagnosis) == 0 || len(outcome.Unready) > 0 && outcome.Revision.State == release.Succeeded {
		return s.healthOf(diagnosis, convert(outcome.Unready, func(name string) string { return name + " is not ready" }))
	}
	last.State, last.Message = string(outcome.State), summary(diagnosis)
	if back := outcome.RolledBackTo; back != nil {
		last.Message += fmt.Sprintf(". Revision %d is back.", back.Number)
	} else if outcome.NotRolledBack != "" {
		last.Message += ". Not rolled back: " + outcome.NotRolledBack
	}
	s.app.Status.Diagnosis = bounded(diagnosis)
	return s.failed()
}

func (s *statusKeeper) recordEnd(state release.State, why trigger) *v1alpha1.Deploy {
	s.app.Status.LastDeploy = &v1alpha1.Deploy{
		Generation: s.app.Generation, Retry: retryOf(s.app), State: string(state), Resumed: why == resuming, Finished: metav1.Now().Rfc3339Copy(),
	}
	return s.app.Status.LastDeploy
}

func (s *statusKeeper) noteRevision(revision *release.Revision) {
	if revision != nil {
		s.app.Status.Revision = new(int64(revision.Number))
	}
}

// lastDeploy returns the finished deploy of the App's current generation and retry annotation, or nil.
func (s *statusKeeper) lastDeploy() *v1alpha1.Deploy {
	if last := s.app.Status.LastDeploy; last != nil && last.Generation == s.app.Generation && last.Retry == retryOf(s.app) {
		return last
	}
	return nil
}

func (s *statusKeeper) hasFailed() bool {
	last := s.lastDeploy()
	return last != nil && last.State != string(release.Succeeded) && !s.hasPaused()
}

func (s *statusKeeper) hasPaused() bool {
	last := s.lastDeploy()
	return last != nil && last.State == string(release.Paused)
}

// failed returns the state of a generation whose deploy has failed, from what the status records.
func (s *statusKeeper) failed() appState {
	result := appState{phase: stalled, reason: string(release.ApplyFailed), message: s.lastDeploy().Message}
	if diagnosis := s.app.Status.Diagnosis; len(diagnosis) > 0 {
		result.reason = diagnosis[0].Cause
	}
	return result
}
