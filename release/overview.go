package release

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/rollout"
)

// appsAtOnce is how many statuses [Client.Overview] reads at a time.
const appsAtOnce = 8

// Health is a [Status] in one word.
type Health string

// The words for an app's health.
const (
	Healthy       Health = "healthy"
	NotReady      Health = "not-ready" // as in any rollout: nothing has gone wrong so far
	Unhealthy     Health = "unhealthy"
	UnknownHealth Health = "unknown" // the status could not be read
)

func healthOf(workloads []WorkloadStatus) Health {
	troubled := func(w WorkloadStatus) bool {
		return w.State == rollout.Failed || w.State != rollout.Ready && len(w.Warnings) > 0
	}
	switch {
	case !slices.ContainsFunc(workloads, func(w WorkloadStatus) bool { return w.State != rollout.Ready }):
		return Healthy
	case slices.ContainsFunc(workloads, troubled):
		return Unhealthy
	}
	return NotReady
}

// AppOverview is an app's latest revision, and how the app is doing.
type AppOverview struct {
	Revision
	Health Health `json:"health,omitempty"`
	// Unready names the workloads that are not ready.
	Unready []string `json:"unready,omitempty"`
	// HealthError says why the health is unknown.
	HealthError string `json:"healthError,omitempty"`
}

// Overview is [Client.List] with each app's health, which costs a [Client.Status] for each.
func (c *Client) Overview(ctx context.Context, namespace string) ([]AppOverview, error) {
	latest, err := c.List(ctx, namespace)
	if err != nil {
		return nil, err
	}
	apps := make([]AppOverview, len(latest))
	var group errgroup.Group
	group.SetLimit(appsAtOnce)
	for i, revision := range latest {
		group.Go(func() error {
			app := &apps[i]
			app.Revision = revision
			status, err := c.Status(ctx, App{Name: revision.App, Namespace: revision.Namespace})
			if err != nil {
				app.Health, app.HealthError = UnknownHealth, diag.Printable(err.Error())
				return ctx.Err()
			}
			app.Health = status.Health
			for _, w := range status.Workloads {
				if w.State != rollout.Ready {
					app.Unready = append(app.Unready, w.Name)
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return apps, nil
}
