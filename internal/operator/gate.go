package operator

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/release"
	"github.com/berth/berth/rollout"
)

const (
	// longestStay ends the turn of an operation that is stuck, as on a webhook that does not answer.
	longestStay = 20 * time.Second
	// shortStay is what is left to one that has begun to wait for pods or for a lock.
	shortStay = time.Second
)

// gate bounds how many operations work at once, and so the operator's memory.
type gate chan struct{}

// turn is an operation's place behind a gate. The operation may go on after its turn has ended.
type turn struct {
	end       func()
	timer     *time.Timer
	shortened sync.Once
}

func (g gate) enter(ctx context.Context) (*turn, error) {
	select {
	case g <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	t := &turn{end: sync.OnceFunc(func() { <-g })}
	t.timer = time.AfterFunc(longestStay, t.end)
	return t, nil
}

func (t *turn) leave() {
	t.timer.Stop()
	t.end()
}

// observe keeps an operation that waits from holding up others.
func (t *turn) observe(e release.Event) {
	// Every workload reports progress, also while the deploy is still at work. Only one with pods, or an
	// object of another kind (named Kind/name), can take long. Otherwise a slow server would get ever more deploys.
	slow := e.Type == release.EventProgress && e.Status.State == rollout.Progressing && (e.Status.Desired > 0 || strings.Contains(e.Workload, "/"))
	if slow || e.Type == release.EventWaiting {
		t.endSoon()
	}
}

func (t *turn) endSoon() { t.shortened.Do(func() { t.timer.Reset(shortStay) }) }
