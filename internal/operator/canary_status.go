package operator

import (
	"fmt"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/release"
)

// canaryPlace is how far a canary has come.
type canaryPlace struct {
	revision int
	phase    release.CanaryPhase
	step     int
}

// noteCanary puts a canary into the status, or takes it out. The generation is 0 if only the status can know it.
func (s *statusKeeper) noteCanary(c *release.Canary, generation int64) {
	status := &s.app.Status
	if c == nil || c.Task == release.TaskDone {
		status.Canary = nil
		return
	}
	if generation == 0 && status.Canary != nil && status.Canary.Revision == int64(c.Revision) {
		generation = status.Canary.Generation
	}
	status.Canary = &v1alpha1.Canary{
		ID: canaryID(s.app.UID, c.Revision), Generation: generation, Revision: int64(c.Revision),
		Phase: string(c.Phase), Step: int32(c.Step), Steps: int32(c.Steps), Reason: clip(c.Reason, longestText),
		Services: convert(c.Services, func(s release.CanaryService) v1alpha1.CanaryService {
			return v1alpha1.CanaryService{
				Name: s.Name, Weight: int32(s.Weight), Share: int32(s.Share), Pods: int32(s.Pods), Verdict: string(s.Verdict),
				Canary: v1alpha1.RequestCounts(s.Canary), Stable: v1alpha1.RequestCounts(s.Stable),
			}
		}),
	}
	if !c.Rolled {
		status.Revision = new(int64(c.Stable))
	}
}

// waiting returns the state of an App whose canary waits for a person.
func (s *statusKeeper) waiting() appState {
	c := s.app.Status.Canary
	message := fmt.Sprintf("the canary of revision %d waits at step %d of %d", c.Revision, c.Step, c.Steps)
	if c.Reason != "" {
		message += " (" + c.Reason + ")"
	}
	message += fmt.Sprintf("; annotate the App with %s=%s/%d or %s=%[2]s", v1alpha1.AnnotationPromote, c.ID, c.Step, v1alpha1.AnnotationAbort)
	if annotation := decisionsOf(s.app).malformed(); annotation != "" {
		message += "; the present value of " + annotation + " is not of that form"
	}
	return appState{phase: paused, reason: v1alpha1.ReasonAwaitingDecision, message: message}
}

func describeCanary(c *release.Canary) string {
	subject := fmt.Sprintf("the canary of revision %d", c.Revision)
	switch c.Phase {
	case release.PhaseStart:
		return "starting " + subject
	case release.PhasePromote:
		return "promoting " + subject
	case release.PhaseAbort:
		return "aborting " + subject + ": " + c.Reason
	}
	return fmt.Sprintf("%s is at step %d of %d: %s", subject, c.Step, c.Steps, firstOf(convert(c.Services, func(s release.CanaryService) string {
		if s.Message != "" {
			return fmt.Sprintf("%s at %d%%, %s", s.Name, s.Share, s.Message)
		}
		return fmt.Sprintf("%s at %d%%", s.Name, s.Share)
	}), "; "))
}
