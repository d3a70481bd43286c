package ui

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/release"
)

func failureTitle(f release.Failure) string {
	if f.Workload == "" && f.Object.Kind == "" {
		return f.Diagnosis.Summary
	}
	return cmp.Or(f.Workload, f.Object.String()) + ": " + f.Diagnosis.Summary
}

// failure shows the cause, the evidence, the line at fault and what to try.
func (s *stream) failure(f release.Failure) []line {
	d := f.Diagnosis
	lines := s.prose(2, red.of("✗ "), bold.of(failureTitle(f)))
	for _, evidence := range d.Evidence {
		lines = append(lines, s.prose(6, plain.of("    "+evidence))...)
	}
	if at := d.Position; at.File != "" {
		where := line{cyan.of("  " + diag.Position{File: at.File, Line: at.Line}.String())}
		if text := strings.TrimSpace(at.Text); text != "" {
			where = append(where, plain.of("  "+text))
		}
		if f.Was != "" {
			where = append(where, dim.of("  (was "+f.Was+")"))
		}
		lines = append(lines, s.prose(4, where...)...)
	}
	if f.Unchanged {
		lines = append(lines, line{dim.of("  it is unchanged, so it was already failing")})
	}
	return append(lines, s.cure(d.Cure)...)
}

func (c *Console) printFailure(f release.Failure) {
	c.print(c.err, c.err.failure(f)...)
	c.annotate("error", f.Diagnosis.Position, failureTitle(f), strings.Join(f.Diagnosis.Evidence, "\n"), f.Diagnosis.Cure)
}

// ending says where an operation that failed has left the app.
func (s *stream) ending(outcome *release.Outcome) []line {
	var lines []line
	// A run of a job has no plan, and nothing to undo.
	if outcome.Plan != nil && outcome.State != release.Paused {
		for _, job := range outcome.Jobs {
			switch job.State {
			case "succeeded":
				lines = append(lines, s.prose(4, plain.f("  %s had already run; it is not undone", job.Name))...)
			case "started":
				lines = append(lines, s.prose(4, plain.f("  %s had started; it is neither stopped nor undone", job.Name))...)
			}
		}
	}
	trial := outcome.Canary
	untouched := trial != nil && trial.Phase == release.PhaseAbort && trial.Task == release.TaskDone && !trial.Rolled
	if untouched {
		back := fmt.Sprintf("all traffic is back on revision %d, whose pods the canary did not touch", trial.Stable)
		lines = append(lines, s.prose(2, yellow.of("↩ "), bold.of(back))...)
	} else if trial != nil && trial.Task != release.TaskDone {
		lines = append(lines, s.canary(trial, time.Now())...)
	}
	switch {
	case untouched && outcome.RolledBackTo != nil && outcome.RolledBackTo.Number == trial.Stable && healthAfter(outcome) == "healthy":
	case outcome.RolledBackTo != nil:
		back := fmt.Sprintf("back at revision %d, %s", outcome.RolledBackTo.Number, healthAfter(outcome))
		lines = append(lines, line{yellow.of("↩ "), bold.of(back), plain.of(after(outcome))})
	case outcome.NotRolledBackCode == diag.NotCausedByDeploy && outcome.Revision.State == release.Succeeded:
		good := fmt.Sprintf("revision %d is in place and counts as good, %s", outcome.Revision.Number, healthAfter(outcome))
		lines = append(lines, s.prose(2, yellow.of("! "), plain.of(good))...)
	case outcome.NotRolledBack != "":
		if command := outcome.Remedy.Command; command != "" && s.size != nil { // on a line of its own, to be copied
			reason := strings.TrimSuffix(outcome.NotRolledBack, " "+command)
			return append(append(lines, s.prose(2, yellow.of("! "), plain.of("not rolled back: "+reason))...), line{bold.of("    " + command)})
		}
		lines = append(lines, s.prose(2, yellow.of("! "), plain.of("not rolled back: "+outcome.NotRolledBack))...)
	}
	return lines
}

// healthAfter says how an app is after a rollback, which mends only what the deploy broke.
func healthAfter(outcome *release.Outcome) string {
	var failing []string
	for _, f := range outcome.Failures {
		if f.Unchanged {
			failing = append(failing, cmp.Or(f.Workload, f.Object.String()))
		}
	}
	switch {
	case len(failing) > 0:
		return "with " + strings.Join(failing, ", ") + " still failing"
	case len(outcome.Unready) > 0:
		return "with " + strings.Join(outcome.Unready, ", ") + " not ready, as before"
	}
	return "healthy"
}

func after(outcome *release.Outcome) string {
	return ", after " + took(outcome.Finished.Sub(outcome.Started))
}

// Succeeded prints the result of an operation: what is now so, and how long that took.
func (c *Console) Succeeded(outcome *release.Outcome, result string) {
	c.Done("%s%s", result, after(outcome))
}
