package compose

import (
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/spec"
)

// roster is the project's workloads. It answers what depends on more than one of them.
type roster struct {
	byName  map[string]*workload // by their names in Compose
	renamed map[string]*workload // by their names here
}

// gatherWorkloads decides what is a service, what is a job, and what is left out.
func gatherWorkloads(d *draft.Draft, src *source, notes *notebook) *roster {
	r := &roster{byName: map[string]*workload{}, renamed: map[string]*workload{}}
	p, mustComplete := src.project, map[string]bool{}
	add := func(section string, from types.ServiceConfig, job *spec.Job) {
		r.byName[from.Name] = &workload{source: src, notes: notes, section: section, from: from, job: job, dockerfile: readDockerfile(from.Build)}
	}
	noteInactive := func(section, name string, profiles []string) {
		notes.add(section, name, "profiles", diag.LeftOut, "what is in no active profile is left out",
			"to have it, import with COMPOSE_PROFILES="+profiles[0])
	}
	for _, s := range p.Services {
		for name, dependency := range s.DependsOn {
			mustComplete[name] = mustComplete[name] || dependency.Condition == types.ServiceConditionCompletedSuccessfully
		}
	}
	for _, name := range sortedKeys(p.Services) {
		switch s := p.Services[name]; {
		case s.Image == "" && s.Build == nil:
			d.Note(src.locate("services", name), diag.LeftOut, name+" has no image, and is left out",
				"provide what it stands for apart from the app")
		case mustComplete[name], s.Deploy != nil && s.Deploy.Mode == "replicated-job":
			add("services", s, &spec.Job{When: "during"})
		case isOneShot(p, s):
			add("services", s, &spec.Job{When: "during"})
			r.byName[name].note("", diag.BehaviorChanged, "what seems to do one thing and end is now a job, which the deploy waits for",
				"if it runs on, move it under services, without when and retries")
		default:
			add("services", s, nil)
		}
	}
	for name, j := range p.Jobs {
		add("jobs", types.ServiceConfig{Name: name, ContainerSpec: j.ContainerSpec, WorkloadSpec: j.WorkloadSpec}, &spec.Job{})
	}
	for _, name := range sortedKeys(p.DisabledServices) {
		if s := p.DisabledServices[name]; s.Restart == types.RestartPolicyNo && (s.Image != "" || s.Build != nil) {
			add("services", s, &spec.Job{})
		} else {
			noteInactive("services", name, s.Profiles)
		}
	}
	for _, name := range sortedKeys(p.DisabledJobs) {
		noteInactive("jobs", name, p.DisabledJobs[name].Profiles)
	}
	return r
}

// giveNames gives each workload a name that Kubernetes takes.
func (r *roster) giveNames(declared *catalog) {
	// Names that can stay are given out first, so that none of them has to give way.
	for _, canStay := range []bool{true, false} {
		for _, w := range r.ordered() {
			if isHostName(w.from.Name) == canStay {
				w.name = declared.nameFor("service", w.from.Name, w.from.Name)
				r.renamed[w.name] = w
			}
		}
	}
	for _, w := range r.byName {
		first, second, _ := strings.Cut(w.from.Name, ".")
		w.keepsDottedName = w.job == nil && isHostName(first) && isHostName(second) && r.renamed[second] == nil &&
			(w.from.Hostname == "" || w.from.Hostname == w.from.Name) && w.from.NetworkMode == ""
	}
}

func (r *roster) ordered() []*workload {
	ordered := make([]*workload, 0, len(r.byName))
	for _, name := range sortedKeys(r.byName) {
		ordered = append(ordered, r.byName[name])
	}
	return ordered
}

func (r *roster) hasStandInImage() bool {
	for _, w := range r.byName {
		if w.from.Image == "" {
			return true
		}
	}
	return false
}
