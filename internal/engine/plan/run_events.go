package plan

import (
	"slices"

	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
)

func runsAtEvents(job *render.Job) bool { return job.AtInstall || job.AtUpgrade }

// reasonOfEvent says why a job with `deploys` runs, or is empty. changes says that the deploy changes or runs something else.
func reasonOfEvent(p *Plan, job *render.Job, last history.Run, changes bool) string {
	h := p.History()
	good := h.LastGood()
	switch first := good == nil || good.Number == 0; { // revision 0 is what an adoption found
	case first && !ranBefore(p):
		if job.AtInstall && last.Succeeded != job.Fingerprint {
			return "this is the install"
		}
		return ""
	case first, isBackAsFound(p):
		// Whatever deployed the pods has run the job for them. It may have deleted the job's account and configs since.
		changes = slices.ContainsFunc(p.Steps, func(s *Step) bool {
			return s.AffectsHealth() && (s.Has(kinds.Rolls) || s.Live != nil && !s.Has(kinds.HasPods))
		})
	case last.State == history.Failed && last.Digest == p.Desired.Digest && job.AtUpgrade:
		return "its last run failed"
	default:
		changes = changes || h.Ledger.Digest != p.Desired.Digest
	}
	if changes && job.AtUpgrade {
		return "this is an upgrade"
	}
	return ""
}

// ranBefore reports whether the app's workloads are adopted. For an app without any, its other objects tell.
func ranBefore(p *Plan) bool {
	hasPods := slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Has(kinds.HasPods) })
	return slices.ContainsFunc(p.Steps, func(s *Step) bool {
		return (s.Found != nil || s.Entry.Adopted) && s.Has(kinds.HasPods) == hasPods && !s.Has(kinds.HoldsData)
	})
}

// isBackAsFound reports whether the last good revision is a rollback to what an adoption found. To deploy over it is to adopt again.
func isBackAsFound(p *Plan) bool {
	good := p.History().LastGood()
	return good != nil && good.Note == history.RollbackNote(0, "")
}
