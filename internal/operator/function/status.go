package function

import (
	"cmp"
	"context"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	openfaasv1 "github.com/berth/berth/api/openfaas/v1"
	"github.com/berth/berth/diag"
	"github.com/berth/berth/rollout"
)

// The reasons of the conditions, beside the causes of package rollout. All but the first two mean Stalled.
const (
	reasonReady          = "Available"
	reasonProgressing    = "Progressing"
	reasonInvalid        = "InvalidSpec"
	reasonMissingProfile = "MissingProfile"
	reasonMissingSecret  = "MissingSecret"
	reasonNameTaken      = "NameTaken"
	reasonRefused        = "Refused"
)

// verdict is how a Function is doing.
type verdict struct {
	reason, message string
	warnings        diag.List
	// again is when to look again, for what no watch would show.
	again time.Duration
}

// judge looks at the pods only while the Deployment is not ready. Their troubles leave its status as it is, hence the timers.
func (r *reconciler) judge(ctx context.Context, deployment *appsv1.Deployment) (verdict, error) {
	statuses, err := rollout.Check(ctx, r.clientset, []rollout.Object{deployment}, rollout.Options{})
	if err != nil {
		return verdict{}, err
	}
	switch status := statuses[0]; status.State {
	case rollout.Ready:
		return verdict{reason: reasonReady, message: cmp.Or(status.Message, "the Deployment is rolled out")}, nil
	case rollout.Failed:
		v := verdict{reason: string(status.Diagnosis.Cause), message: status.Diagnosis.Summary, again: time.Minute}
		if evidence := status.Diagnosis.Evidence; len(evidence) > 0 {
			v.message += ": " + evidence[len(evidence)-1]
		}
		return v, nil
	default:
		return verdict{reason: reasonProgressing, message: status.Message, again: 5 * time.Second}, nil
	}
}

// report writes the status if it has changed, and an Event for what is new in it.
func (r *reconciler) report(ctx context.Context, fn *openfaasv1.Function, v verdict) error {
	before := fn.Status.DeepCopy()
	stalled := v.reason != reasonReady && v.reason != reasonProgressing
	for _, c := range []struct {
		kind  string
		holds bool
	}{
		{openfaasv1.ConditionReady, v.reason == reasonReady},
		{openfaasv1.ConditionReconciling, v.reason == reasonProgressing},
		{openfaasv1.ConditionStalled, stalled},
	} {
		condition := metav1.Condition{Type: c.kind, Status: metav1.ConditionFalse, Reason: v.reason, Message: clip(v.message), ObservedGeneration: fn.Generation}
		if c.holds {
			condition.Status = metav1.ConditionTrue
		}
		if c.holds || c.kind == openfaasv1.ConditionReady {
			meta.SetStatusCondition(&fn.Status.Conditions, condition)
		} else {
			meta.RemoveStatusCondition(&fn.Status.Conditions, c.kind)
		}
	}
	if fn.Status.ObservedGeneration = fn.Generation; equality.Semantic.DeepEqual(before, &fn.Status) {
		return nil
	}
	if err := r.client.Status().Update(ctx, fn); err != nil {
		return err
	}

	edited := before.ObservedGeneration != fn.Generation
	if last := meta.FindStatusCondition(before.Conditions, openfaasv1.ConditionStalled); stalled && (edited || last == nil || last.Reason != v.reason) {
		r.event(fn, corev1.EventTypeWarning, v.reason, v.message)
	}
	if edited && len(v.warnings) > 0 {
		r.event(fn, corev1.EventTypeWarning, "Ignored", strings.ReplaceAll(v.warnings.Error(), "\n", ". "))
	}
	return nil
}

func (r *reconciler) event(fn *openfaasv1.Function, kind, reason, note string) {
	r.events.Eventf(fn, nil, kind, reason, "Reconcile", "%s", clip(note))
}

// clip keeps text within what an Event may hold.
func clip(text string) string {
	const longest = 1000
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "…"
}
