package manifests

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/spec"
)

// proposer suggests keys for a workload and its companions. Whether they fit is for a fitter to find.
type proposer struct {
	index *index
	draft *draft.Draft // has the app's routing, and takes the notes that hold whichever keys fit
}

// propose returns keys for a workload and for the objects that go with it and are not apart.
func (pr proposer) propose(w *workload, apart map[*object]bool) *proposal {
	// Keys share the object's maps and lists, and settling removes from them.
	fresh := *w.object
	fresh.typed = w.typed.DeepCopyObject()
	own := workloadOf(&fresh)
	own.object = w.object
	p := &proposal{workload: own, apart: apart}
	if w.isJob {
		p.setKeys(nil, pr.jobKeys(p))
	} else {
		p.setKeys(serviceKeys(own), nil)
	}
	p.podKeys()
	pr.proposeAccount(p)
	if p.service != nil {
		pr.proposeRoutes(p, pr.proposeExpose(p))
		pr.proposeAutoscaler(p)
		pr.proposeBudget(p)
	}
	p.labelKeys()
	return p
}

var strategies = map[string]string{"RollingUpdate": "rolling", "OnDelete": "onDelete"}

func serviceKeys(w *workload) *spec.Service {
	s := &spec.Service{Selector: w.selector.MatchLabels}
	if replicas, written, _ := unstructured.NestedInt64(w.Object, "spec", "replicas"); written {
		s.Replicas.Count = new(int32(replicas))
	}
	switch typed := w.typed.(type) {
	case *appsv1.Deployment:
		d := typed.Spec
		rolling := valueOf(d.Strategy.RollingUpdate)
		s.Rollout = spec.Rollout{
			Surge: rolling.MaxSurge, Unavailable: rolling.MaxUnavailable,
			MinReady: ifAny(d.MinReadySeconds), History: d.RevisionHistoryLimit, Timeout: duration(d.ProgressDeadlineSeconds),
		}
		if d.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
			s.Rollout.Strategy = "recreate"
		}
	case *appsv1.StatefulSet:
		set := typed.Spec
		s.Kind = spec.KindStateful
		s.Rollout = spec.Rollout{MinReady: ifAny(set.MinReadySeconds), History: set.RevisionHistoryLimit, Parallel: set.PodManagementPolicy == appsv1.ParallelPodManagement}
		s.Rollout.Strategy, s.ClaimRetention = strategies[string(set.UpdateStrategy.Type)], set.PersistentVolumeClaimRetentionPolicy
	case *appsv1.DaemonSet:
		set := typed.Spec
		rolling := valueOf(set.UpdateStrategy.RollingUpdate)
		s.Kind = spec.KindDaemon
		s.Rollout = spec.Rollout{Surge: rolling.MaxSurge, Unavailable: rolling.MaxUnavailable, MinReady: ifAny(set.MinReadySeconds), History: set.RevisionHistoryLimit}
		s.Rollout.Strategy = strategies[string(set.UpdateStrategy.Type)]
	}
	return s
}

func duration[N int32 | int64](seconds *N) *time.Duration {
	if seconds == nil {
		return nil
	}
	return new(time.Duration(*seconds) * time.Second)
}

// ifAny returns a number of seconds as a duration, or nil for 0.
func ifAny[N int32 | int64](seconds N) *time.Duration {
	if seconds == 0 {
		return nil
	}
	return duration(&seconds)
}
