package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/spec"
)

// gaps are where a result differs from what its description means.
type gaps struct {
	unread       []string // the keys of the secrets and charts that lack secret values
	only         []string // the parts that are complete, if not all are
	offlineChart string   // one that was rendered without the cluster
}

func gapsOf(app *spec.App) gaps {
	g := gaps{only: app.Only}
	for name, secret := range app.Secrets {
		if secret != nil && secret.Unread {
			g.unread = append(g.unread, "secrets."+name)
		}
	}
	for name, chart := range app.Charts {
		// A chart outside the selection is not read either, and no deploy of the selection renders it.
		if chart != nil && chart.Unread && (len(app.Only) == 0 || slices.Contains(app.Only, name)) {
			g.unread = append(g.unread, "charts."+name)
		}
	}
	slices.Sort(g.unread)
	return g
}

// CheckDeployable returns an error if a deploy of the named parts, or of all if there are none, would apply
// stand-ins: because the app was loaded without secrets or for other parts, or its charts have been rendered
// without a cluster. Package release calls it.
func (r *Result) CheckDeployable(only []string) error {
	g := r.gaps
	isIncomplete := func(name string) bool { return !slices.Contains(g.only, name) }
	switch {
	case len(g.unread) > 0:
		return fmt.Errorf("the secret values of %s were not read; load the app without SkipSecrets", strings.Join(g.unread, ", "))
	case len(g.only) > 0 && (len(only) == 0 || slices.ContainsFunc(only, isIncomplete)):
		return fmt.Errorf("the app was loaded for %s alone; give DeployOptions.Only the same names", strings.Join(g.only, ", "))
	case g.offlineChart != "":
		return fmt.Errorf("the chart %s was rendered without the cluster, so its passwords would be new; pass the result of render.App as it is", g.offlineChart)
	}
	return nil
}
