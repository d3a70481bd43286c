package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/release"
	"github.com/berth/berth/rollout"
)

// Status prints how an app is doing.
func (c *Console) Status(status *release.Status) { c.print(c.out, c.out.status(status, time.Now())...) }

func (s *stream) status(status *release.Status, now time.Time) []line {
	lines := slices.Concat(s.statusTitle(status, now), []line{nil}, s.fit(4, workloadTable(status.Workloads, true)))
	for _, w := range status.Workloads {
		lines = append(lines, s.pods(w, now)...)
	}
	return append(lines, s.troubles(status)...)
}

func (s *stream) statusTitle(status *release.Status, now time.Time) []line {
	verdict, subject := healthOf(status.Health), status.App
	if status.Only != "" {
		subject = status.Only + " of " + status.App
	}
	current := cmp.Or(status.Revision, &release.Revision{})
	lines := s.prose(2, bold.of(subject), plain.of(place(current.Stage, status.Namespace)+" is "), verdict)
	for _, r := range []*release.Revision{status.Revision, status.Latest} {
		if r == nil {
			continue
		}
		facts := []string{string(r.State), ago(r.Time, now)}
		if r.User != "" {
			facts = append(facts, "by "+r.User)
		}
		if r.Commit != "" {
			facts = append(facts, "commit "+commitOf(*r))
		}
		if r.Manager != "" {
			facts = append(facts, "managed by "+r.Manager)
		}
		facts = slices.DeleteFunc(append(facts, r.Message, r.Note, causeOf(*r)), func(fact string) bool { return fact == "" })
		lines = append(lines, s.prose(2, plain.f("revision %d: ", r.Number), dim.of(strings.Join(facts, ", ")))...)
	}
	return lines
}

// workloadTable has a row for each workload and, with details, its further images and its addresses beneath.
func workloadTable(workloads []release.WorkloadStatus, details bool) []line {
	var rows []line
	if details {
		workloads = foldQuiet(workloads)
	}
	for _, w := range workloads {
		mark := map[rollout.State]span{rollout.Ready: green.of("✓"), rollout.Failed: red.of("✗"), rollout.Progressing: yellow.of("…")}[w.State]
		var facts []span
		if w.Schedule != nil {
			facts = append(facts, runs(w.Schedule, time.Now()))
		} else if w.State == rollout.Ready && len(w.Images) == 0 && w.Message != "" {
			facts = append(facts, dim.of(w.Message))
		} else if w.State == rollout.Progressing || w.State == rollout.Ready && w.Desired == 0 && w.Message != "" {
			facts = append(facts, yellow.of(w.Message))
		}
		facts = append(facts, serving(w)...)
		for _, image := range w.Images {
			facts = append(facts, plain.of(image))
		}
		for _, address := range w.Addresses {
			facts = append(facts, cyan.of(address))
		}
		first := line{mark, bold.of(w.Name), plain.of(replicas(w.Status))}
		rows = append(rows, append(first, facts[:min(len(facts), 1)]...))
		for i := 1; details && i < len(facts); i++ {
			rows = append(rows, line{{}, {}, {}, facts[i]})
		}
	}
	return table(rows, 0)
}

// foldQuiet puts the custom resources after the workloads, with one row for many of a kind that have nothing to say.
func foldQuiet(all []release.WorkloadStatus) []release.WorkloadStatus {
	const many = 5
	isQuiet := func(w release.WorkloadStatus) bool {
		return len(w.Images) == 0 && w.State == rollout.Ready && w.Message == "" && len(w.Warnings) == 0
	}
	count := map[string]int{}
	for _, w := range all {
		if isQuiet(w) {
			count[w.Object.Kind]++
		}
	}
	var workloads, resources []release.WorkloadStatus
	for _, w := range all {
		switch n := count[w.Object.Kind]; {
		case len(w.Images) > 0:
			workloads = append(workloads, w)
		case !isQuiet(w) || n > 0 && n < many:
			resources = append(resources, w)
		case n > 0:
			w.Name, w.Message, count[w.Object.Kind] = diag.Printable(w.Object.Kind), Count(n, "object"), 0
			resources = append(resources, w)
		}
	}
	return append(workloads, resources...)
}

// troubles shows diagnoses, warnings and drift.
func (s *stream) troubles(status *release.Status) []line {
	lines := s.canary(status.Canary, time.Now())
	for _, w := range status.Workloads {
		if w.Diagnosis != nil {
			lines = append(lines, s.failure(release.Failure{Workload: w.Name, Diagnosis: w.Diagnosis})...)
		}
		for _, warning := range w.Warnings {
			lines = append(lines, s.prose(2, yellow.of("warning: "), plain.of(w.Name+": "+warning))...)
		}
	}
	if len(status.Drift) > 0 {
		lines = append(lines, line{yellow.of("drift: "), plain.f("%s changed by hand; a deploy would", Count(len(status.Drift), "object"))})
		lines = append(lines, s.changes(&release.Plan{Namespace: status.Namespace, Changes: status.Drift})...)
	}
	for _, a := range status.Additions {
		lines = append(lines, s.prose(2, yellow.of("added by hand: "), plain.of(a.Object.String()+" "+a.Path), dim.of("  ("+a.Editor+")"))...)
	}
	if len(status.Additions) > 0 {
		lines = append(lines, s.cure("write that in the description, or deploy with --revert-edits to remove it")...)
	}
	if len(lines) == 0 {
		return nil
	}
	return append([]line{nil}, lines...)
}

// StatusWatch shows an app's status as it changes: in place on a terminal, and otherwise one after another.
type StatusWatch struct {
	console *Console
	mu      sync.Mutex
	status  *release.Status
}

// WatchStatus returns a view that shows nothing before its first status. End it with [StatusWatch.Finish].
func (c *Console) WatchStatus() *StatusWatch { return &StatusWatch{console: c} }

// Update shows a new status.
func (w *StatusWatch) Update(status *release.Status) {
	w.mu.Lock()
	first := w.status == nil
	w.status = status
	w.mu.Unlock()
	switch c := w.console; {
	case c.out.size == nil:
		c.print(c.out, slices.Concat([]line{{plain.of(time.Now().Format(time.TimeOnly))}}, c.out.status(status, time.Now()), []line{nil})...)
	case first:
		c.show(c.out, w.draw)
	}
}

// Finish leaves the last status on the terminal, in full.
func (w *StatusWatch) Finish() {
	if c := w.console; c.out.size != nil && w.status != nil {
		c.hide()
		c.Status(w.status)
	}
}

func (w *StatusWatch) draw(room int) []line {
	w.mu.Lock()
	defer w.mu.Unlock()
	s, now := w.console.out, time.Now()
	if lines := s.status(w.status, now); len(lines) <= room {
		return lines
	}
	title, troubles := s.statusTitle(w.status, now), s.troubles(w.status)
	troubles = troubles[:min(len(troubles), room/2)]
	workloads, more := w.status.Workloads, []line(nil)
	if left := max(room-len(title)-len(troubles), 1); len(workloads) > left {
		urgency := func(w release.WorkloadStatus) int { return (&row{Status: w.Status}).urgency() }
		workloads = slices.SortedStableFunc(slices.Values(workloads), func(a, b release.WorkloadStatus) int { return cmp.Compare(urgency(a), urgency(b)) })
		workloads, more = workloads[:left-1], []line{{dim.of(fmt.Sprintf("… and %d more", len(workloads)-left+1))}}
	}
	return slices.Concat(title, workloadTable(workloads, false), more, troubles)
}
