package operator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/release"
	"github.com/berth/berth/rollout"
)

// reportInterval is the least time between two writes of a status during a deploy.
const reportInterval = 2 * time.Second

// progress is how far a deploy has come.
type progress struct {
	mu       sync.Mutex
	reason   string
	headline string // empty as long as the deploy only plans
	awaited  map[string]string
	failures []v1alpha1.Finding
	canary   *release.Canary
	revision int // 0 until it has one
}

func newProgress() *progress {
	return &progress{reason: v1alpha1.ReasonDeploying, awaited: map[string]string{}}
}

func (p *progress) observe(e release.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e.Type {
	case release.EventWaiting:
		p.headline = e.Message
	case release.EventStarted:
		p.revision = e.Revision.Number
		p.reason, p.headline = v1alpha1.ReasonDeploying, fmt.Sprintf("deploying revision %d", e.Revision.Number)
	case release.EventCanary:
		if p.reason != v1alpha1.ReasonRollingBack {
			p.reason, p.headline = v1alpha1.ReasonCanary, describeCanary(e.Canary)
		}
		if p.revision == e.Canary.Revision {
			p.canary = e.Canary
		}
	case release.EventRollingBack:
		p.reason, p.headline = v1alpha1.ReasonRollingBack, fmt.Sprintf("going back to revision %d", e.Revision.Number)
		clear(p.awaited)
	case release.EventFailed:
		p.failures = append(p.failures, ofFailure(*e.Failure))
	case release.EventProgress:
		if delete(p.awaited, e.Workload); e.Status.State == rollout.Progressing {
			p.awaited[e.Workload] = e.Status.Message
		}
	}
}

// appState returns the state to show. It reports false if there is nothing to show yet.
func (p *progress) appState() (appState, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var parts []string
	if p.headline != "" {
		parts = append(parts, p.headline)
	}
	for _, workload := range slices.Sorted(maps.Keys(p.awaited)) {
		parts = append(parts, workload+": "+p.awaited[workload])
	}
	return appState{phase: reconciling, reason: p.reason, message: firstOf(parts, "; "), diagnosis: slices.Clone(p.failures)}, len(parts) > 0
}

// canaryOf returns the deploy's canary, or nil. It reports false as long as the one in the status may still hold.
func (p *progress) canaryOf(shown *v1alpha1.Canary) (*release.Canary, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A deploy has ended the canary of any other revision before it starts.
	return p.canary, p.revision > 0 && (p.canary != nil || shown != nil && shown.Revision != int64(p.revision))
}

// report writes a deploy's progress to the status until the deploy has ended.
func (rc *reconciliation) report(ctx context.Context, p *progress, ended <-chan struct{}) {
	ticker := time.NewTicker(reportInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ended:
			return
		case <-ticker.C:
		}
		if current, ok := p.appState(); ok {
			if canary, known := p.canaryOf(rc.app.Status.Canary); known {
				rc.status.noteCanary(canary, rc.app.Generation)
			}
			if err := rc.status.update(ctx, current); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "the progress could not be written")
			}
		}
	}
}
