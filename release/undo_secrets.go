package release

import (
	"context"
	"fmt"
	"slices"

	"github.com/berth/berth/internal/engine/apply"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// keepSecrets gives the good revision the new values of each secret that no failed workload uses.
// The old values may have been revoked. A workload that the deploy has not reached stays as it is.
func (u *undo) keepSecrets(ctx context.Context, good *desired.State, failures []apply.Failure) error {
	u.keptSecrets = nil
	reached := func(ref render.Ref) bool {
		s := u.deploy.Step(ref)
		if s == nil || s.Held {
			return false
		}
		// The plan of an abort examines nothing, so there the inventory must tell.
		return u.failed.Written[ref] != nil || !s.Changes() && (!u.deploy.ResumesCanary || s.Stale || s.Entry.Digest == s.Digest)
	}
	rotations, err := good.Rotations(ctx, u.op.api, u.deploy.Desired, reached)
	if err != nil {
		return err
	}
	for _, r := range rotations {
		if r.New != nil && (usesSecret(u.deploy, failures, r.New.Ref) || u.back != nil && usesSecret(u.back, failures, r.New.Ref)) {
			r = u.asFound(r)
		}
		if s := u.deploy.Step(r.Old.Ref); r.New == nil || r.Old.Held || s != nil && s.Found != nil { // an adopted one goes back as it was found
			continue
		}
		moves := func(o *desired.Object) bool { return reached(o.Ref) }
		if r.Old.Base != "" {
			if r.New.Base == "" || !slices.ContainsFunc(good.Objects, func(o *desired.Object) bool { return moves(o) && references(o, r.Old.Ref) }) {
				continue
			}
			stored := *r.New
			stored.NoValues, r.New = true, &stored
		}
		if err := good.Rotate(r, moves); err != nil {
			return err
		}
		u.keptSecrets = append(u.keptSecrets, r)
	}
	return nil
}

// asFound returns the values that a Secret had before the deploy, if someone had changed them since
// the good revision. Otherwise the rotation has no new side, and the good revision's come back.
func (u *undo) asFound(r desired.Rotation) desired.Rotation {
	s := u.deploy.Step(r.Old.Ref)
	if r.Old.Base != "" || s == nil || !s.Drifted() || !u.deploy.History().IsSettled() {
		return desired.Rotation{Old: r.Old}
	}
	return r.Old.RotatedTo(s.Live, s.Object)
}

// usesSecret reports whether a Secret is one of the failures, or is used by one.
func usesSecret(p *plan.Plan, failures []apply.Failure, secret render.Ref) bool {
	steps := slices.Concat(p.Steps, p.HookSteps())
	for _, run := range p.Runs {
		steps = append(steps, run.Step)
	}
	return slices.ContainsFunc(steps, func(s *plan.Step) bool {
		return slices.ContainsFunc(failures, func(f apply.Failure) bool { return f.Object == s.Ref }) && (s.Ref == secret || references(s.Object, secret))
	})
}

func references(o *desired.Object, secret render.Ref) bool {
	pod := pods.Of(o.Manifest)
	return pod != nil && o.Ref.Namespace == secret.Namespace && slices.ContainsFunc(pods.References(pod), func(use pods.Reference) bool {
		return use.Kind == kinds.Secret.Kind && use.Name == secret.Name
	})
}

// recordSecrets records the good revision with its new secrets as a revision of its own. Otherwise
// the next repair or rollback would take the old values for today's.
func (u *undo) recordSecrets(ctx context.Context, summary history.Summary) {
	if u.outcome.State != RolledBack || len(u.keptSecrets) == 0 {
		return
	}
	ctx, cancel := beyond(ctx)
	defer cancel()
	good, failed := u.outcome.RolledBackTo, u.outcome.Revision
	summary.Stage, summary.Commit, summary.Dirty, summary.Message = good.Stage, good.Commit, good.Dirty, ""
	summary.Note = history.RollbackNote(good.Number, fmt.Sprintf("with the secrets of %d", failed.Number))
	err := u.journal.Restate(ctx, u.back, summary)
	for _, r := range u.keptSecrets {
		message := fmt.Sprintf("the secret %s keeps values that are newer than those of revision %d; that is recorded as revision %d", r.Name(), good.Number, failed.Number+1)
		if err != nil {
			message = fmt.Sprintf("the secret %s keeps its new values, but that could not be recorded: %v", r.Name(), err)
		}
		u.op.report.Warning("", r.New.Ref, message)
	}
}
