package load

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/budget"
	"github.com/berth/berth/internal/keypath"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

// Check loads and renders every stage of the description at path, or the one that options name, and
// returns the stages with all their errors and warnings. It needs no secret values and runs no program.
// A description without stages has the one stage "".
func Check(ctx context.Context, path string, options Options) (stages []string, findings diag.List) {
	return CheckWith(ctx, path, options, nil)
}

// CheckWith is [Check] with more to do for each stage that has no error, such as to fetch and render its charts.
func CheckWith(ctx context.Context, path string, options Options, more func(*spec.App) diag.List) (stages []string, findings diag.List) {
	stages = []string{options.Stage}
	var ready map[string]loaded
	if options.Stage == "" {
		stages, ready = findStages(ctx, path, options)
	}
	stageOfHost := map[string]string{}
	for _, stage := range stages {
		options.Stage = stage
		l, found := ready[stage]
		if !found {
			l = run(ctx, checkPolicy, atPath(path), options)
		}
		if l.app != nil {
			findings = append(findings, redact.Findings(sharedHosts(l.app, stageOfHost), l.unquotable)...)
		}
		if more != nil && l.app != nil && l.findings.Err() == nil {
			findings = append(findings, redact.Findings(more(l.app), l.unquotable)...)
		}
		if err := ctx.Err(); err != nil {
			return stages, diag.List{{Code: diag.Failed, Message: err.Error()}}
		}
		findings = append(findings, l.findings...)
		if l.outOfTime() {
			break
		}
	}
	return stages, findings.Sorted()
}

// findStages loads a description without naming a stage, and returns its stages. That is also the run of the
// default stage, or of the one stage "", which ready then holds so that no script runs for it again.
func findStages(ctx context.Context, path string, options Options) (stages []string, ready map[string]loaded) {
	var r *reader
	var root *tree.Node
	l := run(ctx, checkPolicy, func(own *reader) *tree.Node {
		r, root = own, own.open(path)
		return root
	}, options)
	// The root is finished after its includes, and before those of a stage.
	stages = stageNames(r.finished[:slices.Index(r.finished, root)+1])
	if len(stages) == 0 || l.outOfTime() {
		return []string{""}, map[string]loaded{"": l}
	}
	// A default that only an include sets comes too late for the paths and scripts of the includes.
	return stages, map[string]loaded{root.Get("defaultStage").String(): l}
}

// outOfTime reports whether a script has used up its time. It may still be running, and would again for each stage.
func (l loaded) outOfTime() bool {
	return slices.ContainsFunc(l.findings, func(f diag.Finding) bool { return budget.IsOutOfTime(f.Message) })
}

// sharedHosts warns of the hosts that an earlier stage has too, and adds the others to stageOfHost.
func sharedHosts(app *spec.App, stageOfHost map[string]string) diag.List {
	at := keypath.NewScope(app.Source)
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
				at.At(path...).Warn(diag.SharedHost,
					fmt.Sprintf("the stages %s and %s share the host %s", other, app.Stage, host),
					"give each stage its own")
			}
		}
	}
	return at.List()
}

// warnOfOverriddenDefaults finds a stage's default that does nothing for a service, because the service sets that key.
func warnOfOverriddenDefaults(report *report, m merged, stage string) {
	var compare func(service, path string, wanted, own, staged *tree.Node)
	compare = func(service, path string, wanted, own, staged *tree.Node) {
		switch {
		case !own.IsSet() || staged != nil && staged.Kind != tree.Mapping:
		case wanted.Kind == tree.Mapping && (path == "" || path != ".replicas" && path != ".port"):
			for _, e := range wanted.Entries {
				compare(service, path+"."+e.Key, e.Value, own.Get(e.Key), staged.Get(e.Key))
			}
		case staged == nil && !sameValue(wanted, own):
			report.add(diag.Finding{
				Code: diag.NoEffect, Position: wanted.Position(), Warning: true,
				Message: fmt.Sprintf("stage %s's default for %s loses to %s's own, at %s", stage, path[1:], service, own.Position()),
				Cure:    fmt.Sprintf("set it under stages.%s.services.%s", stage, service),
				Remedy:  diag.Remedy{Key: fmt.Sprintf("stages.%s.services.%s%s", stage, service, path), Value: wanted.String()},
			})
		}
	}
	if defaults := m.staged.Get("defaults"); defaults.Is(tree.Mapping) {
		for _, e := range m.base.Get("services").All() {
			compare(e.Key, "", defaults, e.Value, m.staged.Get("services", e.Key))
		}
	}
}

func sameValue(a, b *tree.Node) bool {
	return b != nil && a.Kind == b.Kind && a.Text == b.Text && slices.EqualFunc(a.Items, b.Items, sameValue) && len(a.Entries) == len(b.Entries) &&
		!slices.ContainsFunc(a.Entries, func(e tree.Entry) bool { return !sameValue(e.Value, b.Get(e.Key)) })
}
