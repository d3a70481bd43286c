package operator

import (
	"context"
	"fmt"
	"hash/crc32"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/release"
)

// The reasons of Events that are not also those of conditions.
const (
	reasonWarning    = "Warning"
	reasonRepaired   = "Repaired"
	reasonDeleted    = "Deleted"
	reasonLeftBehind = "LeftBehind"
)

// longestNote is the API's limit for an Event.
const longestNote = 1024

// announcer records the Events of one reconcile.
type announcer struct {
	app      *v1alpha1.App
	recorder events.EventRecorder
	// announced is where the canary was at its last Event.
	announced canaryPlace
}

func (a *announcer) normal(ctx context.Context, reason, note string) {
	a.emit(ctx, corev1.EventTypeNormal, reason, note)
}

func (a *announcer) warning(ctx context.Context, reason, note string) {
	a.emit(ctx, corev1.EventTypeWarning, reason, note)
}

// emit records an Event about the App, and logs it.
func (a *announcer) emit(ctx context.Context, kind, reason, note string) {
	log.FromContext(ctx).Info(note, "reason", reason, "generation", a.app.Generation)
	app := &corev1.ObjectReference{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: appKind.Kind,
		Namespace: a.app.Namespace, Name: a.app.Name, UID: a.app.UID, ResourceVersion: a.app.ResourceVersion,
	}
	// The recorder merges Events that differ only in their notes, so each note gets its own action.
	a.recorder.Eventf(app, nil, kind, reason, actionFor(note), "%s", clip(note, longestNote))
}

func actionFor(note string) string {
	return fmt.Sprintf("Reconcile-%08x", crc32.ChecksumIEEE([]byte(note)))
}

// forward passes on what an operation reports. Jobs' logs stay with their pods.
func (a *announcer) forward(ctx context.Context, e release.Event) {
	switch e.Type {
	case release.EventStarted:
		a.normal(ctx, v1alpha1.ReasonDeploying, fmt.Sprintf("deploying generation %d as revision %d", a.app.Generation, e.Revision.Number))
	case release.EventCanary:
		if c := e.Canary; c.Phase != release.PhaseConfirm && a.announced != (canaryPlace{c.Revision, c.Phase, c.Step}) && c.Task != release.TaskScale {
			a.announced = canaryPlace{c.Revision, c.Phase, c.Step}
			a.normal(ctx, v1alpha1.ReasonCanary, describeCanary(c))
		}
	case release.EventRollingBack:
		a.warning(ctx, v1alpha1.ReasonRollingBack, fmt.Sprintf("going back to revision %d", e.Revision.Number))
	case release.EventPlanned:
		if e.Plan.Err() == nil && e.Plan.HasChanges() {
			for _, risk := range e.Plan.RiskDetails {
				risk.Message = "the plan " + risk.Message
				a.warning(ctx, reasonWarning, sentence(ofProblem(risk)))
			}
			for _, warning := range e.Plan.Warnings {
				a.warning(ctx, reasonWarning, sentence(ofProblem(warning)))
			}
		}
	case release.EventWarning:
		log.FromContext(ctx).Info(e.Message, "workload", e.Workload)
	case release.EventWaiting:
		log.FromContext(ctx).Info(e.Message)
	case release.EventApplied:
		log.FromContext(ctx).V(1).Info("applied", "action", e.Action, "object", e.Object.String())
	}
}
