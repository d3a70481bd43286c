package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/release"
)

// look is how an action is shown.
type look struct {
	action release.Action
	sign   string
	style  style
	done   string
}

// looks are in the order of a plan's summary.
var looks = []look{
	{release.Create, "+", green, "created"},
	{release.Update, "~", yellow, "updated"},
	{release.Adopt, "~", cyan, "adopted"},
	{release.Replace, "!", purple, "replaced"},
	{release.Delete, "-", red, "deleted"},
	{release.Disown, "~", cyan, "let go of"},
}

func lookOf(action release.Action) look {
	for _, l := range looks {
		if l.action == action {
			return l
		}
	}
	return look{action, "~", yellow, string(action)}
}

// Plan prints a plan as a result, and its warnings on standard error. Its problems are left to [Console.Error].
func (c *Console) Plan(plan *release.Plan) {
	c.print(c.out, c.out.plan(plan)...)
	c.caveats(plan)
}

// caveats prints what a plan warns of, and what it could not check.
func (c *Console) caveats(plan *release.Plan) {
	c.Findings(findingsOf(plan.Warnings, true))
	for _, f := range findingsOf(plan.Unchecked, false) {
		c.tell("unchecked", f.Error(), c.err.prose(2, dim.of("unchecked: "), plain.of(f.Error())))
	}
}

func (s *stream) plan(plan *release.Plan) []line {
	lines := s.prose(2, bold.of(plan.App), plain.of(whereabouts(plan)))
	lines = append(lines, s.changes(plan)...)
	lines = append(lines, s.prose(2, bold.of(tally(plan)))...)
	for i, risk := range plan.Risks {
		lines = append(lines, s.prose(2, yellow.of("! "), plain.of("the plan "+risk))...)
		lines = append(lines, s.cure(cureOfRisk(plan, i))...)
	}
	return lines
}

func cureOfRisk(plan *release.Plan, i int) string {
	if i >= len(plan.RiskDetails) || plan.RiskDetails[i].Cure == "" {
		return ""
	}
	risk := plan.RiskDetails[i]
	if at := risk.Position; at.File != "" {
		return fmt.Sprintf("%s (%s:%d)", risk.Cure, at.File, at.Line)
	}
	return risk.Cure
}

// whereabouts is what follows the app's name in a plan's title.
func whereabouts(plan *release.Plan) string {
	text := place(plan.Stage, plan.Namespace)
	switch revision := plan.Revision; {
	case revision == nil && slices.ContainsFunc(plan.Changes, concernsOwnObject):
		return text + ", with no revision found" // the history is gone, or may not be read
	case revision == nil:
		return text + ", not deployed yet"
	case plan.Goal != nil:
		return fmt.Sprintf("%s, from revision %d back to %d", text, revision.Number, plan.Goal.Number)
	case revision.Current:
		return fmt.Sprintf("%s, at revision %d", text, revision.Number)
	default:
		return fmt.Sprintf("%s, against revision %d", text, revision.Number)
	}
}

// concernsOwnObject reports whether a change is to something that the app has already. A namespace may be another's.
func concernsOwnObject(change release.Change) bool {
	return change.Action == release.Delete || change.Action == release.Update && change.Object.Kind != "Namespace"
}

func place(stage, namespace string) string {
	if stage != "" {
		return fmt.Sprintf(" (%s) in namespace %s", stage, namespace)
	}
	return " in namespace " + namespace
}

// changes lists a plan's objects and jobs.
func (s *stream) changes(plan *release.Plan) []line {
	var lines []line
	for _, change := range plan.Changes {
		l := lookOf(change.Action)
		title := []span{l.style.f("  %s %-7s ", l.sign, change.Action), plain.of(objectName(change, plan.Namespace))}
		if len(change.Effects) > 0 {
			title = append(title, yellow.of("  "+strings.Join(change.Effects, ", ")))
		}
		lines = append(lines, s.prose(6, title...)...)
		for _, step := range change.Steps {
			lines = append(lines, s.prose(8, dim.of("      first "+step))...)
		}
		lines = append(lines, s.fields(change.Fields)...)
	}
	for _, job := range plan.Jobs {
		lines = append(lines, s.prose(6, blue.f("  > %-7s ", "run"), plain.of(job.Name), dim.of("  "+jobNote(job)))...)
	}
	return lines
}

func objectName(change release.Change, appNamespace string) string {
	if namespace := change.Object.Namespace; namespace != "" && namespace != appNamespace {
		return change.Object.String() + " in namespace " + namespace
	}
	return change.Object.String()
}

func jobNote(job release.JobRun) string {
	if job.Hook != "" {
		return strings.TrimSuffix("a "+job.Hook+" hook of "+job.Part, " of ")
	}
	note := job.When + " the services"
	if job.When == "during" {
		note = "among the services"
	}
	if job.Irreversible {
		note += ", irreversibly"
	}
	if job.Reason != "" {
		note += ": " + job.Reason
	}
	return note
}

// tally counts a plan's changes, as in "2 to create, 1 to update, 14 unchanged".
func tally(plan *release.Plan) string {
	if !plan.HasChanges() && len(plan.Problems) == 0 {
		return fmt.Sprintf("no changes to %s", Count(plan.Unchanged, "object"))
	}
	counts := map[release.Action]int{}
	for _, change := range plan.Changes {
		counts[change.Action]++
	}
	var parts []string
	for _, l := range looks {
		if n := counts[l.action]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d to %s", n, l.action))
		}
	}
	jobs := len(slices.DeleteFunc(slices.Clone(plan.Jobs), func(job release.JobRun) bool { return job.Hook != "" }))
	if jobs > 0 {
		parts = append(parts, Count(jobs, "job")+" to run")
	}
	if hooks := len(plan.Jobs) - jobs; hooks > 0 {
		parts = append(parts, Count(hooks, "hook")+" to run")
	}
	if plan.Unchanged > 0 {
		parts = append(parts, fmt.Sprintf("%d unchanged", plan.Unchanged))
	}
	if len(plan.Problems) > 0 {
		parts = append(parts, Count(len(plan.Problems), "problem"))
	}
	return strings.Join(parts, ", ")
}

// StageDiff prints what it takes to turn the objects of one stage into those of another.
func (c *Console) StageDiff(from, to string, changes []release.Change, unchanged int) {
	lines := []line{{plain.of("from stage "), bold.of(from), plain.of(" to stage "), bold.of(to)}}
	for _, change := range changes {
		l, note := lookOf(change.Action), map[release.Action]string{release.Create: "  only in " + to, release.Delete: "  only in " + from}
		lines = append(lines, line{l.style.f("  %s ", l.sign), plain.of(change.Object.String()), dim.of(note[change.Action])})
		lines = append(lines, c.out.fields(change.Fields)...)
	}
	c.print(c.out, append(lines, line{bold.f("%d different, %d the same", len(changes), unchanged)})...)
}
