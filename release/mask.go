package release

import (
	"context"
	"slices"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/kinds"
)

// Masker returns a function that masks the values of the app's Secrets in all revisions that are
// kept. A Secret that is changed in place no longer has those that its running pods were started with.
// It also masks what was [render.Result.Sensitive] in the current revision.
func (c *Client) Masker(ctx context.Context, app App) (func(string) string, error) {
	return query(ctx, c, app, func(ctx context.Context, op *operation) (func(string) string, error) { return op.masker(ctx) })
}

func (op *operation) masker(ctx context.Context) (func(string) string, error) {
	h, err := op.revisions().history(ctx)
	if err != nil {
		return nil, err
	}
	changesInPlace := func(entry history.Entry) bool { return engine.Is(entry.Ref, kinds.Secret) && entry.Base == "" }
	if !slices.ContainsFunc(h.Ledger.Inventory, changesInPlace) {
		_, err := op.revisions().readIfSound(ctx, h, h.Index.Current())
		return op.report.secrets.Mask, err
	}
	return op.report.secrets.Mask, engine.Each(h.Index.Headers, func(header history.Header) error {
		state, err := op.revisions().readIfSound(ctx, h, &header)
		if state != nil && header.Number == h.Index.Current().Number {
			if err = state.Resolve(ctx, op.api, op.app.Namespace); err == nil {
				op.report.disclose(state)
			}
		}
		return err
	})
}
