package operator

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/release"
	"github.com/berth/berth/rollout"
)

func (s *statusKeeper) health(status *release.Status) appState {
	var awaited, runs []string
	var diagnosis []v1alpha1.Finding
	wasReady := meta.IsStatusConditionTrue(s.written.Conditions, v1alpha1.ConditionReady)
	for _, w := range status.Workloads {
		if w.Waiting && wasReady {
			// Even an annotation raises a Deployment's generation. Until its controller has observed that,
			// nothing is known to have changed, and the controller's write brings the next reconcile.
			continue
		}
		if w.State == rollout.Failed && w.Schedule != nil {
			// Flux and Argo CD wait for Ready. A run that has failed must not hold up the deploy that mends it.
			runs = append(runs, w.Name+": "+w.Diagnosis.Summary)
		} else if w.State == rollout.Failed {
			diagnosis = append(diagnosis, ofFailure(release.Failure{Workload: w.Name, Object: w.Object, Diagnosis: w.Diagnosis}))
		} else if w.State != rollout.Ready {
			awaited = append(awaited, w.Name+": "+w.Message)
		}
	}
	result := s.healthOf(diagnosis, awaited)
	if result.phase == ready && len(runs) > 0 {
		result.message += ", but a scheduled job fails: " + firstOf(runs, "; ")
	}
	return result
}

func (s *statusKeeper) healthOf(diagnosis []v1alpha1.Finding, awaited []string) (result appState) {
	switch {
	case len(diagnosis) > 0:
		result = stalledBy(diagnosis...)
	case len(awaited) > 0:
		result = appState{phase: reconciling, reason: v1alpha1.ReasonProgressing, message: firstOf(awaited, "; ")}
	default:
		return s.deployed()
	}
	result.unhealthy = true
	return result
}

// hasRecovered reports whether a deploy failed, was not rolled back, and all its workloads have since
// become ready, as when a database started late. A failed job or a rejected write never recovers by itself.
func (s *statusKeeper) hasRecovered(status *release.Status) bool {
	// What needs the workload that failed has not been created yet.
	exists := func(w release.WorkloadStatus) bool { return w.Diagnosis == nil || w.Diagnosis.Cause != rollout.Deleted }
	unready := slices.ContainsFunc(status.Workloads, func(w release.WorkloadStatus) bool { return exists(w) && w.Schedule == nil && w.State != rollout.Ready })
	if last := s.lastDeploy(); last.State != string(release.Failed) || last.Resumed || unready {
		return false
	}
	return !slices.ContainsFunc(s.app.Status.Diagnosis, func(f v1alpha1.Finding) bool {
		isIt := func(w release.WorkloadStatus) bool { return w.Object.String() == f.Object && exists(w) }
		return f.Cause == string(release.ApplyFailed) || !slices.ContainsFunc(status.Workloads, isIt)
	})
}

func (s *statusKeeper) deployed() appState {
	result := appState{phase: ready, reason: v1alpha1.ReasonDeployed, message: "the app is ready"}
	if revision := s.app.Status.Revision; revision != nil {
		result.message = fmt.Sprintf("revision %d is ready", *revision)
	}
	return result
}
