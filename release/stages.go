package release

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/observe"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/engine/preflight"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
)

// request is what a verb asks the stages for.
type request struct {
	policy  engine.Policy
	desired *desired.State
	// history is nil if it is to be read.
	history *observe.History
	// created is for [engine.PruneCreated].
	created map[render.Ref]bool
	// findings are those of rendering its charts.
	findings engine.Findings
}

// prepare runs the stages that only read: observe, plan and preflight. If there is nothing to do, it makes no dry run.
func (op *operation) prepare(ctx context.Context, r request) (*plan.Plan, error) {
	op.report.learn(r.desired)
	snapshot, err := observe.Take(ctx, op.api, observe.Request{App: op.app, Policy: r.policy, Desired: r.desired, History: r.history})
	if err != nil {
		return nil, err
	}
	if latest := snapshot.History.Latest; latest != nil && latest.Manager != op.opts.Manager && !op.opts.TakeOver {
		return nil, &ManagedError{App: App(op.app), Manager: latest.Manager}
	}
	op.report.disclose(r.desired)

	var mu sync.Mutex
	var warnings []string
	ctx = cluster.WithWarnings(ctx, func(text string) {
		op.report.isNews("", op.report.Printable(text)) // the write will bring it again
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, text)
	})
	p, err := plan.Make(ctx, op.api, plan.Input{
		App: op.app, Policy: r.policy, Desired: r.desired, Snapshot: snapshot, Created: r.created,
		Caller: op.caller, Previous: op.revisions().previous(ctx, snapshot.History),
		ReadStable: func() (*desired.State, error) {
			return op.revisions().readResolved(ctx, snapshot.History, snapshot.History.LastGood())
		},
	})
	if err != nil {
		return nil, err
	}
	p.Findings.Add(r.findings...)
	for _, s := range p.Steps {
		if s.Generates() {
			op.report.secrets.Learn(s.Manifest)
		}
	}
	if quotesLiveValue(p) {
		if err := op.revisions().learnWhatRuns(ctx, snapshot.History); err != nil {
			return nil, err
		}
	}
	if r.policy.NewRevision && !r.policy.FromHistory {
		p.Findings.Add(op.report.olderImages(p)...)
	}
	if p.IsIdle(op.opts.Manager) {
		p.Removals = nil
	} else if r.policy.Preflight {
		var found, unreadable engine.Findings
		err = engine.Together(ctx, op.findUser, func(ctx context.Context) (err error) {
			found, err = preflight.Run(ctx, op.api, p)
			return err
		}, func(ctx context.Context) error { return op.revisions().checkLastGood(ctx, p) }, func(ctx context.Context) error {
			unreadable = op.trial.checkMetrics(ctx, p)
			return nil
		})
		p.Findings.Add(slices.Concat(found, unreadable)...)
	}
	for _, warning := range preflight.WithoutRepeats(warnings, p.Findings) {
		p.Findings.Add(engine.Warning.Of(diag.ServerWarning, "%s", warning))
	}
	return p, err
}

// quotesLiveValue reports whether a plan quotes a live value that an earlier secret of the app may
// have fed, such as an argument. The description no longer tells.
func quotesLiveValue(p *plan.Plan) bool {
	quotes := func(d fields.Difference) bool {
		return d.Before != "" && !strings.HasSuffix(d.Path, ".image") && !strings.Contains(d.Path, "metadata.labels")
	}
	return slices.ContainsFunc(p.Steps, func(s *plan.Step) bool { return !s.Is(kinds.Secret) && slices.ContainsFunc(s.Differences, quotes) })
}

// prepareCurrent returns a plan that leaves the current revision as it is, for the verbs that work on what runs.
func (op *operation) prepareCurrent(ctx context.Context, policy engine.Policy, lister observe.Lister, wanted func(*desired.Object) bool) (*plan.Plan, error) {
	h, err := op.revisions().history(ctx)
	if err != nil {
		return nil, err
	}
	state, err := op.trial.readRunning(ctx, h, h.Index.Current())
	if err != nil {
		return nil, err
	}
	if err := state.Resolve(ctx, op.api, op.app.Namespace); err != nil {
		return nil, err
	}
	op.report.disclose(state)
	var objects []*desired.Object
	for _, o := range state.Objects {
		if wanted(o) {
			objects = append(objects, o)
		}
	}
	snapshot := &observe.Snapshot{History: h, Live: observe.NewLive()}
	lister.API, lister.App = op.api, op.app
	err = engine.Together(ctx, op.revisions().learnLiveSecrets, func(ctx context.Context) error { return lister.Add(ctx, snapshot.Live, observe.WantedBy(objects)) })
	return plan.New(plan.Input{App: op.app, Policy: policy, Desired: state, Snapshot: snapshot}), err
}

func (op *operation) findUser(ctx context.Context) error {
	if op.opts.User == "" {
		op.opts.User = op.api.User(ctx)
	}
	return nil
}
