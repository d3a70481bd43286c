package apply

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/canary"
	"github.com/berth/berth/internal/canary/evidence"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
	"github.com/berth/berth/rollout"
)

// judge finds out how the canaries are doing: by their tests, their pods and their counters.
type judge struct {
	env      Env
	plan     *plan.Plan
	rules    canary.Rules
	follower *follower
	jobs     *jobRunner
}

// test runs the test jobs one after another, since two services may share one.
func (j *judge) test(ctx context.Context) {
	for _, c := range j.plan.Canaries {
		if run := j.plan.TestOf(c); run != nil && !j.jobs.runUnrecorded(ctx, run) {
			return
		}
	}
}

// look reads the pods and the windows that are due. What cannot be read is no evidence either way.
func (j *judge) look(ctx context.Context, state canary.State) canary.Observation {
	seen := canary.Observation{Pods: j.pods(ctx)}
	for i, c := range j.plan.Canaries {
		if service := state.Services[i]; !j.isReady(ctx, c, service.Pods) {
			seen.Unready = append(seen.Unready, service.Name)
		}
	}
	seen.Windows = j.windows(ctx, state)
	return seen
}

// windows reads those that are due, by service.
func (j *judge) windows(ctx context.Context, state canary.State) map[string][]evidence.Window {
	all := map[string][]evidence.Window{}
	for i, c := range j.plan.Canaries {
		service := state.Services[i]
		if due := j.rules.Due(service, j.env.API.Now()); due > 0 {
			windows, err := j.env.Canary.Windows(ctx, c, service.Read, j.rules.Window(), due)
			if err != nil && ctx.Err() == nil {
				j.follower.warn(c.Step, "its counters cannot be read, which is no evidence either way: "+err.Error())
			}
			all[service.Name] = windows
		}
	}
	return all
}

// pods lists those of both versions, which the stable Deployment's selector matches. What cannot be listed is left out.
func (j *judge) pods(ctx context.Context) map[string][]canary.Pod {
	all := map[string][]canary.Pod{}
	for _, c := range j.plan.Canaries {
		members, _ := engine.ListPods(ctx, j.env.API, c.Step.Ref.Namespace, pods.Selector(c.Step.Manifest))
		for _, pod := range members {
			seen := canary.Pod{Name: pod.Name, Canary: pod.Labels[render.LabelTrack] == render.TrackCanary, Ready: pods.IsReady(pod)}
			for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				seen.Restarts += container.RestartCount
			}
			all[c.Step.Workload] = append(all[c.Step.Workload], seen)
		}
	}
	return all
}

// isReady records a failure if the canary's pods have one.
func (j *judge) isReady(ctx context.Context, c *plan.Canary, replicas int32) bool {
	live, err := j.env.API.Get(ctx, kinds.Deployment.At(c.Step.Ref.Namespace, c.Rules.Name))
	if err != nil {
		return false
	} else if live == nil {
		j.fail(c, rollout.Deleted, "the canary's Deployment has been deleted", nil)
		return false
	}
	statuses := j.follower.look(ctx, []*plan.Step{c.Step}, []*unstructured.Unstructured{live})
	if len(statuses) == 0 {
		return false
	}
	status := statuses[0]
	if status.State == rollout.Failed {
		j.follower.conclude(c.Step, status, status.Diagnosis, true)
	}
	return status.State == rollout.Ready && status.Ready >= replicas
}

// warn tells of what a look has added and does not yet decide.
func (j *judge) warn(last, next canary.State) {
	for i, service := range next.Services {
		if service.Restarts.Canary > last.Services[i].Restarts.Canary && next.IsOpen() {
			j.follower.warn(j.plan.Canaries[i].Step, "a container of its canary has restarted")
		}
		if service.Doubt != last.Services[i].Doubt {
			j.follower.warn(j.plan.Canaries[i].Step, "it goes on without evidence, as inconclusive says: "+service.Doubt)
		}
	}
}

// accuse records the failures of an abort that has no diagnosis.
func (j *judge) accuse(state canary.State) {
	accused := false
	for i, service := range state.Services {
		if service.Fault != "" {
			accused = true
			j.fail(j.plan.Canaries[i], CanaryFailed, service.Fault, j.rules.Counts(service))
		}
	}
	for _, c := range j.plan.Canaries {
		if !accused {
			j.fail(c, CanaryAborted, state.Reason, nil)
		}
	}
}

func (j *judge) fail(c *plan.Canary, cause rollout.Cause, summary string, counts []string) {
	s := c.Step
	d := &rollout.Diagnosis{Kind: s.Ref.Kind, Namespace: s.Ref.Namespace, Name: c.Rules.Name, Cause: cause, Summary: j.env.Report.Printable(summary), Evidence: counts}
	if cause != CanaryFailed {
		j.follower.tally.fail(Failure{Workload: s.Workload, Object: s.Ref, Diagnosis: d}, true)
		return
	}
	d.Key = []string{"image"}
	j.follower.conclude(s, rollout.Status{State: rollout.Failed, Message: d.Summary, Diagnosis: d}, d, true)
}
