package release

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/graph"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
)

// describe returns a plan as its user sees it.
func (r *reporter) describe(p *plan.Plan) *Plan {
	shown := &Plan{App: p.App.Name, Namespace: p.App.Namespace, Stage: p.Desired.Stage, Revision: currentRevision(p.History().Index), Changes: []Change{}}
	if namespace := engine.Ref(kinds.Namespace, "", p.App.Namespace); p.CreatesNamespace(namespace.Name) && p.Step(namespace) == nil {
		shown.Changes = append(shown.Changes, Change{Action: Create, Object: namespace})
	}
	effects := r.describeFindings(shown, p.Findings)
	for _, s := range p.Graph().Values() {
		switch {
		case p.Step(s.Ref) != s: // a run or a hook
		case s.Changes():
			change := r.describeStep(s)
			change.Effects = append(change.Effects, effects[s.Ref]...)
			shown.Changes = append(shown.Changes, change)
		case !s.Blocked:
			shown.Unchanged++
		}
	}
	for _, removal := range p.Removals {
		shown.Changes = append(shown.Changes, Change{
			Action: Action(removal.Action), Object: removal.Ref, Generated: removal.Base != "", Effects: listOf(removal.Effect()),
		})
	}
	for _, run := range inRunningOrder(p) {
		shown.Jobs = append(shown.Jobs, JobRun{Name: run.Workload, When: run.Job.When, Irreversible: run.Job.Irreversible, Reason: run.Reason})
	}
	for _, c := range p.Canaries {
		shown.Canaries = append(shown.Canaries, c.Step.Workload)
	}
	for _, run := range p.Hooks {
		shown.Jobs = append(shown.Jobs, describeHooks(run)...)
	}
	return shown
}

func inRunningOrder(p *plan.Plan) []*plan.Run {
	if len(p.Runs) < 2 {
		return p.Runs
	}
	steps := p.Graph().Values()
	return slices.SortedStableFunc(slices.Values(p.Runs), func(a, b *plan.Run) int { return slices.Index(steps, a.Step) - slices.Index(steps, b.Step) })
}

// describeHooks names those with pods, if there are any. The others are mostly their accounts and configs.
func describeHooks(run *plan.HookRun) (jobs []JobRun) {
	hasPods := slices.ContainsFunc(run.Steps, func(s *plan.Step) bool { return s.Has(kinds.RunsOnce) })
	when := graph.After
	if run.Event.IsPre() {
		when = graph.Before
	}
	for _, s := range run.Steps {
		if s.Has(kinds.RunsOnce) || !hasPods {
			jobs = append(jobs, JobRun{Name: s.Ref.String(), When: string(when), Hook: string(run.Event), Part: run.Group})
		}
	}
	return jobs
}

func listOf(text string) []string {
	if text == "" {
		return nil
	}
	return []string{text}
}

// describeFindings sorts findings into a plan, each once, and returns the effects by object.
func (r *reporter) describeFindings(shown *Plan, findings engine.Findings) (effects map[render.Ref][]string) {
	effects, seen := map[render.Ref][]string{}, map[string]bool{}
	lists := map[engine.Severity]*[]Problem{engine.Problem: &shown.Problems, engine.Warning: &shown.Warnings, engine.Unchecked: &shown.Unchecked}
	for _, f := range findings {
		problem := r.problem(f)
		if seen[problem.String()] {
			continue
		}
		seen[problem.String()] = true
		switch f.Severity {
		case engine.Effect:
			effects[f.Object] = append(effects[f.Object], problem.Message)
		case engine.Risk:
			shown.Risks, shown.RiskDetails = append(shown.Risks, problem.Message), append(shown.RiskDetails, problem)
		default:
			*lists[f.Severity] = append(*lists[f.Severity], problem)
		}
	}
	for _, list := range lists {
		slices.SortFunc(*list, func(a, b Problem) int {
			return cmp.Or(cmp.Compare(a.Position.File, b.Position.File), cmp.Compare(a.Position.Line, b.Position.Line),
				cmp.Compare(a.Object.String(), b.Object.String()), cmp.Compare(a.Message, b.Message))
		})
	}
	return effects
}

func (r *reporter) problem(f engine.Finding) Problem {
	p := Problem{Code: f.Code, Object: f.Object, Position: f.Position, Message: r.Printable(f.Message), Cure: f.Cure, Remedy: f.Remedy}
	if f.Remedy.Command != "" {
		p.Remedy.Command = r.Command(f.Remedy.Command)
		p.Cure += ": " + p.Remedy.Command
	}
	return p
}

func (r *reporter) describeStep(s *plan.Step) Change {
	change := Change{
		Action: Action(s.Action), Object: s.Ref, Workload: s.Workload, Part: s.Group, Position: s.Position,
		Fields: r.fieldChanges(s.Ref, s.Differences), Effects: listOf(s.Effect()), Generated: s.Base != "",
	}
	for _, note := range s.Prelude.Notes {
		change.Steps = append(change.Steps, r.Printable(note))
	}
	if s.Drifted() || s.Action == plan.Update && s.Prelude.Migration != nil {
		owners := fields.Owners(s.Live)
		for i, difference := range s.Differences {
			managers := owners.Of(difference.Path)
			if !slices.Contains(managers, cluster.Manager) && (len(managers) > 0 || s.Entry.Digest == s.Digest) {
				change.Fields[i].Drift, change.Fields[i].Editor = true, r.Printable(strings.Join(managers, ", "))
			}
		}
	}
	return change
}
