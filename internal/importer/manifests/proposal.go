package manifests

import (
	"slices"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/spec"
)

// proposal is keys that may stand for a workload and the objects that go with it.
type proposal struct {
	*workload
	service *spec.Service // nil for a job
	job     *spec.Job
	main    *spec.Container
	pod     *spec.Pod

	companions []companion
	// apart holds the objects that have turned out not to fit.
	apart map[*object]bool
	notes diag.List
}

// companion is an object that a key of a workload stands for.
type companion struct {
	*object
	keys []string
	// exact says that the object reads better whole than with a patch of more than its metadata.
	exact bool
}

// setKeys makes the proposal that of a service or, if that is nil, of a job.
func (p *proposal) setKeys(service *spec.Service, job *spec.Job) {
	if service != nil {
		p.service, p.main, p.pod = service, &service.Container, &service.Pod
	} else {
		p.job, p.main, p.pod = job, &job.Container, &job.Pod
	}
}

func (p *proposal) isFree(o *object) bool { return o != nil && !o.folded && !p.apart[o] }

func (p *proposal) note(code diag.Code, message, cure string) {
	p.notes = append(p.notes, diag.Finding{Code: code, Position: p.at, Message: message, Cure: cure})
}

func (p *proposal) addTo(app *spec.App) {
	if p.service != nil {
		app.Services[p.GetName()] = p.service
	} else {
		app.Jobs[p.GetName()] = p.job
	}
}

// companionOf returns the object that a key stands for, unless that is the workload.
func (p *proposal) companionOf(path []string) *object {
	if i := slices.IndexFunc(p.companions, func(c companion) bool { return len(path) > 0 && slices.Contains(c.keys, path[0]) }); i >= 0 {
		return p.companions[i].object
	}
	return nil
}
