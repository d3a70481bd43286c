package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/apply"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/shape"
	"github.com/berth/berth/render"
)

// ScaleOptions adjust [Client.Scale].
type ScaleOptions struct {
	Options
	// Replicas says how many pods each of some services is to have. A workload of a chart or under
	// `objects` goes by its name, or by Kind/name.
	Replicas map[string]int
	// Reset names the services that return to their descriptions' replicas. ResetAll means each one that is scaled.
	Reset    []string
	ResetAll bool
}

// Scale sets the replicas of some services, and follows that. They hold over deploys and rollbacks,
// until the description's own number changes or they are reset. It records a revision with the
// same objects, which is a good one even if the new pods do not come up.
func (c *Client) Scale(ctx context.Context, app App, opts ScaleOptions) (*Outcome, error) {
	op, err := c.begin(app, opts.Options)
	if err != nil {
		return nil, err
	}
	return op.change(ctx, verb{
		plan:     func(ctx context.Context) (*plan.Plan, error) { return op.planScale(ctx, opts) },
		carryOut: op.scale,
	})
}

func (op *operation) planScale(ctx context.Context, opts ScaleOptions) (*plan.Plan, error) {
	h, err := op.revisions().history(ctx)
	if err != nil {
		return nil, err
	} else if manager := h.Latest.Manager; manager != op.opts.Manager && !op.opts.TakeOver {
		return nil, &ManagedError{App: App(op.app), Manager: manager}
	}
	if trial := h.Ledger.Canary; trial.IsActive() && trial.Rolled {
		return nil, op.report.refuse(engine.Problem.Of(diag.CanaryInProgress, "revision %d is half promoted", h.Latest.Number).Cured("deploy it again or roll back, and then scale"))
	}
	state, err := op.trial.readRunning(ctx, h, h.Index.Current())
	if err != nil {
		return nil, err
	}
	// A revision that has failed is not recorded again, which would make a good one of it.
	policy := engine.Policy{
		FromHistory: true, ReplicasOnly: true, NewRevision: h.IsSettled(), Preflight: true, Follow: true,
		ResetScales: opts.ResetAll, Scales: map[render.Ref]*int64{},
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(opts.Replicas)), opts.Reset) {
		o, err := op.findScalable(state, name)
		if err != nil {
			return nil, err
		}
		if trial := h.Ledger.Canary; trial.IsActive() && slices.Contains(trial.Temporary, o.Ref) {
			return nil, op.report.refuse(engine.Problem.Of(diag.CanaryInProgress, "%s is a canary, whose steps set its replicas", o.Ref).Cured("scale " + o.Workload))
		}
		if replicas, given := opts.Replicas[name]; !given {
			policy.Scales[o.Ref] = nil
		} else if policy.Scales[o.Ref] = new(int64(replicas)); replicas < 0 {
			return nil, fmt.Errorf("%s cannot have %d replicas", o.Ref, replicas)
		} else if replicas == 0 && h.Ledger.Canary.Includes(o.Workload) {
			return nil, op.report.refuse(duringCanary(h, "the stable share of the traffic would reach no pod"))
		}
	}
	for _, o := range state.Objects {
		_, named := policy.Scales[o.Ref]
		o.Held = !named && (!opts.ResetAll || h.Entries[o.Ref].Scale == nil)
	}
	return op.prepare(ctx, request{policy: policy, desired: state, history: h})
}

func (op *operation) findScalable(state *desired.State, name string) (*desired.Object, error) {
	var known []string
	for _, o := range state.Objects {
		if !o.Has(kinds.Rolls) {
			continue
		}
		if known = append(known, state.NameOf(o)); state.NameOf(o) != name && o.Ref.Name != name {
			continue
		}
		scaler := slices.IndexFunc(state.Objects, func(other *desired.Object) bool { return plan.ScaleTarget(other.Manifest) == o.Ref })
		switch problem := func(why, cure string) error {
			return op.report.refuse(engine.Problem.Of(diag.NotScalable, "%s %s", state.NameOf(o), why).Cured(cure))
		}; {
		case o.Is(kinds.DaemonSet):
			return nil, problem("has one pod on each node", "choose its nodes in the description")
		case scaler >= 0 && state.Objects[scaler].Workload != "":
			return nil, problem("is autoscaled, and the autoscaler would undo that", "raise replicas.min in the description, and deploy with --only "+o.Workload)
		case scaler >= 0:
			return nil, problem("is scaled by "+state.Objects[scaler].Ref.String()+", which would undo that", "raise the minimum there")
		case state.Workload(o.Workload).Scaled:
			return nil, problem("leaves its replicas to others", "use "+op.report.Command(fmt.Sprintf("kubectl scale %s -n %s --replicas N", o.Ref, o.Ref.Namespace)))
		}
		return o, nil
	}
	return nil, fmt.Errorf("service %q %w in %s; %s", name, ErrNotFound, op.app, diag.Printable(shape.Suggest(name, known).Cure))
}

func (op *operation) scale(ctx context.Context, accepted proposal) (*Outcome, error) {
	p := accepted.plan
	if !p.Policy.NewRevision {
		return op.repair(ctx, accepted)
	}
	env, err := op.env(p.Desired)
	if err != nil {
		return nil, err
	}
	var changes []string
	for _, s := range p.Steps {
		if name := p.Desired.NameOf(s.Object); !s.Held && s.Scale != nil {
			changes = append(changes, fmt.Sprintf("%s=%d", name, s.Scale.Replicas))
		} else if !s.Held {
			changes = append(changes, name+" as described")
		}
	}
	current := p.History().Index.Current()
	journal, err := op.openRevision(ctx, p, history.Summary{Commit: current.Commit, Dirty: current.Dirty, Note: "scale " + strings.Join(changes, ", "), SameContent: true})
	if err != nil {
		return nil, err
	}
	result, interruption := apply.Run(ctx, env, p, journal)
	outcome, err := op.conclude(accepted, result, interruption)
	journal.Succeed(p, result.Unhealthy)
	return outcome, cmp.Or(err, op.closeRevision(ctx, journal, outcome, err, true))
}
