package apply

import (
	"context"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/internal/retry"
)

// strategy is how one object moves to its new version.
type strategy interface {
	// start makes the writes after which the objects that follow it in the graph can be applied.
	start(context.Context, *plan.Step) error
	// finish waits for the verdict, records a failure, and reports whether the object is ready.
	finish(context.Context, *plan.Step) bool
}

// strategyOf is called once for each object, in rollbacks too, so a strategy can keep state from start to finish.
func (x *execution) strategyOf(s *plan.Step) strategy {
	if slices.Contains(x.steered, s.Ref) {
		return steered{}
	}
	return rolling{x.plan, x.writer, x.follower}
}

// rolling applies the object and leaves the rollout to its controller, which it helps where that would get stuck.
type rolling struct {
	plan     *plan.Plan
	writer   *writer
	follower *follower
}

func (r rolling) start(ctx context.Context, s *plan.Step) error {
	if err := r.writer.stopPredecessors(ctx, s); err != nil {
		return err
	}
	if err := r.awaitMoves(ctx, s); err != nil {
		return err
	}
	replicas, stuck, err := r.replicasForRecreate(ctx, s)
	if err != nil {
		return err
	}
	if stuck {
		if err := r.recreateFirst(ctx, s, replicas); err != nil {
			return err
		}
	}
	return r.writer.put(ctx, s)
}

func (r rolling) finish(ctx context.Context, s *plan.Step) bool {
	mayBeStuck := r.plan.Policy.FromHistory || !r.plan.History().IsSettled() ||
		fields.Number(s.Live, "status", "readyReplicas") < fields.Number(s.Live, "spec", "replicas")
	if live := r.follower.subject(s); live != nil && s.Is(kinds.StatefulSet) && s.Live != nil && mayBeStuck {
		if err := r.deleteStuckPods(ctx, s, live); err != nil && ctx.Err() == nil {
			r.follower.warn(s, "a broken pod may have to be deleted by hand: "+err.Error())
		}
	}
	return r.follower.follow(ctx, s)
}

// awaitMoves waits until no pod of another workload has a claim that this one takes from it.
func (r rolling) awaitMoves(ctx context.Context, s *plan.Step) error {
	ctx, stop := r.writer.tally.untilHalt(ctx)
	defer stop()
	return engine.Each(s.Prelude.Moves, func(move plan.Move) error {
		return retry.Until(ctx, func() (bool, error) {
			members, err := engine.ListPods(ctx, r.writer.api, s.Ref.Namespace, pods.Selector(move.From.Live))
			return r.writer.tally.written(move.From.Ref) != nil && !slices.ContainsFunc(members, func(pod *corev1.Pod) bool {
				return !pods.HasEnded(pod) && slices.ContainsFunc(pods.Claims(pod), move.Claim.Includes)
			}), err
		})
	})
}

// replicasForRecreate reports whether the Deployment controller would get stuck, and the replicas with which it
// would not. It takes a change of replicas for scaling, which under Recreate it never completes while two ReplicaSets have pods.
func (r rolling) replicasForRecreate(ctx context.Context, s *plan.Step) (replicas int64, stuck bool, err error) {
	if !s.Is(kinds.Deployment) || s.Live == nil || s.Action == plan.Replace || s.LeavesReplicas() || fields.Text(s.After, "spec", "strategy", "type") != "Recreate" {
		return 0, false, nil
	}
	sets, err := r.writer.api.List(ctx, kinds.ReplicaSet, cluster.Query{Namespace: s.Ref.Namespace, Selector: pods.Selector(s.Live)})
	active := 0
	for _, set := range sets {
		if metav1.IsControlledBy(set, s.Live) && fields.Number(set, "spec", "replicas") > 0 {
			active++
			replicas, _ = strconv.ParseInt(set.GetAnnotations()["deployment.kubernetes.io/desired-replicas"], 10, 32)
		}
	}
	return replicas, active > 1 && replicas != fields.Number(s.After, "spec", "replicas"), engine.IgnoreForbidden(err)
}

// recreateFirst applies the new template with the old replicas, and waits until the controller has stopped the other pods.
func (r rolling) recreateFirst(ctx context.Context, s *plan.Step, replicas int64) error {
	manifest := s.Manifest.DeepCopy()
	fields.Set(manifest, replicas, "spec", "replicas")
	if _, err := r.writer.putAs(ctx, s, manifest); err != nil {
		return err
	}
	return retry.Until(ctx, func() (bool, error) {
		live, err := r.writer.api.Get(ctx, s.Address())
		return live == nil || fields.Value(live, "spec", "paused") == true ||
			isObserved(live) && fields.Number(live, "status", "replicas") == fields.Number(live, "status", "updatedReplicas"), err
	})
}

func isObserved(live *unstructured.Unstructured) bool {
	return fields.Number(live, "status", "observedGeneration") >= live.GetGeneration()
}

// deleteStuckPods deletes the broken pods of a StatefulSet's earlier template. Its controller waits
// for each pod to be ready before it replaces any, and so would wait for ever.
func (r rolling) deleteStuckPods(ctx context.Context, s *plan.Step, live *unstructured.Unstructured) error {
	if fields.Text(live, "spec", "updateStrategy", "type") == "OnDelete" ||
		isObserved(live) && fields.Number(live, "status", "readyReplicas") >= fields.Number(live, "spec", "replicas") {
		return nil
	}
	// Until the controller has seen the new template, it would bring the same pod back.
	live, err := r.writer.awaitObserved(ctx, s.Address())
	if live == nil || err != nil {
		return err
	}
	members, err := engine.ListPods(ctx, r.writer.api, s.Ref.Namespace, pods.Selector(live))
	for _, pod := range members {
		ordinal, _ := strconv.ParseInt(strings.TrimPrefix(pod.Name, s.Ref.Name+"-"), 10, 64)
		outdated := pod.Labels[appsv1.StatefulSetRevisionLabel] != fields.Text(live, "status", "updateRevision") &&
			ordinal >= fields.Number(live, "spec", "updateStrategy", "rollingUpdate", "partition")
		if err == nil && outdated && metav1.IsControlledBy(pod, live) && !pods.IsReady(pod) && pod.DeletionTimestamp == nil {
			err = r.writer.deletePod(ctx, pod)
		}
	}
	return err
}
