package cli

import (
	"maps"
	"slices"

	"github.com/berth/berth/spec"
)

// partOf returns a view of an app that has only the named services, jobs, charts and groups, with the jobs that
// come from those services. It shares them with the app, and is not fit to render. Without names it is the app.
func partOf(a *spec.App, names []string) *spec.App {
	if len(names) == 0 {
		return a
	}
	named := func(name string) bool { return slices.Contains(names, name) }
	part := *a
	part.Objects, part.Services = nil, map[string]*spec.Service{}
	part.Jobs, part.Charts, part.Groups = maps.Clone(a.Jobs), maps.Clone(a.Charts), maps.Clone(a.Groups)
	maps.DeleteFunc(part.Jobs, func(name string, job *spec.Job) bool { return !named(name) && (job == nil || !named(job.From)) })
	maps.DeleteFunc(part.Charts, func(name string, _ *spec.Chart) bool { return !named(name) })
	maps.DeleteFunc(part.Groups, func(name string, _ *spec.Group) bool { return !named(name) })
	for name, service := range a.Services {
		if named(name) {
			part.Services[name] = service
		} else if service != nil {
			groups := maps.Clone(service.Groups)
			maps.DeleteFunc(groups, func(key string, _ *spec.Group) bool { return !named(name + "." + key) })
			if len(groups) > 0 {
				part.Services[name] = &spec.Service{Groups: groups}
			}
		}
	}
	return &part
}
