package compose

import (
	"cmp"
	"time"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/spec"
)

// health makes no liveness probe, since Docker restarts no container for being unhealthy.
func (c *converter) health(w *workload) {
	const usualInterval, usualTimeout, usualFailures, usualStartInterval = 30 * time.Second, 30 * time.Second, 3, 5 * time.Second
	from := w.from.HealthCheck
	switch {
	case from == nil, from.Disable, len(from.Test) > 0 && from.Test[0] == "NONE":
		return
	case w.job != nil:
		w.note("healthcheck", diag.LeftOut, "a job is judged by its exit code, so its healthcheck is left out",
			"have it exit with an error when it fails")
		return
	case len(from.Test) < 2:
		w.note("healthcheck", diag.LeftOut, "Kubernetes does not run an image's own HEALTHCHECK",
			"write its command as health: {exec: [...]}")
		return
	}
	or := func(d *types.Duration, usual time.Duration) *time.Duration {
		if d == nil || *d <= 0 {
			return &usual
		}
		return wholeSeconds(*d)
	}
	check := spec.Check{Exec: c.commands.execLine(w, from.Test[1:], from.Test[0] == "CMD-SHELL"), Timeout: or(from.Timeout, usualTimeout)}
	for i, word := range check.Exec {
		check.Exec[i] = literal(word)
	}
	if from.Interval != nil {
		check.Period = or(from.Interval, usualInterval)
	}
	if from.Retries != nil {
		check.Failures = int32(min(*from.Retries, 1<<20))
	}
	if w.main.Health = (&spec.Health{Check: check, Live: &spec.Check{None: true}}); from.StartPeriod == nil {
		if c.harden {
			w.main.Health.Startup = &spec.Check{None: true}
		}
		return
	}
	// A startup probe ends the container where Docker only calls it unhealthy, so it waits twice as long.
	period := or(from.StartInterval, usualStartInterval)
	allowed := 2 * (*or(from.StartPeriod, 0) + *or(from.Interval, usualInterval)*time.Duration(cmp.Or(check.Failures, usualFailures)))
	allowed = max(allowed, time.Minute)
	w.main.Health.Startup = &spec.Check{Period: period, Failures: int32(allowed / *period) + 1}
}
