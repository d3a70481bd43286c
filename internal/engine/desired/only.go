package desired

import (
	"cmp"
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// Part names some of an app's services, jobs, charts and groups.
type Part []string

// has reports whether a service, job, chart or group is in the part. A service brings the groups that it carries.
func (p Part) has(name string) bool {
	service, _, _ := strings.Cut(name, ".")
	return name != "" && (slices.Contains(p, name) || slices.Contains(p, service))
}

// withJobs adds the jobs that come from the part's services.
func (p Part) withJobs(states ...*State) Part {
	all := slices.Clone(p)
	for _, s := range states {
		for _, w := range s.Workloads {
			if w.Job != nil && slices.Contains(p, w.Job.From) {
				all = append(all, w.Name)
			}
		}
	}
	return all
}

func (p Part) holds(o *Object) bool { return p.has(o.Workload) || p.has(o.Group) }

// Names returns the names of the state's services, jobs, charts and groups.
func (s *State) Names() (names []string) {
	for _, w := range s.Workloads {
		names = append(names, w.Name)
	}
	for _, g := range s.Groups {
		names = append(names, g.Name)
	}
	return names
}

// IsHeld reports whether a service, job, chart or group stays as the current revision has it.
func (s *State) IsHeld(name string) bool { return s.part != nil && !s.part.has(name) }

// IsDropped reports whether an object is held, though the description no longer has its service, chart or group.
func (s *State) IsDropped(o *Object) bool { return o.Held && s.dropped.holds(o) }

// Only returns a whole state that has a part of this one, with the configs, secrets and claims that
// it uses, and all else from the current revision. That rest is Held.
func (s *State) Only(part Part, current *State) (*State, error) {
	part = part.withJobs(s, current)
	pick := func(name string) *State {
		if part.has(name) {
			return s
		}
		return current
	}
	merged := &State{Stage: s.Stage, source: s.source, part: part, RuntimeSecrets: s.RuntimeSecrets}
	merged.Sensitive = slices.Concat(s.Sensitive, current.Sensitive)
	merged.dropped = slices.DeleteFunc(current.Names(), func(name string) bool {
		_, described := s.byName[name]
		return described || s.findGroup(name) != nil
	})
	var workloads []render.Workload
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Names(), current.Names())))) {
		if w, ok := pick(name).byName[name]; ok {
			workloads = append(workloads, w)
		} else if group := pick(name).findGroup(name); group != nil {
			merged.Groups = append(merged.Groups, *group)
		}
	}
	merged.setWorkloads(workloads)
	merged.Hooks = mergeObjects(s.Hooks, current.Hooks, part.holds, part)

	uses, err := usesOf(s, part.has)
	if err != nil {
		return nil, err
	}
	merged.Objects = mergeObjects(s.Objects, current.Objects, func(o *Object) bool { return part.holds(o) || o.Workload+o.Group == "" && uses(o) }, part)

	// An earlier generation of a config stays only for those that still name it.
	if uses, err = usesOf(merged, func(string) bool { return true }); err != nil {
		return nil, err
	}
	renewed := map[string]bool{}
	for _, o := range merged.Objects {
		renewed[o.Ref.Kind+"/"+o.Base] = renewed[o.Ref.Kind+"/"+o.Base] || o.Base != "" && !o.Held
	}
	merged.Objects = slices.DeleteFunc(merged.Objects, func(o *Object) bool { return o.Held && renewed[o.Ref.Kind+"/"+o.Base] && !uses(o) })
	return merged, nil
}

// HoldLike leaves alone what another state does, so that to undo a part touches no more than that part.
func (s *State) HoldLike(other *State) {
	others := other.ByRef()
	for _, o := range s.Objects {
		// A config that only the rest uses now may be what the part goes back to, so it has to be there.
		o.Held = o.Base == "" && others[o.Ref] != nil && others[o.Ref].Held
	}
	s.part = other.part
}

// mergeObjects keeps the order of next, so that the digest is that of a whole deploy if the content is.
func mergeObjects(next, current []*Object, isTaken func(*Object) bool, part Part) (merged []*Object) {
	// The history has a custom resource without its namespace, if the cluster has said that it needs none.
	key := func(o *Object) render.Ref {
		if ref := o.Ref; kinds.Of(engine.GroupKind(ref)).Phase == kinds.Custom && ref.Namespace == o.Manifest.GetLabels()[render.LabelNamespace] {
			ref.Namespace = ""
			return ref
		}
		return o.Ref
	}
	held := map[render.Ref]*Object{}
	for _, o := range current {
		if !part.holds(o) {
			o.Held, held[key(o)] = true, o
		}
	}
	for _, o := range next {
		if isTaken(o) {
			merged = append(merged, o)
		} else if old := held[key(o)]; old != nil {
			merged = append(merged, old)
		} else {
			continue
		}
		delete(held, key(o))
	}
	for _, o := range current {
		if held[key(o)] == o {
			merged = append(merged, o)
		}
	}
	return merged
}

// usesOf returns a test of whether some services, jobs or groups need an object. A name that is made
// from content is unmistakable wherever it stands.
func usesOf(s *State, wanted func(name string) bool) (func(*Object) bool, error) {
	var manifests []*unstructured.Unstructured
	for _, o := range slices.Concat(s.Objects, s.Hooks) {
		if o.Base == "" && wanted(cmp.Or(o.Workload, o.Group)) {
			manifests = append(manifests, o.Manifest)
		}
	}
	for _, w := range s.Workloads {
		if w.Job != nil && wanted(w.Name) {
			template, err := cluster.ToUnstructured(kinds.Job, w.Job.Template)
			if err != nil {
				return nil, err
			}
			manifests = append(manifests, template)
		}
	}
	refs, suffixes := map[render.Ref]bool{}, map[string]bool{}
	for _, manifest := range manifests {
		encoded, err := json.Marshal(manifest.Object)
		if err != nil {
			return nil, err
		}
		for _, suffix := range contentSuffix.FindAll(encoded, -1) {
			suffixes[string(suffix)] = true
		}
		if pod := pods.Of(manifest); pod != nil {
			for _, use := range pods.References(pod) {
				refs[render.Ref{Kind: use.Kind, Namespace: manifest.GetNamespace(), Name: use.Name}] = true
			}
		}
	}
	return func(o *Object) bool {
		return refs[o.Ref] || o.Base != "" && suffixes[o.Ref.Name[max(strings.LastIndex(o.Ref.Name, "-"), 0):]]
	}, nil
}

var contentSuffix = regexp.MustCompile(`-[0-9a-f]{10}\b`)

// DiffersIn reports whether two states have other objects or jobs for a part.
func (s *State) DiffersIn(part Part, other *State) bool {
	part = part.withJobs(s, other)
	contentOf := func(s *State) map[string]any {
		content := map[string]any{}
		for _, o := range s.Objects {
			if part.holds(o) {
				content[o.Ref.String()] = o.Manifest.Object
			}
		}
		for _, w := range s.Workloads {
			if w.Job != nil && part.has(w.Name) {
				content[w.Name] = w.Job.Fingerprint
			}
		}
		return content
	}
	return !reflect.DeepEqual(contentOf(s), contentOf(other))
}
