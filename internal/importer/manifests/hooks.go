package manifests

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/hooks"
	"github.com/berth/berth/internal/names"
	"github.com/berth/berth/spec"
)

const (
	annotationHelmHook = "helm.sh/hook"
	annotationArgoHook = "argocd.argoproj.io/hook"
	annotationArgoWave = "argocd.argoproj.io/sync-wave"
)

// moment is what a job's `when` and `deploys` say for one event of a hook.
type moment struct{ when, deploy string }

var helmMoments = map[hooks.Event]moment{
	hooks.PreInstall: {"before", spec.DeployInstall}, hooks.PreUpgrade: {"before", spec.DeployUpgrade},
	hooks.PostInstall: {"after", spec.DeployInstall}, hooks.PostUpgrade: {"after", spec.DeployUpgrade},
}

// argoEvents has Helm's events for Argo CD's phases. Argo CD does not tell an install from an upgrade.
var argoEvents = map[string][]hooks.Event{
	"PreSync":  {hooks.PreInstall, hooks.PreUpgrade},
	"Sync":     {hooks.PostInstall, hooks.PostUpgrade},
	"PostSync": {hooks.PostInstall, hooks.PostUpgrade},
}

// hookOf returns the events and the weight of an object that is a hook of Helm or Argo CD.
func hookOf(o *object) (hooks.Hook, bool) {
	if hook, isHook := hooks.Of(o.Unstructured); isHook {
		return hook, true
	}
	var hook hooks.Hook
	phases, isHook := o.GetAnnotations()[annotationArgoHook]
	for phase := range strings.SplitSeq(phases, ",") {
		hook.Events = append(hook.Events, argoEvents[strings.TrimSpace(phase)]...)
	}
	hook.Weight, _ = strconv.Atoi(o.GetAnnotations()[annotationArgoWave])
	return hook, isHook
}

func isHook(o *object) bool {
	_, is := hookOf(o)
	return is
}

// runsOutsideDeploys reports whether an object is a hook of rollbacks and deletes alone, which no key can say.
func runsOutsideDeploys(o *object) bool {
	hook, isHook := hookOf(o)
	return isHook && !hook.InDeploys()
}

// isIdleHook reports, with a note, whether an object is a hook that no deploy, rollback or delete would run.
func (r *reader) isIdleHook(o *object) bool {
	hook, isHook := hookOf(o)
	if !isHook || hook.InDeploys() || hook.At(hooks.PreRollback, hooks.PostRollback, hooks.PreDelete, hooks.PostDelete) {
		return false
	}
	cure := "to keep it, write it as a job without when, and start it with berth run"
	if hook.At(hooks.Test) {
		cure = "to keep it, put it under objects, and berth test runs it"
	}
	events := cmp.Or(o.GetAnnotations()[annotationHelmHook], o.GetAnnotations()[annotationArgoHook])
	r.draft.Note(o.at, diag.LeftOut, "left out: "+o.String()+" is a "+events+" hook, which no install applies", cure)
	return true
}

// splitHooks gives a Job that is a hook of several phases a copy for each but the first, since a job has one `when`.
func (im *importer) splitHooks() {
	for _, o := range slices.Clone(im.objects) {
		hook, isHelms := hooks.Of(o.Unstructured)
		if !isHelms || kindOf(o.Unstructured) != "Job.batch" || o.GetNamespace() != "" || !hook.InDeploys() {
			continue
		}
		var phases []string
		events := map[string][]string{}
		for _, event := range hook.Events {
			when := helmMoments[event].when
			if events[when] == nil {
				phases = append(phases, when)
			}
			events[when] = append(events[when], string(event))
		}
		if len(phases) == 1 {
			continue
		}
		for i, when := range phases {
			part := o
			if i > 0 {
				part = &object{Unstructured: o.DeepCopy(), at: o.at, live: o.live}
				part.SetName(names.WithSuffix(o.GetName(), events[when][0], names.MaxLabel))
				im.objects = append(im.objects, part)
				im.Note(o.at, diag.BehaviorChanged,
					o.String()+" is written again as "+part.GetName()+", for "+strings.Join(events[when], " and ")+", since a job has one place in a deploy",
					"change both together")
			}
			annotations := part.GetAnnotations()
			annotations[annotationHelmHook] = strings.Join(events[when], ",")
			part.SetAnnotations(annotations)
		}
	}
}

// hookKeys returns a job's `when` and `deploys`. Of a hook of Argo CD in several phases, the first counts.
func hookKeys(hook hooks.Hook) (when string, deploys []string) {
	for _, event := range []hooks.Event{hooks.PreInstall, hooks.PreUpgrade, hooks.PostInstall, hooks.PostUpgrade} {
		if at := helmMoments[event]; hook.At(event) && (when == "" || when == at.when) {
			when, deploys = at.when, append(deploys, at.deploy)
		}
	}
	return when, deploys
}

// orderHooks makes each job that was a hook need those that ran just before it.
func orderHooks(app *spec.App, workloads []*workload) {
	var jobs []*object
	for _, w := range workloads {
		if w.folded && w.GetKind() == "Job" && isHook(w.object) {
			jobs = append(jobs, w.object)
		}
	}
	slices.SortFunc(jobs, compareHooks)
	last := map[moment]string{}
	for _, o := range jobs {
		job := app.Jobs[o.GetName()]
		for _, deploy := range job.Deploys {
			at := moment{job.When, deploy}
			if before := last[at]; before != "" && !slices.Contains(job.Needs, before) {
				job.Needs = append(job.Needs, before)
			}
			last[at] = o.GetName()
		}
	}
}

// compareHooks orders by weight and then by name, with Argo CD's PostSync after its Sync.
func compareHooks(a, b *object) int {
	first, _ := hookOf(a)
	second, _ := hookOf(b)
	phase := func(o *object) int { return strings.Count(o.GetAnnotations()[annotationArgoHook], "PostSync") }
	return cmp.Or(cmp.Compare(phase(a), phase(b)), cmp.Compare(first.Weight, second.Weight), cmp.Compare(a.GetName(), b.GetName()))
}

// noteOtherHooks says what has become of the hooks that are no jobs.
func (im *importer) noteOtherHooks() {
	var ordinary []string
	for _, o := range im.objects {
		hook, isHelms := hooks.Of(o.Unstructured)
		switch runs := runsToEnd(o); {
		case !isHelms || runs && o.folded:
		case !hook.InDeploys():
			if runs {
				im.Note(o.at, diag.KeptAsManifest,
					o.String()+" stays whole under objects, where it runs as the "+o.GetAnnotations()[annotationHelmHook]+" hook that it is", "")
			}
		case runs:
			im.Note(o.at, diag.BehaviorChanged,
				o.String()+" is a hook under objects, so it runs apart from the jobs whatever its weight, and not when only a service changes",
				"write it as a job with when, deploys and needs")
		default:
			ordinary = append(ordinary, o.String())
		}
	}
	if len(ordinary) > 0 && !slices.ContainsFunc(im.objects, func(o *object) bool {
		return !o.folded && runsToEnd(o) && isHook(o) && !runsOutsideDeploys(o)
	}) {
		im.Note(diag.Position{}, diag.BehaviorChanged,
			"these hooks run no pod, so they are deployed as ordinary objects, and stay: "+strings.Join(ordinary, ", "), "")
	}
}

func runsToEnd(o *object) bool { return o.GetKind() == "Job" || o.GetKind() == "Pod" }
