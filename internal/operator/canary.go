package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/diag"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
	"github.com/berth/berth/rollout"
)

// attend leaves a canary that waits as it is, unless a person has decided or its pods have failed.
// It goes on with one that was cut short.
func (rc *reconciliation) attend(ctx context.Context, status *release.Status) (appState, error) {
	switch c := status.Canary; {
	case c == nil && status.Latest != nil:
		// The last leader has aborted it, and has ended before it could say so.
		cause := worded(v1alpha1.Finding{Cause: string(release.CanaryAborted), Message: status.Latest.Cause})
		rc.status.recordEnd(release.RolledBack, continuing).Message = fmt.Sprintf("%s. Revision %d is back.", sentence(cause), status.Revision.Number)
		rc.app.Status.Diagnosis = []v1alpha1.Finding{cause}
		return rc.status.failed(), nil
	case c == nil:
	case status.Revision.State == release.Paused && !rc.canDecide(status) && len(failedCanaries(status)) == 0:
		result := rc.status.waiting()
		result.unhealthy = !status.Healthy
		return result, nil
	default:
		// Whoever has decided may wait for Paused next.
		if err := rc.status.update(ctx, appState{phase: reconciling, reason: v1alpha1.ReasonCanary, message: describeCanary(c)}); err != nil {
			return appState{}, err
		}
	}
	return rc.deploy(ctx, continuing)
}

func (rc *reconciliation) decisionAbout(c *release.Canary) release.Decision {
	return decisionsOf(rc.app).about(canaryID(rc.app.UID, c.Revision), c.Step)
}

// canDecide keeps a promotion, which would only pause again, from being tried over and over while a canary is not ready.
func (rc *reconciliation) canDecide(status *release.Status) bool {
	decision := rc.decisionAbout(status.Canary)
	return decision == release.DecisionAbort || decision != "" && !slices.ContainsFunc(status.Workloads, func(w release.WorkloadStatus) bool {
		return isCanary(w) && w.State == rollout.Progressing
	})
}

func isCanary(w release.WorkloadStatus) bool {
	return strings.Contains(w.Selector, render.LabelTrack+"="+render.TrackCanary)
}

func failedCanaries(status *release.Status) (failures []release.Failure) {
	for _, w := range status.Workloads {
		if w.State == rollout.Failed && isCanary(w) {
			failures = append(failures, release.Failure{Workload: w.Name, Object: w.Object, Diagnosis: w.Diagnosis})
		}
	}
	return failures
}

// hasUnwantedCanary reports whether a canary is in place that the App has moved on from, has failed, or is to be aborted.
func (rc *reconciliation) hasUnwantedCanary() bool {
	if rc.inspected == nil || rc.inspected.Canary == nil || rc.status.hasFailed() {
		return false
	}
	c := rc.inspected.Canary
	if c.Phase == release.PhasePromote || c.Phase == release.PhaseAbort {
		return c.Phase == release.PhaseAbort
	}
	return rc.app.Status.Canary.Generation != rc.app.Generation || rc.decisionAbout(c) == release.DecisionAbort || len(failedCanaries(rc.inspected)) > 0
}

// abort ends the canary of an App that cannot be deployed. It needs neither a description nor a plan that passes.
func (rc *reconciliation) abort(ctx context.Context, undeployable appState) (appState, error) {
	permit, err := rc.deploying.acquire(ctx)
	if err != nil {
		return appState{}, err
	}
	defer permit.release()
	options := rc.account.options(func(e release.Event) {
		if permit.observe(e); e.Type != release.EventStarted {
			rc.events.forward(ctx, e)
		}
	})
	options.AllowMetrics = rc.prometheus.admit
	isOwn, failures := rc.app.Status.Canary.Generation == rc.app.Generation, failedCanaries(rc.inspected)
	outcome, err := rc.account.engine.AbortCanary(ctx, rc.releaseApp(), options)
	if _, failed := errors.AsType[*release.FailedError](err); err != nil && (!failed || outcome == nil) {
		undeployable.message += ". The canary is not aborted: " + diag.Printable(err.Error())
		undeployable.retry = true
		return undeployable, nil
	}
	if len(failures) > 0 {
		outcome.Failures = failures
	}
	if rc.noteOutcome(outcome); isOwn {
		return rc.status.record(outcome, continuing), nil
	}
	return undeployable, nil
}
