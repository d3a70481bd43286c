package ui

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
)

// The ways to show progress.
const (
	ProgressAuto  = "auto"  // live on a terminal, and otherwise plain
	ProgressPlain = "plain" // a line for each step
	ProgressJSON  = "json"  // an object for each event, warning and error
)

// SetProgress chooses how standard error shows progress. Call it before anything is printed.
func (c *Console) SetProgress(mode string) {
	c.machine, c.plain = mode == ProgressJSON, mode == ProgressPlain
}

// Progress shows the events of one operation on standard error.
type Progress struct {
	// removesCanary keeps a canary's own objects out of the list of what was deleted.
	removesCanary bool

	console *Console
	board   *board
	// live says that the board is drawn on a terminal.
	live bool
	// stop ends the showing of the board. It is nil while that is not shown.
	stop func()
	// held are failures that wait until the board is final, so that they come below it.
	held []release.Failure
	// plan is the one that was shown. done tells what of it has been carried out, and is printed
	// only if not all of it is: after a success it would repeat the plan.
	plan *release.Plan
	done []line
}

// Progress returns a view that is ready for the first event. End it with [Progress.Finish].
func (c *Console) Progress() *Progress {
	p := &Progress{console: c, board: newBoard("planning", time.Now()), live: c.err.size != nil && !c.machine && !c.plain}
	p.show()
	return p
}

// Event shows an event. Calls must not overlap.
func (p *Progress) Event(e release.Event) {
	c := p.console
	if c.machine {
		c.writeJSON(c.err, e, "")
		return
	}
	switch e.Type {
	case release.EventPlanned:
		p.hide() // a question may follow
		if e.Plan.HasChanges() {
			c.print(c.err, c.err.plan(e.Plan)...)
		}
		c.caveats(e.Plan)
		p.plan, p.board = e.Plan, newBoard("checking", e.Time)
		return
	case release.EventWaiting:
		c.Notef("%s", e.Message)
		p.board.retitle("waiting for the lock")
	case release.EventStarted:
		p.begin(fmt.Sprint("deploying revision ", e.Revision.Number), e.Time)
	case release.EventRollingBack:
		p.settle(true)
		p.plan = nil
		p.begin(fmt.Sprint("rolling back to revision ", e.Revision.Number), e.Time)
	case release.EventApplied:
		p.board.applied()
		if !p.live && e.Action != release.Create && e.Action != release.Update && !p.removesCanary {
			if p.done = append(p.done, line{dim.f("  %s %s", lookOf(e.Action).done, e.Object)}); p.plan == nil {
				p.tellDone()
			}
		}
	case release.EventProgress:
		if news := p.board.update(e); !p.live {
			c.print(c.err, c.err.fit(4, news)...)
		}
	case release.EventCanary:
		p.removesCanary = e.Canary.Task == release.TaskRemove
		if news := p.board.updateCanary(e); !p.live {
			c.print(c.err, c.err.fit(4, news)...)
		}
	case release.EventLog:
		c.print(c.err, line{dim.f("  %s │ ", e.Workload), plain.of(e.Message)})
	case release.EventWarning:
		if e.Workload != "" {
			e.Message = e.Workload + ": " + e.Message
		}
		c.Warn(e.Message)
	case release.EventFailed:
		if p.held = append(p.held, *e.Failure); !p.live {
			p.tellDone()
			p.settle(false)
		}
	}
	p.show()
}

// Finish takes the view down and, if the operation failed, says where that leaves the app. The outcome may be nil.
func (p *Progress) Finish(outcome *release.Outcome) {
	c := p.console
	if c.machine {
		return
	}
	// Of a rollback that went well, its last line is all that anyone wants to keep.
	p.settle(outcome == nil || outcome.State != release.RolledBack && outcome.State != release.Paused)
	if outcome == nil {
		return
	}
	for _, kept := range outcome.Kept {
		warned := p.plan != nil && slices.ContainsFunc(p.plan.Warnings, func(w release.Problem) bool { return w.Object == kept })
		if !warned && outcome.State != release.Unchanged {
			c.print(c.err, c.err.prose(4, dim.f("  kept %s%s", kept, howToDelete(kept)))...)
		}
	}
	if outcome.State != release.Succeeded && outcome.State != release.Unchanged {
		p.tellDone()
		c.print(c.err, c.err.ending(outcome)...)
	}
}

func (p *Progress) tellDone() {
	p.console.print(p.console.err, p.done...)
	p.done = nil
}

func (p *Progress) begin(title string, at time.Time) {
	p.hide()
	if p.board = newBoard(title, at); !p.live {
		p.console.print(p.console.err, line{bold.of(title)})
	}
}

// settle makes the board part of the terminal's history, if it is to be kept, with the failures below it.
func (p *Progress) settle(keep bool) {
	p.hide()
	if p.live && keep {
		p.console.print(p.console.err, p.board.final(time.Now())...)
	}
	for _, f := range p.held {
		p.console.printFailure(f)
	}
	p.held = nil
}

// show keeps the board on the terminal or, in a log, reports now and then on rows that take their time.
func (p *Progress) show() {
	c, b := p.console, p.board
	switch {
	case p.stop != nil || c.machine:
	case p.live:
		c.show(c.err, func(rows int) []line { return b.draw(rows, time.Now()) })
		p.stop = c.hide
	default:
		p.stop = every(lingering/2, func() { c.print(c.err, b.lingering(time.Now())...) })
	}
}

func (p *Progress) hide() {
	if p.stop != nil {
		p.stop()
		p.stop = nil
	}
}

// every calls a function again and again. Once stop has returned, no call is under way.
func every(interval time.Duration, call func()) (stop func()) {
	stopping := make(chan struct{})
	go func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-stopping:
				return
			case <-ticker.C:
				call()
			}
		}
	}()
	return func() { stopping <- struct{}{} }
}

func howToDelete(kept render.Ref) string {
	if kinds.Of(schema.GroupKind{Group: kept.Group, Kind: kept.Kind}).Is(kinds.HoldsData) {
		return "; --delete-data deletes what only this app uses"
	}
	return ""
}
