package operator

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/berth/berth/release"
)

// maintain repairs drift and checks health once a generation's deploy has ended. Without drift it only reads.
func (rc *reconciliation) maintain(ctx context.Context) (appState, error) {
	status, err := rc.inspect(ctx)
	unrepaired, blocked := errors.AsType[*release.BlockedError](err)
	if blocked || errors.Is(err, release.ErrNotFound) {
		if rc.status.hasFailed() {
			result := rc.status.failed()
			if blocked {
				result.message = strings.TrimSuffix(result.message, ".") + ". Not repaired: " + summary(convert(unrepaired.Problems, ofProblem))
			}
			return result, nil
		}
		if rc.app.Status.Canary != nil && status != nil {
			return rc.deploy(ctx, continuing)
		}
		// The history may be gone, and never holds the values of generated Secrets. A deploy restores both.
		return rc.deploy(ctx, restoring)
	}
	switch {
	case err != nil:
		return rc.stateOfError(err)
	case !rc.status.hasFailed() && (rc.status.hasPaused() || status.Canary != nil):
		return rc.attend(ctx, status)
	case !rc.status.hasFailed():
		return rc.status.health(status), nil
	case rc.status.hasRecovered(status):
		return rc.deploy(ctx, resuming)
	}
	return rc.status.failed(), nil
}

// inspect repairs the app's drift, starts the watches on its objects, and returns its status.
func (rc *reconciliation) inspect(ctx context.Context) (*release.Status, error) {
	permit, err := rc.repairing.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer permit.release()
	engine, app := rc.account.engine, rc.releaseApp()
	outcome, unrepaired := engine.Repair(ctx, app, rc.account.options(permit.observe))
	if _, foreign := errors.AsType[*release.ManagedError](unrepaired); foreign {
		return nil, unrepaired
	} else if changes := repaired(outcome); len(changes) > 0 {
		rc.metrics.repairs.Inc()
		rc.events.normal(ctx, reasonRepaired, "put back "+firstOf(convert(changes, describeDrift), "; "))
	}
	status, err := engine.Status(ctx, app)
	if err == nil {
		rc.inspected = status
		rc.status.noteRevision(status.Revision)
		rc.status.noteCanary(status.Canary, 0)
		rc.watches.set(rc.key, rc.account, status.Inventory)
	}
	return status, cmp.Or(unrepaired, err)
}

// repaired returns the changes that a repair has made. The outcome may be nil.
func repaired(outcome *release.Outcome) []release.Change {
	if outcome == nil || outcome.State == release.Interrupted {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(outcome.Plan.Changes), func(c release.Change) bool {
		return slices.ContainsFunc(outcome.Plan.Problems, func(p release.Problem) bool { return p.Object == c.Object }) ||
			slices.ContainsFunc(outcome.Failures, func(f release.Failure) bool { return f.Object == c.Object })
	})
}

// describeDrift names fields and leaves their values out.
func describeDrift(change release.Change) string {
	if change.Action == release.Create {
		return change.Object.String() + ", which was deleted"
	}
	if len(change.Fields) == 0 {
		return change.Object.String()
	}
	return firstOf(convert(change.Fields, func(field release.FieldChange) string {
		if field.Editor != "" {
			return field.Path + " (edited by " + field.Editor + ")"
		}
		return field.Path
	}), ", ") + " of " + change.Object.String()
}
