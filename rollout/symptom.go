package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// symptom is one trouble, which is or may become a failure.
type symptom struct {
	cause   Cause
	text    string
	details []string // follow the text in brackets
	key     []string
	cure    string

	pod       *corev1.Pod
	container string
	// counted is set if every pod with this trouble shows it, so that their number means something.
	counted bool
	// evidence is what Kubernetes said. output is what the program said, which may hold a secret.
	evidence, output []string
	// logged is set if the container's log may tell more.
	logged bool
	// absent is the Secret or ConfigMap that is reported missing, and probe the check that fails.
	absent reference
	probe  *corev1.Probe

	// The symptom is a failure once it has lasted patience from began, unless it is harmless.
	began    time.Time
	patience time.Duration
	harmless bool
	// quiet is the time before which it is not even worth a warning.
	quiet time.Time
	due   time.Time
	// overdue is set if the symptom is blamed because the rollout ran out of time.
	overdue bool
}

const notInTime = "not ready in time: "

func deleted() *symptom {
	return &symptom{cause: Deleted, text: "it was deleted during the wait", cure: "find out what deleted it, and deploy again"}
}

// merge makes one finding of the symptoms with one cause and container, and counts their pods.
func merge(symptoms []*symptom, pods int) []*symptom {
	type kind struct {
		cause     Cause
		container string
	}
	var findings []*symptom
	place, count := map[kind]int{}, map[kind]int{}
	for _, s := range symptoms {
		k := kind{s.cause, s.container}
		if count[k]++; count[k] == 1 {
			place[k] = len(findings)
			findings = append(findings, s)
		} else if outweighs(s, findings[place[k]]) {
			findings[place[k]] = s
		}
	}
	for k, i := range place {
		if s := findings[i]; s.counted {
			s.details = slices.Insert(s.details, 0, fmt.Sprintf("%d of %d", count[k], pods))
		}
	}
	return findings
}

// outweighs reports whether a is the better example of a trouble than b.
func outweighs(a, b *symptom) bool {
	if a.harmless != b.harmless {
		return b.harmless
	}
	return cmp.Or(
		cmp.Compare(len(b.output), len(a.output)),
		a.began.Add(a.patience).Compare(b.began.Add(b.patience)),
	) < 0
}

func bySeverity(a, b *symptom) int {
	switch {
	case a.harmless == b.harmless:
		return a.due.Compare(b.due)
	case a.harmless:
		return 1
	}
	return -1
}

func (s *symptom) summary() string {
	if len(s.details) == 0 {
		return s.text
	}
	return s.text + " (" + strings.Join(s.details, ", ") + ")"
}

// warning leaves the details out, so that it is not reported anew whenever a number changes.
func (s *symptom) warning() string {
	if len(s.evidence) == 0 || s.evidence[0] == "" {
		return s.text
	}
	return s.text + ": " + s.evidence[0]
}

func (s *symptom) logKey() string {
	if !s.logged {
		return ""
	}
	return s.pod.Name + "/" + s.container
}

// diagnose words the symptom for people, with the end of its container's log if there is one.
func (s symptom) diagnose(o Object, log string, redact func(string) string) *Diagnosis {
	if s.overdue {
		s.text = notInTime + s.text
	}
	// Masking comes first: a cure may quote the log, and a cut could halve a value.
	var output []string
	for _, text := range append(slices.Clone(s.output), log) {
		lines := linesOf(text, redact)
		if s.logged {
			s.learnFrom(lines)
		}
		output = append(output, lines[max(0, len(lines)-shownLines):]...)
	}
	d := &Diagnosis{
		Kind: kindOf(o).Kind, Namespace: o.GetNamespace(), Name: o.GetName(),
		Cause: s.cause, Summary: tidy(redact(s.summary())), Container: s.container,
		Evidence: slices.Compact(append(tidyAll(s.evidence, redact), tidyAll(output, unchanged)...)),
		Key:      s.key, Cure: tidy(s.cure),
	}
	if s.pod != nil {
		d.Pod = s.pod.Name
	}
	return d
}
