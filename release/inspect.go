package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/apply"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/internal/redact/podsecrets"
	"github.com/berth/berth/render"
)

const (
	mostEvents   = 10
	longestEvent = 600
)

// PodStatus is how one pod is doing.
type PodStatus struct {
	Name string `json:"name"`
	// State is its phase, or a reason that says more, such as "CrashLoopBackOff" or "Terminating".
	State string `json:"state"`
	Ready bool   `json:"ready"`
	// Image is that of its main container.
	Image   string    `json:"image"`
	Node    string    `json:"node,omitempty"`
	Created time.Time `json:"created"`
	// Restarts counts those of all containers. LastExit says how and LastRestart when the latest came about.
	Restarts    int32     `json:"restarts"`
	LastExit    string    `json:"lastExit,omitempty"`
	LastRestart time.Time `json:"lastRestart,omitzero"`
}

// WarningEvent is a Kubernetes event of the type Warning.
type WarningEvent struct {
	// Time is when it last happened.
	Time    time.Time  `json:"time"`
	Object  render.Ref `json:"object"`
	Reason  string     `json:"reason"`
	Message string     `json:"message"`
	Count   int32      `json:"count"`
}

// StatusOf is [Client.Status] for the one of its Workloads that has a name, with its pods and recent warnings.
// An empty name stands for the whole app.
func (c *Client) StatusOf(ctx context.Context, app App, name string) (*Status, error) {
	return query(ctx, c, app, func(ctx context.Context, op *operation) (*Status, error) { return op.status(ctx, name) })
}

// narrow keeps the steps of one workload.
func narrow(p *plan.Plan, steps []*plan.Step, name string) ([]*plan.Step, error) {
	var known []string
	for _, s := range steps {
		if !isJudged(s) {
			continue
		} else if p.Desired.NameOf(s.Object) == name || s.Workload == "" && s.Has(kinds.HasPods) && s.Ref.Name == name {
			return slices.DeleteFunc(slices.Clone(steps), func(other *plan.Step) bool {
				return other != s && (isJudged(other) || s.Workload == "" || other.Workload != s.Workload)
			}), nil
		} else if s.Has(kinds.HasPods) {
			known = append(known, p.Desired.NameOf(s.Object))
		}
	}
	return nil, fmt.Errorf("service or scheduled job %q %w in %s; it has %s", name, ErrNotFound, p.App, diag.Printable(cmp.Or(strings.Join(known, ", "), "none")))
}

// inspect adds its pods and warnings to a row.
func (op *operation) inspect(ctx context.Context, env apply.Env, s *plan.Step, row *WorkloadStatus) error {
	selector, subjects := row.Selector, map[string]bool{s.Ref.String(): true, "HorizontalPodAutoscaler/" + s.Ref.Name: s.Has(kinds.Rolls)}
	if schedule := row.Schedule; schedule != nil {
		var jobs []string
		for _, run := range []*ScheduledRun{schedule.Last, schedule.Running} {
			if run != nil && run.Job != "" {
				jobs, subjects["Job/"+run.Job] = append(jobs, run.Job), true
			}
		}
		if len(jobs) > 0 {
			selector = batchv1.JobNameLabel + " in (" + strings.Join(jobs, ",") + ")"
		}
	}
	var members []*corev1.Pod
	if selector != "" {
		var err error
		if members, err = engine.ListPods(ctx, op.api, s.Ref.Namespace, selector); apierrors.IsForbidden(err) {
			row.Warnings = append(row.Warnings, "its pods are not shown, as you may not list pods")
		} else if err != nil {
			return err
		}
	}
	var secrets []string
	for _, pod := range members {
		row.Pods, subjects["Pod/"+pod.Name] = append(row.Pods, op.report.podStatus(pod)), true
		secrets = append(secrets, podsecrets.Used(&pod.Spec)...)
	}

	list, err := env.Typed.CoreV1().Events(s.Ref.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=" + corev1.EventTypeWarning})
	if apierrors.IsForbidden(err) {
		row.Warnings = append(row.Warnings, "its events are not shown, as you may not list events")
		return nil
	} else if err != nil {
		return err
	}
	events := slices.DeleteFunc(list.Items, func(e corev1.Event) bool {
		about := e.InvolvedObject
		hash, named := strings.CutPrefix(about.Name, s.Ref.Name+"-")
		isOwnSet := s.Is(kinds.Deployment) && about.Kind == kinds.ReplicaSet.Kind && named && !strings.Contains(hash, "-")
		return !isOwnSet && !subjects[about.Kind+"/"+about.Name]
	})
	if len(events) == 0 {
		return nil
	}
	// An event can quote a probe's output. Reading a Secret is what gets its values masked.
	slices.Sort(secrets)
	err = engine.Each(slices.Compact(secrets), func(name string) error {
		_, err := op.api.Get(ctx, kinds.Secret.At(s.Ref.Namespace, name))
		return engine.IgnoreForbidden(err)
	})
	for _, e := range events {
		row.Events = append(row.Events, op.report.warningEvent(e))
	}
	slices.SortStableFunc(row.Events, func(a, b WarningEvent) int { return a.Time.Compare(b.Time) })
	row.Events = row.Events[max(len(row.Events)-mostEvents, 0):]
	return err
}

func (r *reporter) podStatus(pod *corev1.Pod) PodStatus {
	status := PodStatus{
		Name: pod.Name, State: cmp.Or(pod.Status.Reason, string(pod.Status.Phase)), Ready: pods.IsReady(pod),
		Image: r.Printable(pod.Spec.Containers[0].Image), Node: pod.Spec.NodeName, Created: pod.CreationTimestamp.UTC(),
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		status.Restarts += c.RestartCount
		if waiting := c.State.Waiting; waiting != nil && waiting.Reason != "" && waiting.Reason != "PodInitializing" {
			status.State = waiting.Reason
		}
		if exit := c.LastTerminationState.Terminated; exit != nil && !exit.FinishedAt.Time.Before(status.LastRestart) {
			status.LastRestart, status.LastExit = exit.FinishedAt.UTC(), diag.Printable(fmt.Sprintf("%s, exit code %d", cmp.Or(exit.Reason, "ended"), exit.ExitCode))
		}
	}
	if status.State = diag.Printable(status.State); pod.DeletionTimestamp != nil {
		status.State = "Terminating"
	}
	return status
}

func (r *reporter) warningEvent(e corev1.Event) WarningEvent {
	series := ptr.Deref(e.Series, corev1.EventSeries{})
	last := slices.MaxFunc([]time.Time{e.CreationTimestamp.Time, e.LastTimestamp.Time, series.LastObservedTime.Time}, time.Time.Compare)
	message := r.Printable(e.Message)
	if len(message) > longestEvent {
		message = strings.ToValidUTF8(message[:longestEvent], "") + "…"
	}
	about := e.InvolvedObject
	return WarningEvent{
		Time: last.UTC(), Object: printableRef(render.Ref{Group: about.GroupVersionKind().Group, Kind: about.Kind, Namespace: about.Namespace, Name: about.Name}),
		Reason: r.Printable(e.Reason), Message: message, Count: max(e.Count, series.Count, 1),
	}
}
