// Package desired holds the state that an operation leads to: a rendered app, or a stored revision.
package desired

import (
	"encoding/base64"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
)

// State is an app's objects, and what a deploy must know about its services and jobs.
type State struct {
	Stage     string
	Objects   []*Object
	Workloads []render.Workload
	// Groups are the charts and named groups, by name.
	Groups []history.Group
	// Hooks are created at certain events, and are not among the Objects.
	Hooks []*Object
	// RuntimeSecrets are declared as made at run time.
	RuntimeSecrets []render.Ref
	// Sensitive are secret values that may stand in other objects than Secrets.
	Sensitive []string
	// Digest covers what is deployed, once it is resolved.
	Digest string

	byName  map[string]render.Workload
	part    Part           // nil unless the rest is held
	dropped Part           // what is held, though the description no longer has it
	source  *render.Result // nil for a stored revision
}

// New returns a state without objects.
func New(stage string, workloads []render.Workload) *State {
	s := &State{Stage: stage}
	s.setWorkloads(workloads)
	return s
}

func (s *State) setWorkloads(workloads []render.Workload) {
	s.Workloads, s.byName = workloads, make(map[string]render.Workload, len(workloads))
	for _, w := range workloads {
		s.byName[w.Name] = w
	}
}

// Workload returns a service or job. It is zero if there is none of that name.
func (s *State) Workload(name string) render.Workload { return s.byName[name] }

// IsHook reports whether a workload is a `before` or `after` job.
func IsHook(w render.Workload) bool { return w.Job != nil && w.Job.When != "" }

// FromRendered returns the state of a rendered app.
func FromRendered(app *render.Result) *State {
	s := New(app.Stage, app.Workloads)
	s.source, s.RuntimeSecrets, s.Sensitive = app, app.RuntimeSecrets, app.Sensitive
	for _, group := range app.Groups {
		s.Groups = append(s.Groups, history.Group{Group: group})
	}
	isHook := map[*unstructured.Unstructured]bool{}
	for _, hook := range app.Hooks() {
		isHook[hook.Unstructured] = true
	}
	for _, rendered := range app.Objects {
		o := &Object{Manifest: rendered.Unstructured, Ref: rendered.Ref(), Workload: rendered.Workload, Group: rendered.Group, Position: rendered.Position}
		if rendered.Generated {
			o.Base = rendered.Base
		}
		switch {
		case IsHook(s.byName[o.Workload]) && o.Is(kinds.Job):
			continue // it is rendered for other tools; berth starts its own
		case o.Is(kinds.Secret) && fields.Has(o.Manifest, "stringData"):
			o.Edit(foldStringData)
		case engine.IsRBAC(o.Ref) && fields.Has(o.Manifest, "aggregationRule"):
			// A controller fills in the rules, and would take them back after every deploy.
			o.Edit(func(role *unstructured.Unstructured) { delete(role.Object, "rules") })
		}
		if isHook[rendered.Unstructured] {
			s.Hooks = append(s.Hooks, o)
		} else {
			s.Objects = append(s.Objects, o)
		}
	}
	return s
}

// foldStringData does what the server would. Left to the server, a key that is dropped later would stay.
func foldStringData(secret *unstructured.Unstructured) {
	values, _, err := unstructured.NestedStringMap(secret.Object, "stringData")
	if err != nil {
		return // the dry run reports it
	}
	if !fields.Has(secret, "data") {
		delete(secret.Object, "data")
	}
	for key, value := range values {
		fields.Set(secret, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
	}
	delete(secret.Object, "stringData")
}

// FromRevision returns the state of a stored revision.
func FromRevision(record *history.Record, content *history.Content) (*State, error) {
	s := New(record.Stage, content.Workloads)
	if slices.ContainsFunc(s.Workloads, func(w render.Workload) bool { return w.Job != nil && w.Job.Template == nil }) {
		return nil, record.Damaged("one of its jobs has no template")
	}
	s.Groups, s.RuntimeSecrets, s.Sensitive = content.Groups, content.RuntimeSecrets, content.Sensitive
	for _, stored := range content.Hooks {
		s.Hooks = append(s.Hooks, fromStored(stored))
	}
	if !s.AddStored(content.Objects) || slices.Contains(s.Hooks, nil) {
		return nil, record.Damaged("one of its objects cannot be read")
	}
	return s, nil
}

// AddStored adds those of the objects that the state lacks. It reports false if one is malformed.
func (s *State) AddStored(objects []history.Object) bool {
	has := s.ByRef()
	for _, stored := range objects {
		o := fromStored(stored)
		if o == nil {
			return false
		}
		if has[o.Ref] == nil {
			s.Objects = append(s.Objects, o)
		}
	}
	return true
}

// fromStored returns nil for an object that is malformed.
func fromStored(stored history.Object) *Object {
	o := &Object{Manifest: &unstructured.Unstructured{}, Workload: stored.Workload, Group: stored.Group, Base: stored.Base}
	if utiljson.Unmarshal(stored.Manifest, &o.Manifest.Object) != nil || o.Manifest.GetKind() == "" || o.Manifest.GetName() == "" {
		return nil
	}
	o.Ref = engine.RefOf(o.Manifest)
	o.NoValues = o.Base != "" && o.Is(kinds.Secret)
	return o
}

// ByRef indexes the objects.
func (s *State) ByRef() map[render.Ref]*Object {
	byRef := make(map[render.Ref]*Object, len(s.Objects))
	for _, o := range s.Objects {
		byRef[o.Ref] = o
	}
	return byRef
}

// Content returns the state as the history holds it.
func (s *State) Content() *history.Content {
	content := &history.Content{
		Workloads: s.Workloads, Groups: s.Groups, RuntimeSecrets: s.RuntimeSecrets, Sensitive: s.Sensitive,
		Objects: make([]history.Object, len(s.Objects)),
	}
	for i, o := range s.Objects {
		content.Objects[i] = o.Stored()
	}
	for _, o := range s.Hooks {
		content.Hooks = append(content.Hooks, o.Stored())
	}
	return content
}

// LongestTimeout returns the longest time that a service or job allows itself.
func (s *State) LongestTimeout() (longest time.Duration) {
	for _, w := range s.Workloads {
		longest = max(longest, w.Timeout)
		if w.Job != nil && w.Job.Template.Spec.ActiveDeadlineSeconds != nil {
			longest = max(longest, time.Duration(*w.Job.Template.Spec.ActiveDeadlineSeconds)*time.Second)
		}
	}
	return longest
}

// Locate returns where a key of an object's service or job is written, or else where the object is.
func (s *State) Locate(o *Object, container string, key ...string) diag.Position {
	if s.source != nil && o.Workload != "" {
		if position := s.source.Locate(o.Workload, container, key...); !position.IsZero() {
			return position
		}
	}
	return o.Position
}

// Key returns the path of a key of an object's service or job, such as services.api.selector. It is
// empty for an object that belongs to none.
func (s *State) Key(o *Object, key string) string {
	w, ok := s.byName[o.Workload]
	switch {
	case !ok:
		return ""
	case w.Job != nil:
		return "jobs." + w.Name + "." + key
	}
	return "services." + w.Name + "." + key
}

// Remedy gives a remedy whose key is within an object's service or job the whole path. It has no
// key for an object that belongs to none.
func (s *State) Remedy(o *Object, remedy diag.Remedy) diag.Remedy {
	if remedy.Key != "" {
		if remedy.Key = s.Key(o, remedy.Key); remedy.Key == "" {
			remedy.Value = ""
		}
	}
	return remedy
}

// NameOf is how users know an object: by its service or job if it is that one's workload, and otherwise as Kind/name.
func (s *State) NameOf(o *Object) string {
	if w, ok := s.byName[o.Workload]; ok && (w.Ref == o.Ref || w.Job != nil && o.Is(kinds.Job)) {
		return w.Name
	}
	return o.Ref.String()
}
