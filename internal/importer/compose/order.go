package compose

import (
	"maps"
	"slices"
	"time"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/berth/berth/diag"
)

// usualRetries is how often Kubernetes tries a Job again unless it is told.
const usualRetries = 6

// needs converts depends_on. berth waits until a service is ready or a job has ended, which is more than
// service_started asks of those that have a healthcheck or an end. For them, it waits for what they wait for.
func (r *roster) needs(w *workload) {
	var unawaited []string
	seen := map[string]bool{}
	var add func(of *workload)
	add = func(of *workload) {
		for _, name := range sortedKeys(of.from.DependsOn) {
			switch other := r.byName[name]; {
			case other == nil || other.job != nil && other.job.When == "":
				of.note("depends_on", diag.LeftOut, "the wait for "+name+" is left out, since no deploy runs it", "see to it that it has run")
			case of.from.DependsOn[name].Condition != types.ServiceConditionStarted || other.job == nil && !other.hasHealthcheck():
				w.pod.Needs = append(w.pod.Needs, other.name)
			case !seen[name]:
				seen[name], unawaited = true, append(unawaited, other.name)
				add(other)
			}
		}
	}
	add(w)
	// Compose goes on when a container that came too early fails, and a deploy does not.
	if w.isDeployedJob() && w.job.Retries != nil && *w.job.Retries == 0 &&
		slices.ContainsFunc(slices.Collect(maps.Values(w.from.DependsOn)), func(d types.ServiceDependency) bool { return d.Condition == types.ServiceConditionStarted }) {
		w.job.Retries = new(int32(usualRetries))
	}
	slices.Sort(w.pod.Needs)
	if w.pod.Needs = slices.Compact(w.pod.Needs); !slices.ContainsFunc(unawaited, func(name string) bool { return !slices.Contains(w.pod.Needs, name) }) {
		return
	}
	w.note("depends_on", diag.BehaviorChanged,
		"a depends_on that asks only for a start does not wait for a healthcheck or a job, so the deploy bears with early failures",
		"to wait, add the name to `needs`")
	if w.service != nil {
		w.service.Rollout.Patience.Crash = new(5 * time.Minute)
	}
}

// placeJobs makes a `before` job of each that holds up nothing by it. Compose starts whatever does not
// depend on a job beside it, and the job may well wait for that.
func (r *roster) placeJobs() {
	needed := map[*workload]map[*workload]bool{}
	for _, w := range r.byName {
		needed[w] = r.awaited(w)
	}
	for _, w := range r.ordered() {
		if w.isDeployedJob() && !slices.ContainsFunc(r.ordered(), func(other *workload) bool {
			runs := other.job == nil || other.job.When != ""
			return other != w && runs && !needed[w][other] && !needed[other][w]
		}) {
			w.job.When = "before"
		}
	}
}

// awaited returns all that is ready before a workload starts.
func (r *roster) awaited(w *workload) map[*workload]bool {
	return reachable(w, func(from *workload) (next []*workload) {
		for _, name := range from.pod.Needs {
			next = append(next, r.renamed[name])
		}
		return next
	})
}

func reachable(start *workload, next func(*workload) []*workload) map[*workload]bool {
	seen := map[*workload]bool{}
	for queue := next(start); len(queue) > 0; queue = queue[1:] {
		if !seen[queue[0]] {
			seen[queue[0]], queue = true, append(queue, next(queue[0])...)
		}
	}
	return seen
}
