package manifests

import (
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/spec"
)

func (pr proposer) jobKeys(p *proposal) *spec.Job {
	j := &spec.Job{Adopted: true}
	var run batchv1.JobSpec
	switch typed := p.typed.(type) {
	case *batchv1.Job:
		run = typed.Spec
		if hook, isHook := hookOf(p.object); isHook {
			j.When, j.Deploys = hookKeys(hook)
		} else {
			j.When = pr.momentOf(p)
		}
	case *batchv1.CronJob:
		cron := typed.Spec
		run, j.Schedule, j.Timezone = cron.JobTemplate.Spec, cron.Schedule, valueOf(cron.TimeZone)
		j.Concurrency, j.Suspend, j.Deadline = strings.ToLower(string(cron.ConcurrencyPolicy)), valueOf(cron.Suspend), duration(cron.StartingDeadlineSeconds)
		j.RunLabels, j.RunAnnotations = cron.JobTemplate.Labels, cron.JobTemplate.Annotations
		j.History, j.FailedHistory = cron.SuccessfulJobsHistoryLimit, cron.FailedJobsHistoryLimit
		if j.History != nil && j.FailedHistory == nil {
			j.FailedHistory = new(int32(1))
		}
		if j.History != nil && *j.History == *j.FailedHistory {
			j.FailedHistory = nil
		}
	}
	j.Retries, j.Timeout, j.TTL = run.BackoffLimit, duration(run.ActiveDeadlineSeconds), duration(run.TTLSecondsAfterFinished)
	j.Completions, j.Parallelism = run.Completions, run.Parallelism
	if run.Template.Spec.RestartPolicy == corev1.RestartPolicyOnFailure {
		j.Restart = string(corev1.RestartPolicyOnFailure)
	}
	return j
}

// sortLists puts a job's lists in the order that berth renders, since no pod restarts for that. The
// variables stay as they are if one refers to another.
func (w *workload) sortLists() {
	sortBy := func(parent mapping, list, key string) {
		items, _ := parent[list].([]any)
		slices.SortStableFunc(items, func(a, b any) int {
			first, _ := a.(mapping)
			second, _ := b.(mapping)
			return strings.Compare(textAt(first, key), textAt(second, key))
		})
	}
	sortContainer := func(container mapping) {
		if sortBy(container, "volumeMounts", "mountPath"); !strings.Contains(jsonText(container["env"]), "$(") {
			sortBy(container, "env", "name")
		}
	}
	visit(w.Object, templatePath(w.Unstructured)+"/spec", func(pod mapping) {
		sortBy(pod, "volumes", "name")
		visit(pod, "containers/*", sortContainer)
		visit(pod, "initContainers/*", sortContainer)
	})
	w.typed = decode(&unstructured.Unstructured{Object: stored(w.Unstructured)})
}

// momentOf says whether a Job that is no hook runs before the services or after them.
func (pr proposer) momentOf(p *proposal) string {
	moment := "after"
	if pr.index.makesSecret(p.workload) {
		moment = "before"
	}
	p.note(diag.BehaviorChanged,
		p.String()+" runs "+moment+" the services: in the first deploy, and then whenever it changes",
		"the manifest does not say when, so check that")
	return moment
}

// makesSecret reports whether a job is the first to be told the name of a Secret that a service
// mounts and the input lacks. The service could not start before it.
func (x *index) makesSecret(job *workload) bool {
	for _, w := range x.workloads {
		for _, volume := range w.template.Spec.Volumes {
			name := valueOf(volume.Secret).SecretName
			if w.isJob || name == "" || x.named("Secret", name) != nil {
				continue
			}
			first := slices.IndexFunc(x.workloads, func(other *workload) bool { return other.isJob && isTold(other, name) })
			if first >= 0 && x.workloads[first].object == job.object {
				return true
			}
		}
	}
	return false
}

func isTold(w *workload, name string) bool {
	return slices.ContainsFunc(w.template.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(slices.Concat(c.Command, c.Args), func(word string) bool { return word == name || strings.HasSuffix(word, "="+name) })
	})
}
