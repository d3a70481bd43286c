package release

import (
	"slices"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/render"
)

// olderImages warns of each image that a deploy would bring back after a good revision has replaced it.
func (r *reporter) olderImages(p *plan.Plan) (findings engine.Findings) {
	index, good := p.History().Index, p.History().LastGood()
	if good == nil {
		return nil
	}
	replacedIn := map[string]int{}
	for _, h := range index.Headers {
		for _, mark := range h.Changed.Replaced {
			switch {
			case h.State == history.RolledBack:
			case h.Number > good.Number:
				delete(replacedIn, mark) // to leave a failed deploy is to go forward
			default:
				replacedIn[mark] = h.Number
			}
		}
	}
	warn := func(s *plan.Step, c history.ImageChange) {
		if number, ok := replacedIn[c.Mark(c.After)]; ok && c.Before != "" {
			findings.Add(engine.Warning.Of(diag.OlderImage, "%s goes back from %s to %s, which revision %d replaced", c.Workload, c.Before, c.After, number).
				About(render.Ref{}, p.Desired.Locate(s.Object, c.Container, "image")).
				Cured("if that is not meant, give its tag too, or name what to deploy with --only"))
		}
	}
	for _, s := range p.Steps {
		if len(replacedIn) > 0 && s.Entry.Digest != s.Digest { // or else it only undoes an edit by hand
			for _, c := range r.newImages(p, s) {
				warn(s, c)
			}
		}
	}
	for _, c := range r.newJobImages(p) {
		warn(p.Runs[slices.IndexFunc(p.Runs, func(run *plan.Run) bool { return run.Workload == c.Workload })].Step, c)
	}
	return findings
}

// backAndForth warns of a rollback without a number that would undo the rollback before it.
func (r revisions) backAndForth(index history.Index, goal int, only []string) (findings engine.Findings) {
	part := noteOfPart(only)
	for _, h := range slices.Backward(index.Headers) {
		target, detail, isRollback := h.Rollback()
		if h.Number <= goal || h.State != history.Succeeded || !isRollback {
			continue
		} else if part != "" && detail != "" && detail != part { // it was of another part of the app
			continue
		}
		if target != goal {
			f := engine.Warning.Of(diag.RollbackUndone, "this returns to revision %d, which the rollback in revision %d has just left", goal, h.Number)
			if earlier := index.GoodBefore(min(target, goal)); earlier != nil {
				f = f.CuredBy(diag.Remedy{Command: rollbackCommand(r.app, earlier.Number, only)}, "to go further back, run")
			}
			findings.Add(f)
		}
		break
	}
	return findings
}
