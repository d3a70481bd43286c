package manifests

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/keypath"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// fitter renders a proposal by itself, and corrects it until it gives the original objects.
type fitter struct {
	// app has the configs and secrets that a proposal may refer to. It is only read.
	app *spec.App
}

// settle corrects and patches a proposal until it renders its objects, and no patch hides a key. It returns
// an object that it cannot be made to render, or nil.
func (f fitter) settle(p *proposal) *object {
	for quiet := false; ; quiet = true {
		if misfit := f.fit(p, quiet); misfit != nil {
			return misfit
		}
		hidden := f.hiddenKey(p)
		if hidden == nil {
			return nil
		}
		if o := p.companionOf(hidden); o != nil {
			return o
		}
		if p.pod.Patch = nil; !p.unset(hidden, true) {
			return p.object
		}
	}
}

// hiddenKey returns the path within the workload of a key that its patch overrides, or nil.
func (f fitter) hiddenKey(p *proposal) []string {
	if len(p.pod.Patch) == 0 {
		return nil
	}
	result, paths, err := f.renderAlone(p)
	if err != nil {
		return nil
	}
	for _, warning := range result.Warnings {
		if path := paths[warning.Position.Key]; warning.Code == diag.KeyOverridden && len(path) > 2 {
			return path[2:]
		}
	}
	return nil
}

// fit removes the keys that berth refuses, with a note unless quiet, and patches what then differs.
func (f fitter) fit(p *proposal, quiet bool) *object {
	rendered, refused := f.try(p)
	for ; refused != nil; rendered, refused = f.try(p) {
		path := refused.path[min(2, len(refused.path)):]
		if o := p.companionOf(path); o != nil {
			return o
		}
		if !p.unset(path, false) {
			return p.object
		}
		if !quiet {
			p.note(diag.KeptAsManifest, p.String()+" keeps in its patch what berth would refuse as a key: "+refused.Message,
				refused.Cure)
		}
	}
	// The workload comes last, so that it is given up only when nothing else is to blame.
	members := append(slices.Clone(p.companions), companion{object: p.object})
	for _, member := range members {
		made := rendered[member.GetKind()]
		if made == nil || !same(made, member.Unstructured) && !f.patch(p, member, made) {
			return member.object
		}
	}
	if len(rendered) != len(members) {
		return members[0].object
	}
	return nil
}

// keyPaths is a diag.Locator that remembers the steps of each key that it was asked for.
type keyPaths map[string][]string

func (k keyPaths) Locate(path ...string) diag.Position {
	key := ""
	for _, step := range path {
		key = keypath.Join(key, step)
	}
	k[key] = slices.Clone(path)
	return diag.Position{Key: key}
}

// invalidKey is a finding with the steps of its key's path.
type invalidKey struct {
	diag.Finding
	path []string
}

func (f fitter) renderAlone(p *proposal) (*render.Result, keyPaths, error) {
	app, paths := emptyApp(f.app), keyPaths{}
	app.Source, app.Services, app.Jobs = paths, map[string]*spec.Service{}, map[string]*spec.Job{}
	app.Configs, app.Secrets = used(f.app.Configs, p.mentions), used(f.app.Secrets, p.mentions)
	if p.addTo(app); p.job != nil { // whose needs are not in this app
		alone := *p.job
		alone.Needs, app.Jobs[p.GetName()] = nil, &alone
	}
	result, err := render.App(app)
	return result, paths, err
}

// try renders a proposal alone. It returns its objects by kind, or the first thing that berth refuses.
func (f fitter) try(p *proposal) (map[string]*unstructured.Unstructured, *invalidKey) {
	result, paths, err := f.renderAlone(p)
	if err != nil {
		first := firstError(err)
		return nil, &invalidKey{first, paths[first.Position.Key]}
	}
	byKind := map[string]*unstructured.Unstructured{}
	for _, o := range result.Objects {
		if kind := o.GetKind(); o.Workload != "" && byKind[kind] == nil {
			byKind[kind] = o.Unstructured
		} else if o.Workload != "" {
			byKind[kind+"/"+o.GetName()] = o.Unstructured
		}
	}
	return byKind, nil
}

func firstError(err error) diag.Finding {
	var findings diag.List
	errors.As(err, &findings)
	if i := slices.IndexFunc(findings, func(f diag.Finding) bool { return !f.Warning }); i >= 0 {
		return findings[i]
	}
	return diag.Finding{Code: diag.Failed, Message: err.Error()}
}

func used[T any](declared map[string]*T, mentions map[string]bool) map[string]*T {
	some := map[string]*T{}
	for name := range mentions {
		if declared[name] != nil {
			some[name] = declared[name]
		}
	}
	return some
}
