// Package plan works out what an operation will do, from the desired state, a snapshot and a policy.
//
// It writes nothing. An object that is as the inventory says costs no request; any other is tried in a
// dry run, so the plan shows the server's own defaults and errors.
package plan

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/guard"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/observe"
	"github.com/berth/berth/internal/graph"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
)

// Input is what a plan is made from.
type Input struct {
	App      engine.App
	Policy   engine.Policy
	Desired  *desired.State
	Snapshot *observe.Snapshot
	// Caller names whose permissions count, as findings say it: "you", or an account.
	Caller string
	// Previous returns the manifests that berth has last applied for an object, or all that the history has. It may be nil.
	Previous func(ref render.Ref, all bool) ([]*unstructured.Unstructured, error)
	// ReadStable returns the last good revision, resolved. It is called only for a canary.
	ReadStable func() (*desired.State, error)
	// Created holds what the deploy being undone has created, for [engine.PruneCreated].
	Created map[render.Ref]bool
}

// Plan is the changes of one operation.
type Plan struct {
	Input
	// Steps has one for each desired object, changed or not.
	Steps    []*Step
	Removals []*Removal
	Runs     []*Run
	Hooks    []*HookRun
	// Leftovers are no longer desired, and stay in the cluster and in the inventory. Kept is those
	// of them that were seen to exist and that the user is told of.
	Leftovers []history.Entry
	Kept      []render.Ref
	// Writers is the ledger's list, brought up to date.
	Writers  []history.Writer
	Findings engine.Findings

	// Canaries are tried against Stable before their services roll.
	Canaries []*Canary
	Stable   *desired.State
	// ResumesCanary says that they are the latest revision's, which goes on. AbortsCanary says that
	// that revision's must be aborted first, and the plan made again.
	ResumesCanary, AbortsCanary bool

	byRef map[render.Ref]*Step
	// leftBehind holds the claims in whose place the plan starts a workload on an empty volume.
	leftBehind []render.Ref
}

// New returns a plan in which every step leaves its object as it is.
func New(in Input) *Plan {
	p := &Plan{Input: in, byRef: make(map[render.Ref]*Step, len(in.Desired.Objects)), Writers: in.Snapshot.History.Ledger.Writers}
	for _, o := range in.Desired.Objects {
		s := &Step{Object: o, Live: in.Snapshot.Live.Objects[o.Ref]}
		s.Entry, s.Known = in.Snapshot.History.Entries[o.Ref]
		s.foldRepeats()
		s.holdScale(p)
		p.Steps, p.byRef[o.Ref] = append(p.Steps, s), s
	}
	return p
}

// Make returns the plan. What stands in its way is among its findings, and is no error.
func Make(ctx context.Context, api engine.DryRunner, in Input) (*Plan, error) {
	p := New(in)
	if denied := in.Snapshot.HistoryDenied; denied != nil {
		p.Findings.Add(engine.Forbidden(render.Ref{}, diag.Position{}, denied))
	}
	p.Findings.Add(checkStage(p)...)
	p.Findings.Add(markReplacements(p)...)
	if err := meetCanary(p); err != nil {
		return nil, err
	}
	if err := planSteps(ctx, api, p); err != nil {
		return nil, err
	}
	if err := planCanaries(p); err != nil {
		return nil, err
	}
	g := newGuard(api, p)
	for _, decide := range []func(context.Context, *guard.Guard, *Plan) error{
		guardReplacements, guardScaleDowns, planRemovals, planTakeovers, readdressRemovals, planHandovers,
		findEmptyVolumes, findSharedVolumes, findSwappedValues, findReplacedValues, findWriters,
	} {
		if err := decide(ctx, g, p); err != nil {
			return nil, err
		}
	}
	planRuns(p)
	if err := cmp.Or(AddHooks(ctx, api, p), planMoves(ctx, g, p)); err != nil {
		return nil, err
	}
	p.Findings.Add(slices.Concat(warnOfDroppedHooks(p), warnOfUpgrades(p), findRisks(p), lostValues(p))...)
	if p.ResumesCanary {
		p.Findings = slices.DeleteFunc(p.Findings, wasAccepted)
	}
	return p, nil
}

// newGuard returns a guard that predicts: it sees the workloads as they will be.
func newGuard(api engine.Reader, p *Plan) *guard.Guard {
	g := &guard.Guard{API: api, App: p.App, Policy: p.Policy, Staying: p.Staying()}
	for _, s := range p.Steps {
		if s.Has(kinds.HasPods) && (s.Changes() || s.Has(kinds.Rolls) || s.Is(kinds.CronJob)) {
			g.Planned = append(g.Planned, s.Manifest)
		}
	}
	return g
}

// History returns the history that the plan was made from.
func (p *Plan) History() *observe.History { return p.Snapshot.History }

// Step returns an object's step, or nil if the object is not desired.
func (p *Plan) Step(ref render.Ref) *Step { return p.byRef[ref] }

// Staying returns the app's live objects that are desired or left over.
func (p *Plan) Staying() (staying []*unstructured.Unstructured) {
	for _, s := range p.Steps {
		if s.Live != nil {
			staying = append(staying, s.Live)
		}
	}
	for _, entry := range p.Leftovers {
		if live := p.Snapshot.Live.Objects[entry.Ref]; live != nil {
			staying = append(staying, live)
		}
	}
	return staying
}

// CreatesNamespace reports whether a namespace is yet to be created by this operation.
func (p *Plan) CreatesNamespace(name string) bool {
	if name == p.App.Namespace {
		return p.Snapshot.Namespace.Missing && p.Policy.Prune != engine.PruneAll
	}
	ref := engine.Ref(kinds.Namespace, "", name)
	return p.byRef[ref] != nil && p.Snapshot.Live.Objects[ref] == nil
}

// ChangesObjects leaves out generated configs that have outlived their use, which go along with other work.
func (p *Plan) ChangesObjects() bool {
	return p.CreatesNamespace(p.App.Namespace) || slices.ContainsFunc(p.Steps, (*Step).Changes) ||
		slices.ContainsFunc(p.Removals, func(r *Removal) bool { return !r.Expired })
}

// IsIdle reports whether there is nothing to write, not even a revision.
func (p *Plan) IsIdle(manager string) bool {
	if p.ChangesObjects() || len(p.Runs)+len(p.Hooks) > 0 || slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Stale }) {
		return false
	}
	h := p.History()
	return p.Policy.DriftOnly || p.Policy.Scales != nil && p.Policy.Prune == engine.PruneNothing || p.Policy.NewRevision && h.IsSettled() && h.Ledger.Digest == p.Desired.Digest && h.Latest.Manager == manager
}

// Graph orders the steps, with those of the runs and the hooks.
func (p *Plan) Graph() graph.Graph[*Step] {
	members := make([]graph.Member[*Step], 0, len(p.Steps)+len(p.Runs))
	for _, s := range p.Steps {
		members = append(members, graph.Member[*Step]{Value: s, Object: s.Manifest, Group: cmp.Or(s.Workload, s.Group)})
	}
	running := map[string]bool{}
	for _, r := range p.Runs {
		running[r.Workload] = true
		members = append(members, graph.Member[*Step]{Value: r.Step, Object: r.Manifest, Group: r.Workload})
	}
	for _, s := range p.HookSteps() {
		member := graph.Member[*Step]{Value: s, Object: s.Manifest, Group: s.Group, Hook: graph.After}
		if s.Hook.Event.IsPre() {
			member.Hook = graph.Before
		}
		members = append(members, member)
	}
	groups := make([]graph.Group, len(p.Desired.Workloads))
	for i, w := range p.Desired.Workloads {
		groups[i] = graph.Group{Name: w.Name, Urgent: !p.Policy.WaitForNeeds}
		if p.Policy.WaitForNeeds {
			groups[i].Needs = w.Needs
		}
		if desired.IsHook(w) {
			groups[i].When, groups[i].Skipped = graph.When(w.Job.When), !running[w.Name]
		}
	}
	for _, g := range p.Desired.Groups {
		group := graph.Group{Name: g.Name, Sort: graph.Named, Urgent: !p.Policy.WaitForNeeds}
		if g.Release.Inputs != "" {
			group.Sort = graph.Chart
		}
		if p.Policy.WaitForNeeds {
			group.Needs = g.Needs
		}
		groups = append(groups, group)
	}
	return graph.New(members, groups)
}

// Adopted returns the objects that the plan takes over, as they were found.
func (p *Plan) Adopted() (found []history.Object) {
	for _, s := range p.Steps {
		if s.Found != nil {
			found = append(found, *s.Found)
		}
	}
	return found
}
