package manifests

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
)

// workloadFolder adds workloads to the app as services and jobs.
type workloadFolder struct {
	draft    *draft.Draft
	proposer proposer
	fitter   fitter
	// harden says that the pods are replaced anyway, so a Job may run again.
	harden bool
}

// fold turns a workload into a service or job, with as many of its companions as fit.
func (f workloadFolder) fold(w *workload) {
	if !f.isFoldable(w) {
		return
	}
	written, typed := w.DeepCopy(), w.typed
	if w.isJob {
		w.sortLists()
	}
	for apart := map[*object]bool{}; ; {
		p := f.proposer.propose(w, apart)
		misfit := f.fitter.settle(p)
		if misfit == w.object {
			if w.isJob {
				w.Unstructured, w.typed = written, typed
			}
			f.draft.Note(w.at, diag.KeptAsManifest,
				w.String()+" stays whole under objects, since no keys and patch give it again", reasonOf(p))
			return
		}
		if misfit != nil {
			apart[misfit] = true
			continue
		}
		p.addTo(f.draft.App)
		f.draft.Notes, w.folded = append(f.draft.Notes, p.notes...), true
		for _, c := range p.companions {
			c.folded = true
		}
		return
	}
}

// isFoldable reports whether a service or job can stand for a workload, and notes why not.
func (f workloadFolder) isFoldable(w *workload) bool {
	whole := w.String() + " stays whole under objects, since "
	switch job, isPlainJob := w.typed.(*batchv1.Job); {
	case len(w.template.Spec.Containers) == 0 || !w.isJob && w.selector == nil:
		f.draft.Note(w.at, diag.KeptAsManifest, whole+"it has no selector or no container, and no cluster takes it",
			"if a kustomization completes it, pipe in what kustomize build prints")
	case f.draft.App.Services[w.GetName()] != nil || f.draft.App.Jobs[w.GetName()] != nil:
		f.draft.Note(w.at, diag.KeptAsManifest, whole+"another workload has its name", "")
	case isPlainJob && !isHook(w.object) && job.Spec.TTLSecondsAfterFinished == nil && !f.harden:
		f.draft.Note(w.at, diag.KeptAsManifest, whole+"as one of the jobs it would run again on adoption",
			"to have deploys run it, move it there with when: before or when: after")
	default:
		return true
	}
	return false
}

func reasonOf(p *proposal) string {
	for _, c := range slices.Concat(p.template.Spec.InitContainers, p.template.Spec.Containers) {
		seen := map[string]bool{}
		for _, variable := range c.Env {
			if seen[variable.Name] {
				return "it sets " + variable.Name + " twice, which no key can say; keep the last"
			}
			seen[variable.Name] = true
		}
	}
	return ""
}
