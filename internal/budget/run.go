package budget

import (
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"go.starlark.net/syntax"
)

const (
	pollEvery = 5 * time.Millisecond
	// grace is how long a canceled thread has to end by itself, which leaves nothing running and gives the exact place.
	grace = 100 * time.Millisecond
)

// Run calls script, which runs the meter's thread, until it returns, the time is up or canceled returns an error.
//
// If the thread is then in a step that does not end, Run returns a [*Refusal] at the last known place, and ended is
// false. The script goes on in the background until that step ends, so the caller must leave alone all that it uses.
func (m *Meter) Run(canceled func() error, script func() error) (ended bool, err error) {
	done := make(chan outcome, 1)
	go func() { done <- outcomeOf(script) }()

	ticker, start := time.NewTicker(pollEvery), time.Now()
	defer ticker.Stop()
	var refusal *Refusal
	for refusal == nil {
		select {
		case o := <-done:
			return true, o.result()
		case <-ticker.C:
		}
		if err := canceled(); err != nil {
			refusal = &Refusal{Message: err.Error()}
		} else if time.Since(start) > m.timeLimit {
			refusal = errTime
		}
	}
	m.thread.Cancel(refusal.Message)
	select {
	case o := <-done:
		return true, o.result()
	case <-time.After(grace):
		return false, refusal.at(m.reached.get())
	}
}

// IsOutOfTime reports whether a message is that of a script past its time.
func IsOutOfTime(message string) bool { return message == errTime.Message }

// outcome carries a panic too, since only on its own goroutine can the caller recover from one.
type outcome struct {
	err      error
	panicked string
}

func outcomeOf(script func() error) (o outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			o.panicked = fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
		}
	}()
	return outcome{err: script()}
}

func (o outcome) result() error {
	if o.panicked != "" {
		panic(o.panicked)
	}
	return o.err
}

// progress is the last place that a thread has reached. No other goroutine may read the thread's own stack.
type progress struct {
	mu sync.Mutex
	at syntax.Position
}

func (p *progress) set(at syntax.Position) {
	// Only the thread writes, so it reads without the lock.
	if at != p.at {
		p.mu.Lock()
		p.at = at
		p.mu.Unlock()
	}
}

func (p *progress) get() syntax.Position {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.at
}
