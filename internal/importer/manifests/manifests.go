// Package manifests turns Kubernetes objects into a description that renders them again.
//
// [Import] reads files and [FromCluster] takes what a cluster returned. Nothing is lost, by construction:
// keys are proposed for a workload and the objects that go with it, they are rendered, and what differs
// from the original becomes a patch. An object that still differs stays whole, under `objects`. Last,
// the written description is loaded, rendered and compared with the input.
//
// A reader gathers the objects, a placer names the app, and an index finds what goes with a workload. The
// workloadFolder has a proposer suggest keys and a fitter correct them. A hardener may then change the preset.
//
// Two objects count as the same if the API server would store them alike; defaults.go knows what it fills in.
package manifests

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/internal/yamlout"
	"github.com/berth/berth/spec"
)

// ErrNoObjects says that the input held nothing to import.
var ErrNoObjects = errors.New("there is no Kubernetes object to import")

// importer takes the objects that were read through the steps that describe them.
type importer struct {
	*draft.Draft
	options     draft.Options
	objects     []*object
	fromCluster bool
}

func newImporter(options draft.Options) *importer {
	return &importer{options: options, Draft: &draft.Draft{App: &spec.App{
		Preset: spec.PresetNone, Services: map[string]*spec.Service{}, Jobs: map[string]*spec.Job{},
		Configs: map[string]*spec.Config{}, Secrets: map[string]*spec.Secret{}, Claims: map[string]*spec.Claim{},
	}}}
}

// Import describes the objects in some files. Mistakes in them come as a [diag.List].
func Import(ctx context.Context, inputs []draft.Input, options draft.Options) (*draft.Draft, error) {
	im := newImporter(options)
	r := reader{draft: im.Draft}
	for _, input := range inputs {
		r.read(input)
	}
	return im.describe(ctx, &r, nameOfPaths(inputs))
}

// FromCluster describes the objects of a namespace, without those that Kubernetes, a controller or
// a deploy tool made. It reads their managed fields, to tell what was asked for from what was assigned.
func FromCluster(ctx context.Context, objects []*unstructured.Unstructured, options draft.Options) (*draft.Draft, error) {
	im := newImporter(options)
	im.fromCluster = true
	r := reader{draft: im.Draft}
	for _, u := range objects {
		r.add(u.DeepCopy(), diag.Position{})
	}
	return im.describe(ctx, &r, "")
}

// FromObjects describes objects as they were written, such as those of a Helm release.
func FromObjects(ctx context.Context, objects []*unstructured.Unstructured, options draft.Options) (*draft.Draft, error) {
	im := newImporter(options)
	r := reader{draft: im.Draft}
	for _, u := range objects {
		// They go the way of a file, which reads scalars by their types and drops what no type knows.
		file, mistakes := tree.NewFile(u.GetKind()+"/"+u.GetName(), yamlout.Append(nil, u.Object))
		if r.mistakes = append(r.mistakes, mistakes...); file != nil {
			file.HideAll()
			r.read(draft.Input{File: file})
		}
	}
	d, err := im.describe(ctx, &r, "")
	for i, note := range im.Notes { // whose lines nobody can look up
		if im.Notes[i].Position = (diag.Position{}); !strings.Contains(note.Message, note.Position.File) {
			im.Notes[i].Position.File = note.Position.File
		}
	}
	return d, err
}

func (im *importer) describe(ctx context.Context, r *reader, suggestedName string) (*draft.Draft, error) {
	objects, err := r.finish()
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return im.Draft, ErrNoObjects
	}
	p := placer{objects: objects, name: im.options.Name, namespace: im.options.Namespace, fromCluster: im.fromCluster}
	p.place(im.Draft, suggestedName)
	// An object that named the app's namespace may now repeat one that named none.
	objects, conflicts := dropRepeats(objects)
	if err := conflicts.Err(); err != nil {
		return nil, err
	}
	im.objects = objects
	im.splitHooks()
	im.leaveSecretsOut()
	im.App.ObjectLabels = shareLabels(im.objects)
	x, fit := newIndex(im.objects), fitter{app: im.App}
	im.foldData()
	im.App.Routing = x.chooseRouting(im.App.Name)
	folder := workloadFolder{draft: im.Draft, proposer: proposer{index: x, draft: im.Draft}, fitter: fit, harden: im.options.Harden}
	for _, w := range x.workloads {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		folder.fold(w)
	}
	orderHooks(im.App, x.workloads)
	im.noteOtherHooks()
	im.keepTheRest()
	if err := im.verify(ctx); err != nil {
		return nil, err
	}
	if im.options.Harden {
		h := hardener{draft: im.Draft, objects: im.objects, index: x, fitter: fit}
		if err := h.harden(); err != nil {
			return nil, err
		}
	}
	if im.options.Out != "" {
		moveToFiles(im.Draft)
	}
	return im.Draft, nil
}

// keepTheRest puts every object that no key stands for under `objects`.
func (im *importer) keepTheRest() {
	routed := false
	for _, service := range im.App.Services {
		routed = routed || service.Host != "" || len(service.Routes) > 0
	}
	if !routed {
		im.App.Routing = spec.Routing{}
	}
	for _, o := range im.objects {
		if o.folded {
			continue
		}
		im.App.Objects = append(im.App.Objects, o.Unstructured)
		if o.GetKind() == "ReplicationController" {
			im.Note(o.at, diag.KeptAsManifest, o.String()+" stays whole under objects, since a service is never one",
				"replace it with a service when its pods may restart")
		}
	}
}
