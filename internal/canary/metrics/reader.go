// Package metrics reads a canary's requests from Prometheus.
//
// A [Reader] serves one service. [Reader.Check] tries its queries for the plan, and [Reader.Windows] counts its requests.
package metrics

import (
	"context"
	"fmt"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/berth/berth/internal/canary/evidence"
	"github.com/berth/berth/render"
)

// Lag is how long after its end a window can be read: a scrape is stored a little after the time that it bears.
const Lag = time.Second

const (
	// lookBack is how many windows before the first are read too, for the last value of a series that has missed some scrapes.
	lookBack = 30
	// windowsAtOnce keeps an answer small, and within Prometheus' limit of 11,000 points.
	windowsAtOnce = 2000
)

// Reader reads the counters of one service's two versions. It keeps nothing between calls.
type Reader struct {
	client     client
	deployment string
	canary     *render.Canary
}

// New returns the reader for a canary that has metrics. The deployment is the stable one's name. It makes no request.
func New(a Access, namespace, deployment string, c *render.Canary) *Reader {
	return &Reader{client{a, namespace, c.Metrics}, deployment, c}
}

// Windows returns the n windows of a length that follow from. They may lie in the past.
// An error comes with the windows before it. It is no evidence, and the rest can be asked for again.
func (r *Reader) Windows(ctx context.Context, from time.Time, length time.Duration, n int) (all []evidence.Window, _ error) {
	for done := 0; done < n; done += windowsAtOnce {
		windows, err := r.page(ctx, from.Add(time.Duration(done)*length), length, min(n-done, windowsAtOnce))
		if err != nil {
			return all, err
		}
		all = append(all, windows...)
	}
	return all, nil
}

func (r *Reader) page(ctx context.Context, from time.Time, length time.Duration, n int) ([]evidence.Window, error) {
	from = from.Truncate(time.Millisecond)
	span := promv1.Range{Start: from.Add(-lookBack * length), End: from.Add(time.Duration(n) * length), Step: length}
	answer, err := r.client.queryRange(ctx, r.joint(), span)
	if err != nil {
		return nil, err
	}
	windows, matched := windowsOf(answer, span)
	for _, counter := range r.counters() {
		if !matched[counter] {
			return nil, fmt.Errorf("the query for %s matches nothing", counter)
		}
	}
	return windows[lookBack:], nil
}
