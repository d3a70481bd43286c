// Package compose imports a Compose project.
//
// compose-go reads the files, so that interpolation, overrides, includes and extends mean what they do to
// Docker. The rest turns each service into a service or job under `preset: none`, which runs an image
// as Docker does. Whatever key is set and not listed in keys.go as carried over gets a note.
//
// The roster holds the workloads. A converter gives each its keys, with helpers for commands, variables and
// mounts, which declare what they need in the catalog. Then the network and the secretStore add what
// depends on all of them.
package compose

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/names"
	"github.com/berth/berth/spec"
)

// Import turns the files of one project into a draft. The error is a diag.List.
func Import(ctx context.Context, inputs []draft.Input, options draft.Options) (*draft.Draft, error) {
	d := &draft.Draft{}
	source, err := read(ctx, d, inputs, options)
	if err != nil {
		return nil, err
	}
	d.App = &spec.App{
		Name: cmp.Or(options.Name, names.Label(source.project.Name), "app"), Namespace: spec.Namespace{Name: options.Namespace},
		Services: map[string]*spec.Service{}, Jobs: map[string]*spec.Job{},
		Configs: map[string]*spec.Config{}, Secrets: map[string]*spec.Secret{}, Claims: map[string]*spec.Claim{},
	}
	if !options.Harden {
		d.App.Preset = spec.PresetNone
	}
	notes, declared := newNotebook(source), newCatalog(d.App)
	workloads := gatherWorkloads(d, source, notes)
	if len(workloads.byName) == 0 {
		return nil, diag.List{{
			Code: diag.NothingToImport, Position: source.locate("services"),
			Message: "the project has no service to run", Cure: "add one, or choose profiles with COMPOSE_PROFILES",
		}}
	}
	workloads.giveNames(declared)
	source.variables.passwords = gatherPasswords(workloads, source.variables)
	hosts := gatherHosts(workloads)
	c := newConverter(d, options, source.variables, workloads, hosts, declared)
	for _, w := range workloads.ordered() {
		c.convert(w)
	}
	workloads.placeJobs()
	network{workloads: workloads, hosts: hosts}.connect(d.App)
	secretStore{workloads: workloads, catalog: declared, draft: d, options: options}.storeAll()
	if !options.Harden {
		workloads.keepSharersTogether()
	}
	for _, w := range workloads.ordered() {
		if options.Harden {
			w.harden()
		}
		w.keepLowPorts(options.Harden)
	}
	noteProjectKeys(d, source, declared)
	notes.flush(d)
	if err := append(notes.mistakes, strayMasks(d.App, source)...).Err(); err != nil {
		return nil, err
	} else if err := validate(d.App, origins{source: source, workloads: workloads}).Err(); err != nil {
		return nil, err
	}
	return d, nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
