package ui

import (
	"fmt"
	"strings"
	"time"

	"github.com/berth/berth/release"
	"github.com/berth/berth/rollout"
)

// canaryReminder is how often a log repeats the counts of a step.
const canaryReminder = 30 * time.Second

// canaryPlace says where a service's canary is, such as "canary at 10% (1 pod)".
func canaryPlace(c *release.Canary, s release.CanaryService) string {
	at := fmt.Sprintf("canary at %d%% (%s)", s.Share, Count(s.Pods, "pod"))
	if s.Share != s.Weight && s.Weight > 0 {
		at = fmt.Sprintf("canary at %d%% (%s, for a step of %d%%)", s.Share, Count(s.Pods, "pod"), s.Weight)
	}
	switch {
	case c.Task == release.TaskUnroute:
		return "all traffic returns to the stable pods"
	case c.Task == release.TaskRemove, c.Task == release.TaskDone:
		return "the canary's pods stop"
	case c.Task == release.TaskRoll:
		return "the stable pods roll"
	case c.Task == release.TaskTest:
		return "canary ready, without traffic"
	case c.Phase == release.PhaseStart:
		return "canary starts (" + Count(s.Pods, "pod") + ")"
	case c.Task == release.TaskScale:
		return "canary goes on, with " + Count(s.Pods, "pod")
	}
	return at
}

// canaryState adds to the place how long it has been watched, and what has been counted.
func canaryState(c *release.Canary, s release.CanaryService, now time.Time) string {
	text := canaryPlace(c, s)
	if c.Task == release.TaskWatch {
		text += ", " + took(max(now.Sub(c.Since), 0).Truncate(time.Second))
	} else if c.Task != release.TaskWait {
		return text
	}
	switch {
	case s.Message != "":
		text += ": " + s.Message
	case s.Verdict != "" && s.Weight > 0 && c.Task == release.TaskWatch:
		text += ": no requests counted yet"
	}
	return text
}

// canaryRow is for the live table, which has its own clock and cuts a line short: the rates come first.
func canaryRow(c *release.Canary, s release.CanaryService) string {
	text := canaryPlace(c, s)
	rates := func(verb string, canary, stable int64) string {
		text := fmt.Sprintf("%.1f%% %s", 100*float64(canary)/float64(s.Canary.Requests), verb)
		if s.Stable.Requests > 0 {
			text += fmt.Sprintf(", against %.1f%%", 100*float64(stable)/float64(s.Stable.Requests))
		}
		return text
	}
	switch {
	case c.Task != release.TaskWatch || s.Verdict == "":
		return text
	case s.Canary.Requests == 0:
		return text + ": no requests counted yet"
	}
	if text += ": " + rates("fail", s.Canary.Errors, s.Stable.Errors); s.Canary.Slow+s.Stable.Slow > 0 {
		text += "; " + rates("are slow", s.Canary.Slow, s.Stable.Slow)
	}
	return text + ", of " + Count(int(s.Canary.Requests), "request")
}

// updateCanary puts the canaries into their services' rows. It returns what a log says: each new
// place, the counts now and then, and the last counts of a step.
func (b *board) updateCanary(e release.Event) (news []line) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range e.Canary.Services {
		r := b.byName[s.Name]
		if r == nil {
			r = &row{name: s.Name, queued: true}
			b.rows, b.byName[s.Name] = append(b.rows, r), r
		}
		if r.queued {
			r.queued, r.began = false, e.Time
		}
		place, state := canaryPlace(e.Canary, s), canaryState(e.Canary, s, e.Time)
		if r.State == rollout.Progressing || r.State == "" {
			r.Status, r.due = rollout.Status{State: rollout.Progressing, Message: canaryRow(e.Canary, s)}, e.Time.Add(time.Hour)
		}
		tell := func(text string) {
			news, r.canary.told, r.canary.untold = append(news, line{cyan.of("◐ "), plain.f("%s: %s", s.Name, text)}), e.Time, ""
		}
		switch isNew := place != r.canary.place; {
		case isNew && r.canary.untold != "":
			tell(r.canary.untold)
			tell(place)
		case isNew:
			tell(place)
		case e.Canary.Task != release.TaskWatch:
		case e.Time.Sub(r.canary.told) >= canaryReminder, s.Verdict == release.VerdictFail:
			tell(state)
		case s.Verdict != "":
			r.canary.untold = state
		}
		r.canary.place = place
	}
	return news
}

// canaryLog is what a log has said of a row's canary.
type canaryLog struct {
	place, untold string
	told          time.Time
}

// canary says how canaries stand that no process may be judging.
func (s *stream) canary(c *release.Canary, now time.Time) (lines []line) {
	if c == nil {
		return nil
	}
	for _, service := range c.Services {
		lines = append(lines, s.prose(2, cyan.of("◐ "), bold.of(service.Name+": "), plain.of(canaryState(c, service, now)))...)
	}
	text := fmt.Sprintf("revision %d is at step %d of %d, and is judged only while its deploy runs", c.Revision, c.Step, c.Steps)
	switch c.Phase {
	case release.PhaseConfirm:
		text = fmt.Sprintf("revision %d waits for a decision at step %d of %d, and nobody judges it meanwhile", c.Revision, c.Step, c.Steps)
	case release.PhasePromote:
		text = fmt.Sprintf("revision %d is being promoted; if no berth is running, berth canary promote finishes that", c.Revision)
	case release.PhaseAbort:
		text = fmt.Sprintf("revision %d is being aborted; if no berth is running, berth canary abort finishes that", c.Revision)
	}
	return append(lines, s.prose(4, plain.of("  "+strings.TrimSuffix(text+" ("+c.Reason+")", " ()")))...)
}
