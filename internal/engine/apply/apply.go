// Package apply carries out a plan and records it.
//
// [Run] walks the plan's graph, hands each workload to its [strategy], and prunes if all went well.
// Every write to an app's objects passes the [writer], whose client holds the lock. It checks
// ownership at the write, and asks the guard before each delete.
package apply

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/graph"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
	"github.com/berth/berth/rollout"
)

// Env is what carrying out a plan needs.
type Env struct {
	// API refuses to write once the app's lock is lost.
	API *cluster.Client
	// Typed and Rollout are for following.
	Typed   kubernetes.Interface
	Rollout rollout.Options
	// Timeout bounds the rollout, and then the pruning.
	Timeout time.Duration
	// Parallel bounds how many existing workloads roll at once.
	Parallel int
	Report   Reporter
	Canary   CanaryEnv
}

// Reporter receives progress, from several goroutines. A name is that of a service or job, or Kind/name.
type Reporter interface {
	Applied(workload string, ref render.Ref, action plan.Action)
	Progress(name string, ref render.Ref, status rollout.Status)
	Log(name string, ref render.Ref, line string)
	Warning(name string, ref render.Ref, message string)
	Failed(Failure)
	// Printable masks secret values and escapes what a terminal would act on.
	Printable(text string) string
	// MaskDiff masks the two values of one of an object's differences. Either may be a secret's earlier value.
	MaskDiff(d fields.Difference, all []fields.Difference) (before, after string)
	// Command makes a kubectl or berth command name the cluster.
	Command(command string) string
}

// Run applies a plan in the order of its graph, follows it, and prunes unless something has failed.
// What has failed is in the result. An error means that the operation was interrupted.
func Run(ctx context.Context, env Env, p *plan.Plan, journal *Journal) (*Result, error) {
	x := newExecution(ctx, env, p, journal)
	defer x.close()
	if len(p.Canaries) > 0 {
		newConductor(x, journal).run(ctx, p.Graph())
	} else {
		x.timed(ctx, func(ctx context.Context) {
			x.prepare(ctx)
			x.walk(ctx, p.Graph(), func(*node) bool { return true }, true)
			journal.abandon()
		})
	}
	if result := x.tally.result(); ctx.Err() == nil && len(result.Failures) == 0 && !result.Paused && !p.Findings.Blocks() {
		x.timed(ctx, x.pruner.prune)
	}
	return x.tally.result(), context.Cause(ctx)
}

// execution is one pass over a plan. It decides when things happen, and its parts how.
type execution struct {
	env      Env
	plan     *plan.Plan
	tally    *tally
	writer   *writer
	follower *follower
	jobs     *jobRunner
	hooks    *hookRunner
	pruner   *pruner
	// turns holds a token for each workload that is rolling.
	turns chan struct{}
	// steered is the objects in which a canary has its weights.
	steered []render.Ref
}

func newExecution(ctx context.Context, env Env, p *plan.Plan, journal *Journal) *execution {
	x := &execution{env: env, plan: p, turns: make(chan struct{}, env.Parallel)}
	x.tally = newTally(ctx, env.Report, p)
	x.writer = &writer{api: env.API, plan: p, journal: journal, tally: x.tally}
	x.follower = newFollower(env, p, journal, x.tally)
	x.jobs = &jobRunner{plan: p, journal: journal, writer: x.writer, follower: x.follower, tally: x.tally}
	x.hooks = &hookRunner{plan: p, journal: journal, writer: x.writer, follower: x.follower, tally: x.tally}
	x.pruner = &pruner{plan: p, writer: x.writer, follower: x.follower, tally: x.tally}
	return x
}

func (x *execution) close() {
	x.tally.halt()
	x.follower.close()
}

// timed runs one phase within the timeout. To run out of time is a failure, and no interruption.
func (x *execution) timed(parent context.Context, phase func(context.Context)) {
	ctx, cancel := context.WithTimeout(parent, x.env.Timeout)
	defer cancel()
	phase(ctx)
	if ctx.Err() != nil && len(x.tally.result().Failures) == 0 {
		x.tally.requestFailed(nil, ctx.Err())
	}
}

func (x *execution) prepare(ctx context.Context) {
	x.follower.findUnhealthy(ctx)
	x.announce()
	if x.plan.Policy.RunJobs {
		x.jobs.expireLeftovers(ctx)
	}
}

// announce gives each workload that will change, and each job that will run, its first status.
func (x *execution) announce() {
	for _, s := range x.plan.Steps {
		if s.Writes() && s.Has(kinds.HasPods) && !s.NoWait && !x.follower.wasUnhealthy(s) {
			x.follower.waiting(s, "waiting")
		}
	}
	for _, r := range x.plan.Runs {
		x.follower.waiting(r.Step, "waiting")
	}
	for _, s := range x.plan.HookSteps() {
		if s.Has(kinds.RunsOnce) {
			x.follower.waiting(s, "waiting")
		}
	}
}

// walk runs each due node once those before it are done. The last walk of a plan also follows the custom resources.
func (x *execution) walk(ctx context.Context, nodes graph.Graph[*plan.Step], due func(*node) bool, last bool) {
	halted, stop := x.tally.untilHalt(ctx)
	defer stop()
	progress := newProgress(nodes, x.plan.Policy.HaltOnFailure)
	var all sync.WaitGroup
	defer all.Wait()
	awaited := map[*plan.Step]bool{}
	for _, node := range nodes {
		for _, s := range node.Awaits {
			awaited[s] = true
		}
	}
	for _, node := range nodes {
		all.Go(func() {
			defer progress.skip(node)
			if !due(node) {
				progress.setApplied(node, true)
				progress.setReady(node, true)
			} else if progress.awaitTurn(halted, node) {
				x.runNode(ctx, halted, node, progress)
			}
		})
		for _, s := range slices.Concat(node.Batches...) {
			if last && s.HasVerdict() && !s.Has(kinds.HasPods) && !s.Is(kinds.CRD) && !awaited[s] && s.Hook == nil && !slices.Contains(x.steered, s.Ref) {
				all.Go(func() {
					// Its controller, or a route's Service, may be in any other node.
					if progress.awaitAllApplied(halted, node) {
						x.follower.follow(halted, s)
					}
				})
			}
		}
	}
}

// runNode applies a node's objects and follows its workloads. A halt ends the waiting, but not a write or a job that has begun.
func (x *execution) runNode(ctx, halted context.Context, node *graph.Node[*plan.Step], progress *progress) {
	steps := slices.Concat(node.Batches...)
	if node.Hooks {
		ok := len(steps) == 0 || x.hooks.run(ctx, steps[0].Hook)
		progress.setApplied(node, ok)
		progress.setReady(node, ok)
		return
	}
	if node.Drained && slices.ContainsFunc(x.plan.Runs, func(r *plan.Run) bool { return graph.When(r.Job.When) == graph.After }) {
		x.follower.drain(halted)
	}
	if x.plan.Policy.Follow && slices.ContainsFunc(steps, x.needsTurn) {
		if !x.takeTurn(halted) {
			return
		}
		defer x.endTurn()
	}
	strategies := map[*plan.Step]strategy{}
	for _, s := range steps {
		strategies[s] = x.strategyOf(s)
	}
	applied := true
	for _, batch := range node.Batches {
		if applied || !x.plan.Policy.HaltOnFailure {
			applied = all(batch, (*plan.Step).Writes, func(s *plan.Step) bool { return x.start(ctx, s, strategies[s]) }) && applied
		}
	}
	progress.setApplied(node, applied)
	ready := all(steps, func(s *plan.Step) bool { return s.Has(kinds.HasPods) || s.Is(kinds.CRD) }, func(s *plan.Step) bool {
		return x.runOf(s) != nil || strategies[s].finish(halted, s)
	})
	ready = ready && all(node.Awaits, func(*plan.Step) bool { return true }, func(s *plan.Step) bool { return x.follower.follow(halted, s) })
	progress.setReady(node, applied && ready)
}

func (x *execution) start(ctx context.Context, s *plan.Step, how strategy) bool {
	if run := x.runOf(s); run != nil {
		return x.jobs.runRecorded(ctx, run)
	}
	err := how.start(ctx, s)
	if err != nil {
		x.tally.requestFailed(s.Object, err)
	}
	return err == nil
}

func (x *execution) runOf(s *plan.Step) *plan.Run {
	if i := slices.IndexFunc(x.plan.Runs, func(r *plan.Run) bool { return r.Step == s }); i >= 0 {
		return x.plan.Runs[i]
	}
	return nil
}

// needsTurn reports whether a step restarts pods. On the way back a broken workload does not queue,
// since those that hold the turns may be waiting for it. Nor does one that waits for another's claim.
func (x *execution) needsTurn(s *plan.Step) bool {
	broken := fields.Number(s.Live, "status", "readyReplicas") < fields.Number(s.Live, "status", "replicas")
	return s.Writes() && s.Restarts() > 0 && len(s.Prelude.Moves) == 0 && (x.plan.Policy.WaitForNeeds || !broken)
}

func (x *execution) takeTurn(halted context.Context) bool {
	select {
	case x.turns <- struct{}{}:
		if halted.Err() == nil && x.tally.halted.Err() == nil {
			return true
		}
		x.endTurn()
	case <-halted.Done():
	}
	return false
}

func (x *execution) endTurn() { <-x.turns }
