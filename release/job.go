package release

import (
	"context"

	"github.com/berth/berth/render"
)

// Job returns a job as the current revision has it, or the stable one during a canary. It starts nothing.
func (c *Client) Job(ctx context.Context, app App, name string) (*render.Job, error) {
	return query(ctx, c, app, func(ctx context.Context, op *operation) (*render.Job, error) {
		_, w, err := op.findJob(ctx, name)
		return w.Job, err
	})
}
