package ui

import (
	"cmp"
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
		rows = append(rows, line{number, stateOf(r), plain.of(ago(r.Time, now)), plain.of(r.User), plain.of(shortCommit(r.Commit))})
	}
	aligned := table(rows, 1)
	lines := []line{aligned[0]}
	for i, r := range revisions {
		lines = append(lines, aligned[i+1])
		var jobs []string
		for _, job := range r.Jobs {
			jobs = append(jobs, job.Name+" "+job.State)
		}
		for _, remark := range []string{r.Note, strings.Join(jobs, ", "), causeOf(r), r.Unreadable} {
			for text := range strings.Lines(remark) {
				lines = append(lines, c.out.prose(4, dim.of("  "+strings.TrimSuffix(text, "\n")))...)
			}
		}
	}
	c.print(c.out, lines...)
}

// Apps prints the latest revision of each of some apps.
func (c *Console) Apps(revisions []release.Revision) {
	rows, now := []line{header("APP", "NAMESPACE", "STAGE", "REVISION", "STATE", "DEPLOYED", "MANAGER")}, time.Now()
	for _, r := range revisions {
		rows = append(rows, line{
			bold.of(r.App), plain.of(r.Namespace), plain.of(r.Stage), plain.of(strconv.Itoa(r.Number)), stateOf(r), plain.of(ago(r.Time, now)), plain.of(r.Manager),
		})
	}
	c.print(c.out, table(rows, 1)...)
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

func shortCommit(commit string) string { return commit[:min(len(commit), 7)] }
