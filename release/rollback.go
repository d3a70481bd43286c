package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/observe"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/render"
)

// rollbackPolicy runs no job but a chart's rollback hooks, and waits for no `needs`, since what it restores has run together
// before. It goes on past a failure, and then prunes nothing.
func rollbackPolicy(opts RollbackOptions) engine.Policy {
	return engine.Policy{
		FromHistory: true, NewRevision: true, Preflight: true, Follow: true,
		Hooks: engine.HooksOfRollback, Prune: engine.PruneDropped, Replace: opts.Replace,
	}
}

// Rollback records a new revision with the objects of an earlier one, and follows it. It never
// runs or undoes a job, and never deletes or reverts a claim, a namespace or a CRD. A plan that
// touches RBAC or anything outside the namespace has [Plan.Risks].
func (c *Client) Rollback(ctx context.Context, app App, opts RollbackOptions) (*Outcome, error) {
	op, err := c.begin(app, opts.Options)
	if err != nil {
		return nil, err
	}
	var goal *history.Header
	return op.change(ctx, verb{
		plan: func(ctx context.Context) (p *plan.Plan, err error) {
			if p, goal, err = op.planGoingBack(ctx, opts); err == nil {
				opts.Revision = &goal.Number // if another rollback gets in between, this one does not go back a further step
			}
			return p, err
		},
		carryOut: func(ctx context.Context, accepted proposal) (*Outcome, error) {
			note := history.RollbackNote(goal.Number, noteOfPart(opts.Only))
			return op.revise(ctx, accepted, history.Summary{Commit: goal.Commit, Dirty: goal.Dirty, Note: note})
		},
	})
}

// PlanRollback says what Rollback would do. It changes nothing. A plan with problems is no error: see [Plan.Err].
func (c *Client) PlanRollback(ctx context.Context, app App, opts RollbackOptions) (*Plan, error) {
	op, err := c.begin(app, opts.Options)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, op.timeout(nil))
	defer cancel()
	p, goal, err := op.planGoingBack(ctx, opts)
	if err != nil {
		return nil, op.public(err)
	}
	shown := op.report.describe(p)
	shown.Goal = new(revisionOf(*goal))
	return shown, nil
}

func (op *operation) planGoingBack(ctx context.Context, opts RollbackOptions) (*plan.Plan, *history.Header, error) {
	h, err := op.revisions().history(ctx)
	if err != nil {
		return nil, nil, err
	}
	goal, err := op.revisions().findGoal(ctx, h, opts)
	if err != nil {
		return nil, nil, err
	}
	p, err := op.planRollback(ctx, h, goal, opts)
	if err == nil && opts.Revision == nil {
		p.Findings.Add(op.revisions().backAndForth(h.Index, goal.Number, opts.Only)...)
	}
	return p, goal, err
}

func (r revisions) findGoal(ctx context.Context, h *observe.History, opts RollbackOptions) (*history.Header, error) {
	index, number := h.Index, opts.Revision
	if number != nil {
		if goal := index.Find(*number); goal != nil {
			return goal, nil
		}
		return nil, r.notFound(*number)
	}
	if len(opts.Only) > 0 {
		return r.lastOther(ctx, h, opts.Only)
	}
	from := index.Current()
	for from.SameContent && index.GoodBefore(from.Number) != nil {
		from = index.GoodBefore(from.Number)
	}
	if goal := index.GoodBefore(from.Number); goal != nil {
		return goal, nil
	}
	return nil, fmt.Errorf("an earlier good revision of %s was %w; %s lists those that are kept", r.app, ErrNotFound, r.report.suggest("history"))
}

func (op *operation) planRollback(ctx context.Context, h *observe.History, goal *history.Header, opts RollbackOptions) (*plan.Plan, error) {
	state, err := op.revisions().read(ctx, h, goal)
	if err != nil {
		return nil, err
	}
	if err := engine.IgnoreForbidden(op.revisions().learnLiveSecrets(ctx)); err != nil {
		return nil, err
	}
	// A rollback must also work when it is today's revision that is damaged.
	if today, err := op.revisions().read(ctx, h, h.Index.Current()); err == nil {
		state.AlsoIgnore(today)
	} else if _, damaged := errors.AsType[*history.Error](err); !damaged && !errors.Is(err, history.ErrGone) {
		return nil, err
	}
	var secrets engine.Findings
	if !opts.WithSecrets {
		if secrets, err = op.revisions().keepTodaysSecrets(ctx, h, state, goal.Number, opts.Only); err != nil {
			return nil, err
		}
	}
	if len(opts.Only) > 0 {
		if state, err = op.revisions().onlyPart(ctx, h, state, opts.Only); err != nil {
			return nil, err
		}
	}
	p, err := op.prepare(ctx, request{policy: rollbackPolicy(opts), desired: state, history: h})
	if err == nil {
		p.Findings.Add(slices.Concat(secrets, jobsSince(h.Index, goal.Number), objections(p, goal, opts.Force))...)
	}
	return p, err
}

// keepTodaysSecrets gives an earlier revision today's secret values, so that a revoked password does not come back with it.
func (r revisions) keepTodaysSecrets(ctx context.Context, h *observe.History, state *desired.State, goal int, only []string) (findings engine.Findings, _ error) {
	if !state.HasSecrets() {
		return nil, nil
	}
	today, err := r.readToday(ctx, h)
	if err != nil {
		return nil, err
	}
	rotations, err := state.Rotations(ctx, r.store.API, today, func(ref render.Ref) bool { return h.Entries[ref].Digest != "" })
	if err != nil {
		return nil, err
	}
	for _, rotation := range rotations {
		var f engine.Finding
		switch {
		case rotation.New != nil:
			f = engine.Warning.Of(diag.SecretsDiffer, "the secret %s differs from that of revision %d, and keeps today's values", rotation.Name(), goal).
				CuredBy(diag.Remedy{Command: rollbackCommand(r.app, goal, only, "--with-secrets")}, "to bring back the old ones, run")
			if err := state.Rotate(rotation, func(*desired.Object) bool { return true }); err != nil {
				return nil, err
			}
		case rotation.Old.Base != "":
			f = engine.Warning.Of(diag.SecretsDiffer, "today's revision has no such secret, so the old values are used").About(rotation.Old.Ref, diag.Position{})
		default:
			f = engine.Problem.Of(diag.SecretsDiffer, "it no longer exists, so it has no values of today").About(rotation.Old.Ref, diag.Position{}).
				CuredBy(diag.Remedy{Flag: "--with-secrets"}, "pass --with-secrets to bring back the old ones")
		}
		findings.Add(f)
	}
	return findings, nil
}

func rollbackCommand(app engine.App, goal int, only []string, flags ...string) string {
	words := []string{"rollback", strconv.Itoa(goal)}
	for _, name := range only {
		words = append(words, "--only", name)
	}
	return appCommand(app, append(words, flags...)...)
}

func jobsSince(index history.Index, goal int) (findings engine.Findings) {
	ran := map[string][]string{}
	for _, h := range index.Headers {
		for _, job := range h.Jobs {
			if h.Number > goal {
				ran[job.Name] = append(ran[job.Name], strconv.Itoa(h.Number))
			}
		}
	}
	for _, job := range slices.Sorted(maps.Keys(ran)) {
		findings.Add(engine.Warning.Of(diag.JobNotUndone, "%s had already run in revision %s; it is not undone", job, strings.Join(ran[job], " and ")))
	}
	return findings
}

// objections returns what speaks against going back. --force makes warnings of it.
func objections(p *plan.Plan, goal *history.Header, force bool) (findings engine.Findings) {
	hazards := plan.Hazards(p, goal.Number)
	if goal.State != history.Succeeded {
		hazards = append(hazards, plan.Hazard{Code: diag.NeverSucceeded, Message: fmt.Sprintf("revision %d never succeeded", goal.Number), Grave: true})
	}
	for _, hazard := range hazards {
		if hazard.Grave && !force {
			findings.Add(engine.Problem.Of(hazard.Code, "%s", hazard.Message).CuredBy(diag.Remedy{Flag: "--force"}, "pass --force to go back all the same"))
		} else {
			findings.Add(engine.Warning.Of(hazard.Code, "%s", hazard.Message))
		}
	}
	return findings
}
