package load

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

// Check loads and renders every stage of the description at path, or the one that options name, and
// returns the stages with all their errors and warnings. It needs no secret values and runs no program.
// A description without stages has the one stage "".
func Check(ctx context.Context, path string, options Options) (stages []string, findings diag.List) {
	stages = []string{options.Stage}
	if options.Stage == "" {
		if all, err := Stages(ctx, path, options); err == nil && len(all) > 0 {
			stages = all
		}
	}
	stageOfHost := map[string]string{}
	for _, stage := range stages {
		options.Stage = stage
		l := newLoader(ctx, options)
		l.checking = true
		if app := l.app(l.open(path)); app != nil {
			l.judge(app)
			l.warnOfLosingDefaults()
			l.warnOfSharedHosts(app, stageOfHost)
		}
		if err := ctx.Err(); err != nil {
			return stages, diag.List{{Message: err.Error()}}
		}
		findings = append(findings, l.findings...)
	}
	return stages, findings.Sorted()
}

func (l *loader) warn(at diag.Position, message, cure string) {
	l.findings = append(l.findings, diag.Finding{Position: at, Message: message, Cure: cure, Warning: true})
}

func (l *loader) warnOfSharedHosts(app *spec.App, stageOfHost map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(app.Services)) {
		if app.Services[name] == nil {
			continue
		}
		hosts := map[string][]string{app.Services[name].Host: {"services", name, "host"}}
		for i, route := range app.Services[name].Routes {
			hosts[route.Host] = []string{"services", name, "routes", fmt.Sprint(i), "host"}
		}
		delete(hosts, "")
		for host, path := range hosts {
			if other, taken := stageOfHost[host]; !taken {
				stageOfHost[host] = app.Stage
			} else if other != app.Stage {
				l.warn(l.tree.Locate(path...), fmt.Sprintf("the stages %s and %s share the host %s", other, app.Stage, host), "give each stage its own")
			}
		}
	}
}

// warnOfLosingDefaults finds where a stage's defaults are meant for a service whose own key wins.
func (l *loader) warnOfLosingDefaults() {
	var compare func(service, path string, wanted, own, staged *tree.Node)
	compare = func(service, path string, wanted, own, staged *tree.Node) {
		switch {
		case !own.IsSet() || staged != nil && staged.Kind != tree.Mapping:
		case wanted.Kind == tree.Mapping && (path == "" || path != ".replicas" && path != ".port"):
			for _, e := range wanted.Entries {
				compare(service, path+"."+e.Key, e.Value, own.Get(e.Key), staged.Get(e.Key))
			}
		case staged == nil && !sameValue(wanted, own):
			l.warn(wanted.Position(),
				fmt.Sprintf("stage %s's default for %s loses to %s's own, at %s", l.stage, path[1:], service, own.Position()),
				fmt.Sprintf("set it under stages.%s.services.%s", l.stage, service))
		}
	}
	if defaults := l.stageLayer.Get("defaults"); defaults.Is(tree.Mapping) {
		for _, e := range l.beforeStage.Get("services").All() {
			compare(e.Key, "", defaults, e.Value, l.stageLayer.Get("services", e.Key))
		}
	}
}

func sameValue(a, b *tree.Node) bool {
	return b != nil && a.Kind == b.Kind && a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, sameValue) && len(a.Entries) == len(b.Entries) &&
		!slices.ContainsFunc(a.Entries, func(e tree.Entry) bool { return !sameValue(e.Value, b.Get(e.Key)) })
}
