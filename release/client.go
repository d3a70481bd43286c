package release

import (
	"context"
	"errors"

	"k8s.io/client-go/rest"

	"github.com/berth/berth/render"
)

var errUnwritten = errors.New("release: not written yet")

// Client works on the apps of one cluster. It is safe for concurrent use.
type Client struct{}

// New returns a client. It makes no request and is cheap, so there may be one for each identity.
func New(config *rest.Config) (*Client, error) { return &Client{}, nil }

// Plan says what Deploy would do. It changes nothing. A plan with problems is no error: see [Plan.Err].
func (c *Client) Plan(ctx context.Context, app *render.Result, opts DeployOptions) (*Plan, error) {
	return nil, errUnwritten
}

// Compare returns how the app differs from a past revision. It reads only the history.
func (c *Client) Compare(ctx context.Context, app *render.Result, revision int) (*Plan, error) {
	return nil, errUnwritten
}

// Deploy plans, applies, follows and prunes, and rolls back on failure.
func (c *Client) Deploy(ctx context.Context, app *render.Result, opts DeployOptions) (*Outcome, error) {
	return nil, errUnwritten
}

// Rollback records a new revision with the objects of an earlier one, and follows it. It runs no job.
func (c *Client) Rollback(ctx context.Context, app App, opts RollbackOptions) (*Outcome, error) {
	return nil, errUnwritten
}

// Repair puts back the objects of the last good revision that were edited or deleted by hand. It
// leaves alone what a failed deploy still has in place, records no revision, runs no job, deletes
// nothing and does not wait for rollouts. Without drift it writes nothing.
func (c *Client) Repair(ctx context.Context, app App, opts Options) (*Outcome, error) {
	return nil, errUnwritten
}

// Delete removes an app's objects and history, and waits until they are gone.
func (c *Client) Delete(ctx context.Context, app App, opts DeleteOptions) (*Outcome, error) {
	return nil, errUnwritten
}

// Run starts a job of the current revision and follows it to its end, with its log.
func (c *Client) Run(ctx context.Context, app App, job string, opts Options) (*Outcome, error) {
	return nil, errUnwritten
}

// Restart replaces the pods of the named services, or of all if none is named, and follows that.
func (c *Client) Restart(ctx context.Context, app App, services []string, opts Options) (*Outcome, error) {
	return nil, errUnwritten
}

// Status says how an app is doing. An unhealthy app is no error.
func (c *Client) Status(ctx context.Context, app App) (*Status, error) { return nil, errUnwritten }

// History returns an app's revisions, oldest first.
func (c *Client) History(ctx context.Context, app App) ([]Revision, error) { return nil, errUnwritten }

// List returns the latest revision of each app in a namespace, or in all if that is empty.
func (c *Client) List(ctx context.Context, namespace string) ([]Revision, error) {
	return nil, errUnwritten
}
