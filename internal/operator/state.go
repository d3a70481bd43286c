package operator

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/diag"
	"github.com/berth/berth/release"
)

type phase int

const (
	reconciling phase = iota
	ready
	stalled
	suspended
	paused
)

// appState is what the status says about an App.
type appState struct {
	phase           phase
	reason, message string
	diagnosis       []v1alpha1.Finding
	// retry says that a change elsewhere in the cluster may cure the problem, and unhealthy that pods are not ready.
	retry, unhealthy bool
}

func stalledBy(diagnosis ...v1alpha1.Finding) appState {
	return appState{phase: stalled, reason: diagnosis[0].Cause, message: summary(diagnosis), diagnosis: diagnosis}
}

// stateOfError returns the state for an error that someone must act on. Any other error is returned as it is.
func (rc *reconciliation) stateOfError(err error) (appState, error) {
	if mistakes, ok := errors.AsType[diag.List](err); ok {
		result := stalledBy(convert(errorsOf(mistakes), ofMistake)...)
		result.retry = !slices.ContainsFunc(errorsOf(mistakes), func(f diag.Finding) bool { return !isAboutSource(f) })
		return result, nil
	}
	var result appState
	if blocked, ok := errors.AsType[*release.BlockedError](err); ok {
		result = stalledBy(convert(blocked.Problems, ofProblem)...)
	} else if failed, ok := errors.AsType[*release.FailedError](err); ok && rc.app.DeletionTimestamp == nil {
		result = stalledBy(convert(failed.Failures, ofFailure)...)
	} else if _, ok := errors.AsType[*release.HistoryError](err); ok || apierrors.IsForbidden(err) {
		result = stalledBy(v1alpha1.Finding{Cause: v1alpha1.ReasonBlocked, Message: diag.Printable(err.Error())})
	} else if _, ok := errors.AsType[*missingAccountError](err); ok {
		rc.watches.drop(rc.key)
		result = stalledBy(v1alpha1.Finding{
			Cause: v1alpha1.ReasonMissingAccount, Key: "spec.serviceAccountName", Message: err.Error(),
			Cure: "create it, and give it the rights that deploying the app takes",
		})
	} else if managed, ok := errors.AsType[*release.ManagedError](err); ok {
		rc.watches.drop(rc.key)
		rc.app.Status.Canary = nil
		result = stalledBy(ofOtherManager(managed, rc.app))
	} else {
		return appState{}, err
	}
	result.retry = true
	return result, nil
}
