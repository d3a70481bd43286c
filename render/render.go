// Package render turns a [spec.App] into Kubernetes objects.
//
// [App] is a pure function: the same app gives the same objects, and no cluster is asked. Its [Result]
// is what package release deploys. [WriteYAML] and [WriteJSON] print objects for other tools to apply.
package render

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/keypath"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/spec"
)

// App validates and renders an app. If anything is wrong, the error is a [diag.List] of all of it.
func App(app *spec.App) (*Result, error) { return renderApp(app, func([]Object) {}) }

// renderApp hands the objects of each service to finished, once nothing more will change them.
func renderApp(app *spec.App, finished func([]Object)) (*Result, error) {
	if app == nil {
		return nil, errors.New("render: the app is nil")
	}
	validated := startValidation(app)
	if len(app.Services)+len(app.Jobs) > spec.MaxWorkloads {
		return nil, validated()
	}
	r := &renderer{
		app: app, namespace: app.NamespaceName(), at: keypath.NewScope(app.Source),
		configs: map[string]string{}, secrets: map[string]string{}, leases: map[string]bool{}, patches: map[diag.Position]*patchUse{},
	}
	r.scalers = scalersOf(app)
	r.renderNamespace()
	r.renderData()
	r.findOwnCertificates()
	conflicts := newConflicts(r.at, 4*len(app.Services)) // a service commonly has four objects
	conflicts.check(r.objects)
	for _, name := range sortedKeys(app.Services) {
		if service := app.Services[name]; service != nil {
			first := len(r.objects)
			r.renderService(name, service)
			conflicts.check(r.objects[first:])
			finished(r.objects[first:])
		}
	}
	checked := len(r.objects)
	for _, name := range sortedKeys(app.Jobs) {
		if job := app.Jobs[name]; job != nil {
			r.renderJob(name, job)
		}
	}
	r.renderEgress()
	r.renderObjects()
	charts := r.listCharts()
	conflicts.check(r.objects[checked:])
	r.checkCanaryNames()
	r.inheritNeeds()
	r.warnOfIdleKeys()
	r.links.warn()

	// A value that is wrong in itself has its finding; what follows from it at that place adds nothing.
	invalid, reported := validated(), map[diag.Position]bool{}
	for _, f := range invalid {
		reported[f.Position] = !f.Position.IsZero()
	}
	found := append(invalid, slices.DeleteFunc(r.at.List(), func(f diag.Finding) bool { return reported[f.Position] })...)
	found = append(redact.Findings(found, app.Sensitive), app.Warnings...)
	if err := found.Err(); err != nil {
		return nil, err
	}
	slices.SortFunc(r.workloads, func(a, b Workload) int { return byName(a, b.Name) })
	slices.SortFunc(r.groups, func(a, b Group) int { return strings.Compare(a.Name, b.Name) })
	result := &Result{
		App: app.Name, Namespace: r.namespace, Stage: app.Stage, Source: app.Source,
		Objects: r.objects, Workloads: r.workloads, Warnings: found.Sorted(), Sensitive: app.Sensitive,
		Groups: r.groups, Charts: charts, RuntimeSecrets: r.runtimeSecrets, objectLabels: app.ObjectLabels, gaps: gapsOf(app),
	}
	result.sort()
	return result, nil
}

// renderer is the state of one call of App. It goes on after a mistake, to find the others too.
type renderer struct {
	app       *spec.App
	namespace string
	at        keypath.Scope

	configs, secrets map[string]string // the full names of the declared ones
	leases           map[string]bool
	patches          map[diag.Position]*patchUse
	tagUsed          bool
	searches         int // for the variable that a $(NAME) is a slip for
	links            serviceLinks
	ownCertificates  map[string]bool
	scalers          map[string]string

	objects        []Object
	workloads      []Workload
	groups         []Group
	runtimeSecrets []Ref
}

func (r *renderer) warnOfIdleKeys() {
	for _, use := range r.patches {
		if !use.applied {
			use.at.Try("null").Warn(diag.NoEffect, "no "+use.at.Key()+" is rendered, so this patch does nothing",
				"remove it")
		}
	}
	for name, secret := range r.app.Secrets {
		if secret != nil && slices.Contains([]string{"tls", "dockerconfigjson", "basic-auth", "ssh-auth"}, secret.Type) {
			r.at.At("secrets", name, "type").Try("kubernetes.io/"+secret.Type).Warn(diag.InvalidValue,
				"the type "+secret.Type+" means nothing to Kubernetes", "write kubernetes.io/"+secret.Type)
		}
	}
	if tag := r.app.Images.Tag; tag != "" && !r.tagUsed && len(r.workloads) > 0 {
		r.at.At("images", "tag").Warn(diag.NoEffect, "the tag "+tag+" changes no image, since each has its own",
			"leave the tag off the images that should take it")
	}
}

func sortedKeys[V any](m map[string]V) []string {
	keys := slices.AppendSeq(make([]string, 0, len(m)), maps.Keys(m))
	slices.Sort(keys)
	return keys
}

// inOrder returns the items that order names, in that order, and then the rest as they were.
func inOrder[T any](items []T, order []string, name func(T) string) []T {
	if len(order) == 0 {
		return items
	}
	rank := make(map[string]int, len(order))
	for i, key := range order {
		rank[key] = i - len(order)
	}
	slices.SortStableFunc(items, func(a, b T) int { return rank[name(a)] - rank[name(b)] })
	return items
}

func valueOr[T any](value *T, fallback T) T {
	if value == nil {
		return fallback
	}
	return *value
}

func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}
