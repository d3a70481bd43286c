package release

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine/apply"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/render"
)

// conclude returns the outcome of a plan that was carried out, and the error that goes with it.
func (op *operation) conclude(proposed proposal, result *apply.Result, interruption error) (*Outcome, error) {
	outcome := &Outcome{
		App: op.app.Name, Namespace: op.app.Namespace, State: Succeeded, Plan: proposed.shown,
		Revision: currentRevision(proposed.plan.History().Index), Started: op.started, Finished: time.Now(),
	}
	outcome.describeObjects(proposed.plan, result)
	outcome.addFailures(result.Failures)
	switch {
	case interruption != nil:
		outcome.State = Interrupted
		return outcome, interruption
	case len(outcome.Failures) > 0:
		outcome.State = Failed
		return outcome, &FailedError{Failures: outcome.Failures}
	case result.Paused:
		outcome.State = Paused
		return outcome, ErrPaused
	}
	return outcome, nil
}

func (o *Outcome) describeObjects(p *plan.Plan, result *apply.Result) {
	o.Inventory, o.Kept, o.Unready = inventory(p.Steps), slices.Concat(p.Kept, result.Kept), nil
	for _, s := range result.Unhealthy {
		o.Unready = append(o.Unready, diag.Printable(p.Desired.NameOf(s.Object)))
	}
}

func inventory(steps []*plan.Step) (items []Item) {
	for _, s := range steps {
		if s.SharedManager == "" && s.Served != desired.NotServed {
			items = append(items, Item{Ref: s.Ref, Version: s.Kind.Version, Resource: s.Kind.Resource})
		}
	}
	return items
}

func (o *Outcome) addFailures(failures []apply.Failure) {
	for _, f := range failures {
		o.Failures = append(o.Failures, Failure(f))
	}
}

// notRolledBack says why a failure stays in place. The command, if there is one, would undo it.
func (o *Outcome) notRolledBack(code diag.Code, reason, command string) {
	o.NotRolledBackCode, o.NotRolledBack, o.Remedy.Command = code, reason, command
	if command != "" {
		o.NotRolledBack += ": " + command
	}
}

// closeRevision records how a revision has ended, also if the context has, and trims the history.
func (op *operation) closeRevision(ctx context.Context, journal *apply.Journal, outcome *Outcome, cause error, good bool) error {
	ctx, cancel := beyond(ctx)
	defer cancel()
	switch {
	case good:
	case len(outcome.Failures) > 0:
		journal.End(string(outcome.State), outcome.Failures[0].summary())
		journal.KeepEvidence(op.report.evidenceOf(outcome.Failures))
	case errors.Is(cause, context.Canceled):
		journal.End(string(outcome.State), "it was cancelled")
	default:
		journal.End(string(outcome.State), op.report.Printable(cause.Error()))
	}
	if outcome.State != Interrupted {
		journal.ForgetCanary()
	}
	revision := revisionOf(journal.Header())
	revision.Current = outcome.State != RolledBack
	outcome.Revision, outcome.Jobs = &revision, revision.Jobs
	defer func() { outcome.Finished = time.Now() }()
	if err := journal.Save(ctx); err != nil || outcome.State == Interrupted {
		return err
	}
	if err := journal.Trim(ctx); err != nil {
		op.report.Warning("", render.Ref{}, "old revisions were not deleted: "+err.Error())
	}
	return nil
}
