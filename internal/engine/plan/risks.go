package plan

import (
	"slices"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
)

// wasAccepted reports whether a finding is a risk of the description itself, which the user agreed to when its canary began.
func wasAccepted(f engine.Finding) bool {
	return f.Severity == engine.Risk && slices.Contains([]diag.Code{diag.EmptyVolume, diag.ClaimShared, diag.MassRemoval}, f.Code)
}

// findRisks returns the reasons, beside empty volumes, why a plan needs an explicit yes. Each completes "the plan".
func findRisks(p *Plan) engine.Findings {
	switch {
	case !p.Policy.NewRevision:
		return nil
	case p.Policy.FromHistory:
		return privilegedChanges(p)
	}
	return slices.Concat(massRemoval(p), adoptionRisks(p))
}

// massRemoval catches a description that was cut short, which looks like one that drops most of the app.
func massRemoval(p *Plan) engine.Findings {
	removed, staying, added := len(deletedWorkloads(p)), 0, 0
	for _, s := range p.Steps {
		if s.Has(kinds.HasPods) && s.Live != nil {
			staying++
		} else if s.Has(kinds.HasPods) {
			added++
		}
	}
	switch {
	case 2*(staying+added) < staying+removed:
		return engine.Findings{engine.Risk.Of(diag.MassRemoval, "removes %d of the app's %s", removed, engine.Count(staying+removed, "workload"))}
	case len(p.Steps) == 0 && slices.ContainsFunc(p.Removals, func(r *Removal) bool { return r.Action == Delete && !r.Expired }):
		return engine.Findings{engine.Risk.Of(diag.MassRemoval, "removes all of the app's objects")}
	}
	return nil
}

func deletedWorkloads(p *Plan) (names []string) {
	for _, r := range p.Removals {
		if r.Action == Delete && engine.Has(r.Ref, kinds.HasPods) {
			names = append(names, r.String())
		}
	}
	return names
}

// adoptionRisks catches a second app that was given the first one's name, and a placeholder that would overwrite a password.
func adoptionRisks(p *Plan) (risks engine.Findings) {
	adopts := false
	for _, s := range p.Steps {
		// With --adopt, a workload that is new to the app is the same sign whether it exists yet or not.
		if adopts = adopts || s.Found != nil || p.Policy.Adopt && s.Has(kinds.HasPods) && !s.Known && s.Live == nil; s.Found == nil {
			continue
		}
		changesValue := func(d fields.Difference) bool { return strings.HasPrefix(d.Path, "data") && d.Before != "" }
		if s.Is(kinds.Secret) && (s.Action == Replace || slices.ContainsFunc(s.Differences, changesValue)) {
			risks.Add(engine.Risk.Of(diag.AdoptionChangesSecret, "changes values of the live %s as it adopts it", s.Ref))
		}
	}
	if deleted := deletedWorkloads(p); adopts && len(deleted) > 0 {
		risks.Add(engine.Risk.Of(diag.AdoptionDeletes, "takes on objects with --adopt and also deletes %s", strings.Join(deleted, ", ")))
	}
	return risks
}

// privilegedChanges lists what a rollback does beyond the app's own pods. Anyone who can write
// Secrets can write history, and so choose what a rollback applies.
func privilegedChanges(p *Plan) (risks engine.Findings) {
	add := func(action Action, ref render.Ref) {
		switch {
		case engine.IsRBAC(ref):
			risks.Add(engine.Risk.Of(diag.PrivilegedRollback, "would %s %s, which grants access", action, ref))
		case ref.Namespace != p.App.Namespace:
			risks.Add(engine.Risk.Of(diag.PrivilegedRollback, "would %s %s, which is outside the namespace", action, ref))
		}
	}
	for _, s := range slices.Concat(p.Steps, p.HookSteps()) {
		if s.Changes() {
			add(s.Action, s.Ref)
		}
	}
	for _, r := range p.Removals {
		add(r.Action, r.Ref)
	}
	return risks
}

// BlockUnreviewed blocks the steps of an automatic rollback that a person would have to review. Outside
// the namespace it may only touch what the deploy did, and of RBAC only put back what the deploy found.
func BlockUnreviewed(back, deploy *Plan, remedy diag.Remedy) {
	back.Hooks = slices.DeleteFunc(back.Hooks, func(r *HookRun) bool {
		i := slices.IndexFunc(r.Steps, func(s *Step) bool { return engine.IsRBAC(s.Ref) || s.Ref.Namespace != back.App.Namespace })
		if i >= 0 {
			back.Findings.Add(r.Steps[i].Finding(engine.Warning, diag.HooksNotRun, "the %s hooks are not run, since this one grants access or is outside the namespace", r.Event))
		}
		return i >= 0
	})
	for _, s := range back.Steps {
		if !s.Writes() || !engine.IsRBAC(s.Ref) && s.Ref.Namespace == back.App.Namespace {
			continue
		}
		forth := deploy.Step(s.Ref)
		if forth != nil && forth.Changes() && forth.Live != nil && (!engine.IsRBAC(s.Ref) || isAsFound(s, forth)) {
			continue
		}
		s.Blocked = true
		back.Findings.Add(s.Finding(engine.Problem, diag.PrivilegedRollback, "only the history says what it should be, and it grants access or is outside the namespace").
			CuredBy(remedy, "review that with"))
	}
}

func isAsFound(back, forth *Step) bool {
	return !slices.ContainsFunc(fields.Diff(forth.Live, fields.Overlay(forth.Live, back.Manifest)), func(d fields.Difference) bool {
		return !engine.IsOwnershipLabel(d.Path) && d.After != `""` && d.After != "[]" && d.After != "{}"
	})
}
