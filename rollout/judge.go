package rollout

import (
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Judge returns the verdict on a snapshot. It makes no request and reads no clock.
// It cannot know the values of Secrets, so mask the snapshot's logs first.
func Judge(s Snapshot, patience Patience) Status {
	s.Object = typed(s.Object)
	v := inquiry{Snapshot: s, patience: patience.withDefaults()}.judge()
	if v.State != Failed {
		return v.status(unchanged)
	}
	return v.failure(v.suspect.diagnose(s.Object, s.Logs[v.suspect.logKey()], unchanged), unchanged)
}

// inquiry is a snapshot, and what a watcher knows besides.
type inquiry struct {
	Snapshot
	patience Patience
	// advanced is when any rollout last advanced, which may make room for this one.
	advanced time.Time
	// freed says that an old pod has gone during the wait, and given back its share of a quota.
	freed bool
	// excused holds the Secrets and ConfigMaps whose absence, if reported, is past or will pass.
	excused map[reference]bool
}

// verdict is a status without its diagnosis, and what it takes to reach the next one.
type verdict struct {
	Status
	// suspect is the cause of a failure, or else the trouble that is nearest to being one.
	suspect *symptom
	// next is when the same facts would yield another verdict, if ever.
	next time.Time
	// witness is the object whose events would tell most.
	witness types.UID
	// placed counts the new pods that have a node, and old the pods that are yet to go.
	placed, old int
}

func (q inquiry) judge() verdict {
	var w view
	switch o := q.Object.(type) {
	case *appsv1.Deployment:
		w = q.deployment(o)
	case *appsv1.StatefulSet:
		w = q.statefulSet(o)
	case *appsv1.DaemonSet:
		w = q.daemonSet(o)
	case *batchv1.Job:
		w = q.job(o)
	case *corev1.Pod:
		w = q.lonePod(o)
	default:
		w = foreign(o)
	}
	if q.Object.GetDeletionTimestamp() != nil && !isFinishedJob(q.Object) {
		w.State, w.symptoms = Progressing, []*symptom{deleted()}
	}
	if w.State == Ready {
		return q.settle(w)
	}
	return q.weigh(w)
}

// settle holds back a success while a container that crashed again and again has only just come
// up: without a readiness probe it counts as ready until its next crash.
func (q inquiry) settle(w view) verdict {
	v := verdict{Status: w.Status}
	if w.finite {
		return v
	}
	for _, pod := range w.pods {
		for _, c := range pod.Status.ContainerStatuses {
			if c.RestartCount < q.patience.Restarts || c.State.Running == nil {
				continue
			}
			steady := c.State.Running.StartedAt.Add(q.patience.Crash)
			if q.Now.Before(steady) && q.Now.Before(q.Since.Add(2*q.patience.Crash)) {
				v.State, v.Message = Progressing, "waiting to see that the restarted pods stay up"
				v.wakeAt(q.Now, steady, q.Since.Add(2*q.patience.Crash))
			}
		}
	}
	return v
}

// weigh gathers the symptoms of an unfinished rollout, and fails it if one of them is due.
func (q inquiry) weigh(w view) verdict {
	v := verdict{Status: w.Status, old: len(w.old)}
	v.State = Progressing
	symptoms := w.symptoms
	if w.short {
		symptoms = append(symptoms, q.refusalEvent(w)...)
		v.witness = q.Object.GetUID()
	}
	var unready types.UID
	for _, pod := range w.pods {
		if pod.Spec.NodeName != "" {
			v.placed++
		}
		if isReady(pod) || isOver(pod) {
			continue
		}
		symptoms = append(symptoms, q.examine(pod, w.finite)...)
		if unready == "" {
			unready = pod.UID
		}
	}
	if unready != "" {
		v.witness = unready
	}

	findings := merge(symptoms, max(len(w.pods), 1))
	for _, s := range findings {
		s.due = q.due(s, w)
	}
	slices.SortStableFunc(findings, bySeverity)
	for _, s := range findings {
		v.wakeAt(q.Now, s.due, s.quiet)
		if !q.Now.Before(s.quiet) && s.cause != ProgressDeadline {
			v.Warnings = append(v.Warnings, s.warning())
		}
	}
	if len(findings) == 0 {
		return v
	}

	v.suspect = findings[0]
	if v.suspect.pod != nil {
		v.witness = v.suspect.pod.UID
	}
	if !v.suspect.harmless && !q.Now.Before(v.suspect.due) {
		if v.suspect.cause == ProgressDeadline && len(findings) > 1 {
			v.suspect = findings[1] // what held the pods up says more than that time ran out
			v.suspect.overdue = true
		}
		v.State, v.Warnings = Failed, w.Warnings
	}
	return v
}

// due returns when a symptom becomes a failure, unless the rollout progresses before.
func (q inquiry) due(s *symptom, w view) time.Time {
	if s.patience == 0 {
		return time.Time{}
	}
	from, patience := latest(s.began, q.Since), s.patience
	if s.cause == Unschedulable || s.cause == QuotaExceeded {
		from = latest(from, q.advanced)
		// A controller is not told that a quota has room again, and retries ever more rarely.
		if q.roomIsComing(w) || s.cause == QuotaExceeded && q.freed {
			patience = max(patience, q.patience.ScaleUp)
		}
	}
	return from.Add(patience)
}

func (v *verdict) wakeAt(now time.Time, times ...time.Time) {
	for _, t := range times {
		if t.After(now) && (v.next.IsZero() || t.Before(v.next)) {
			v.next = t
		}
	}
}

// status returns the verdict as callers see it.
func (v verdict) status(redact func(string) string) Status {
	s := v.Status
	s.Message = tidy(redact(s.Message))
	s.Warnings = tidyAll(s.Warnings, redact)
	return s
}

func (v verdict) failure(d *Diagnosis, redact func(string) string) Status {
	s := v.status(redact)
	s.State, s.Message, s.Diagnosis = Failed, d.Summary, d
	return s
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
