package chart

import (
	"context"

	"github.com/berth/berth/internal/chartrender"
	"github.com/berth/berth/render"
)

// Render returns an app with the objects of its charts, as `helm template --include-crds` makes them:
// `lookup` finds nothing, and random values are new each time. Mistakes are a diag.List.
//
// Package release refuses a result with such objects: give it the one that has not been through Render.
func Render(ctx context.Context, app *render.Result) (*render.Result, error) {
	return chartrender.Expand(ctx, app, nil)
}
