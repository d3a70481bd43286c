// Package spec holds the types of a description.
//
// An [App] is one stage of an application, with nothing left to merge. Package load makes one
// from a berth.yaml or berth.star, a program can write one as a Go value, and package render turns it
// into Kubernetes objects. A zero field means "not written", so the preset's default applies.
//
// A [Description] is the whole of what a file may hold: an App, and the keys that compose one.
// The comments on these types are the source of `berth explain`, the JSON Schema and the reference,
// which is why they speak of keys.
package spec

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/names"
)

// App is one stage of an application.
type App struct {
	// The app's name, a DNS label. Required.
	Name string `json:"name,omitempty" form:"label"`
	// The namespace. `deploy` creates it if it is missing.
	// Default: the app's name, or `<app>-<stage>` with a stage.
	Namespace Namespace `json:"namespace,omitzero"`
	// The kubeconfig context to deploy to, or the API server's URL. Any other cluster is refused.
	Context string `json:"context,omitempty"`
	// Which defaults apply. `none` renders only what is written.
	// Default: `production`.
	Preset Preset `json:"preset,omitempty" enum:"production,none"`
	// How short image names are completed, and how images are pulled.
	Images Images `json:"images,omitzero"`
	// Labels of every object of the app, and of no pod.
	ObjectLabels map[string]string `json:"objectLabels,omitempty" keys:"qualified" form:"labelValue"`
	// What runs all the time, by name.
	Services map[string]*Service `json:"services,omitempty" keys:"label"`
	// What runs to an end, by name.
	Jobs map[string]*Job `json:"jobs,omitempty" keys:"label"`
	// ConfigMaps, by name. One that is used and not declared is taken to exist in the cluster.
	Configs map[string]*Config `json:"configs,omitempty" keys:"name"`
	// Secrets, by name. One that is used and not declared is taken to exist in the cluster.
	Secrets map[string]*Secret `json:"secrets,omitempty" keys:"name"`
	// PersistentVolumeClaims, by name. No deploy deletes one unless asked to.
	Claims map[string]*Claim `json:"claims,omitempty" keys:"name"`
	// How the services' routes reach the outside.
	Routing Routing `json:"routing,omitzero"`
	// Where the requests are counted by which canaries are judged.
	// Default: nowhere, so their pods and tests alone decide.
	Metrics *Metrics `json:"metrics,omitempty"`
	// `istio` labels the namespace for injection, and gives jobs a native sidecar so that they can end.
	Mesh string `json:"mesh,omitempty" enum:"istio"`
	// Hosts outside the mesh that the app may call, as Istio ServiceEntries by name.
	Egress map[string]*Egress `json:"egress,omitempty" keys:"name"`
	// Helm charts, by name.
	Charts map[string]*Chart `json:"charts,omitempty" keys:"label"`
	// Any other Kubernetes objects: a list of files, folders, globs or the objects themselves, or a mapping
	// of named groups, which merge across includes and stages.
	Objects []*unstructured.Unstructured `json:"objects,omitempty"`

	// Groups are the entries of `objects` as a mapping. An app may have both them and Objects.
	Groups map[string]*Group `json:"-"`
	// Stage is the name of the stage, if any.
	Stage string `json:"-"`
	// Dir is the folder of the description, where `berth.lock` is. It is empty unless a file was loaded.
	Dir string `json:"-"`
	// Only names the parts that were loaded in full, if not all were. The others may have stand-ins, or be missing.
	Only []string `json:"-"`
	// Source finds where keys were written. It is nil for an app built in Go.
	Source diag.Locator `json:"-"`
	// Sensitive holds the values of the variables that feed both a secret and some other key,
	// and the secret values that charts take from variables and the environment.
	Sensitive []string `json:"-"`
	// Warnings are what loading found to be allowed and probably not meant. Rendering passes them on.
	Warnings diag.List `json:"-"`
}

// Description is what a berth.yaml holds.
type Description struct {
	Stage
	// What differs from stage to stage. Each takes the keys of the top level and is merged over it.
	Stages map[string]*Stage `json:"stages,omitempty" keys:"label"`
	// The stage to use when `--stage` is not given.
	DefaultStage string `json:"defaultStage,omitempty"`
}

// Stage is the keys that the top level and each stage have in common.
type Stage struct {
	App
	// More files, by path or glob, relative to this one. They are merged beneath it, in order.
	Include []string `json:"include,omitempty"`
	// Variables and their defaults. Use one as `${{ name }}` in any value, and set it with `--var`.
	// One without a default must be set.
	Vars map[string]string `json:"vars,omitempty"`
	// Service keys for every service and job that they apply to.
	Defaults *Service `json:"defaults,omitempty"`
	// Named sets of service keys, which a service or job takes with `use`.
	Profiles map[string]*Service `json:"profiles,omitempty"`
}

// Preset names a set of defaults.
type Preset string

// The presets.
const (
	PresetProduction Preset = "production"
	PresetNone       Preset = "none"
)

// Namespace is where an app lives.
type Namespace struct {
	// The namespace's name.
	Name string `json:"name,omitempty" form:"label"`
	// Labels of the Namespace object.
	Labels map[string]string `json:"labels,omitempty" keys:"qualified" form:"labelValue"`
	// Annotations of the Namespace object.
	Annotations map[string]string `json:"annotations,omitempty" keys:"qualified"`
	// Whether the Namespace is among the rendered objects even without labels or annotations.
	// Default: true when `namespace` is a mapping.
	Render bool `json:"render,omitempty"`
}

// NamespaceName returns the namespace that the app is deployed to.
func (a *App) NamespaceName() string {
	switch {
	case a.Namespace.Name != "":
		return a.Namespace.Name
	case a.Stage != "":
		return names.Fit(a.Name+"-"+a.Stage, names.MaxLabel)
	}
	return a.Name
}
