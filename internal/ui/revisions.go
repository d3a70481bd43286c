package ui

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/release"
)

// History prints an app's revisions, each with what there is to say about it beneath.
func (c *Console) History(revisions []release.Revision) {
	rows, now := []line{header("REVISION", "STATE", "DEPLOYED", "USER", "COMMIT")}, time.Now()
	for _, r := range revisions {
		number := plain.of(strconv.Itoa(r.Number))
		if r.Current {
			number = bold.f("%d (current)", r.Number)
		}
		rows = append(rows, line{number, stateOf(r), plain.of(ago(r.Time, now)), plain.of(r.User), plain.of(commitOf(r))})
	}
	aligned := table(rows, 1)
	lines := []line{aligned[0]}
	for i, r := range revisions {
		lines = append(lines, c.out.prose(4, aligned[i+1]...)...)
		if r.Message != "" {
			lines = append(lines, c.out.prose(4, bold.of("  "+r.Message))...)
		}
		if r.Note != "" {
			lines = append(lines, c.out.prose(4, dim.of("  "+r.Note))...)
		}
		lines = append(lines, c.out.changed(r.Changed)...)
		for _, remark := range []string{jobsOf(r), causeOf(r), r.Unreadable} {
			for text := range strings.Lines(remark) {
				lines = append(lines, c.out.prose(4, dim.of("  "+strings.TrimSuffix(text, "\n")))...)
			}
		}
	}
	if slices.ContainsFunc(revisions, func(r release.Revision) bool { return r.Dirty }) {
		lines = append(lines, line{dim.of("* with uncommitted edits")})
	}
	c.print(c.out, lines...)
}

// Apps prints the latest revision and the health of each of some apps.
func (c *Console) Apps(apps []release.AppOverview) {
	rows, now := []line{header("APP", "NAMESPACE", "STAGE", "REVISION", "STATE", "HEALTH", "DEPLOYED", "MANAGER")}, time.Now()
	for _, r := range apps {
		rows = append(rows, line{
			bold.of(r.App), plain.of(r.Namespace), plain.of(r.Stage), plain.of(strconv.Itoa(r.Number)), stateOf(r.Revision), healthOf(r.Health),
			plain.of(ago(r.Time, now)), plain.of(r.Manager),
		})
	}
	c.print(c.out, c.out.fit(4, table(rows, 1))...)
	for _, app := range apps {
		if app.HealthError != "" {
			c.Warn("the health of " + app.Namespace + "/" + app.App + " is unknown: " + app.HealthError)
		}
	}
}

func stateOf(r release.Revision) span {
	if r.Unreadable != "" {
		return red.of("unreadable")
	}
	return cmp.Or(map[release.State]style{release.Succeeded: green, release.Failed: red}[r.State], yellow).of(string(r.State))
}

// causeOf returns why a revision did not succeed, unless its state says just that.
func causeOf(r release.Revision) string {
	if r.Cause == string(r.State) {
		return ""
	}
	return r.Cause
}

// commitOf returns the start of a revision's commit, with a star if there were edits beyond it.
func commitOf(r release.Revision) string {
	if r.Dirty {
		return r.Commit[:min(len(r.Commit), 7)] + "*"
	}
	return r.Commit[:min(len(r.Commit), 7)]
}

func jobsOf(r release.Revision) string {
	var jobs []string
	for _, job := range r.Jobs {
		jobs = append(jobs, job.Name+" "+job.State)
	}
	return strings.Join(jobs, ", ")
}

func healthOf(health release.Health) span {
	switch health {
	case release.Healthy:
		return green.of("healthy")
	case release.Unhealthy:
		return red.of("unhealthy")
	case release.NotReady:
		return yellow.of("not ready yet")
	}
	return yellow.of(string(health))
}
