package podsecrets

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/internal/redact"
)

// annotationGenerate is render.AnnotationGenerate, which package rollout must do without.
const annotationGenerate = "berth.dev/generate"

// ErrUnmaskable says that a pod may have printed values that are nowhere to be found any more.
var ErrUnmaskable = errors.New("the values cannot be masked")

// Check refuses a finished pod whose Secret is gone, as after the rollback of a failed job, or has been rotated.
// A pod that runs is shown all the same: berth replaces it at such a change, and its log may be needed urgently.
func (m *Masker) Check() error { return m.lost }

// lostValues says why the known versions of a Secret may lack a value that a finished pod had.
func (m *Masker) lostValues(from source, versions []*corev1.Secret) error {
	var why string
	switch {
	case !pods.HasEnded(m.pod):
		return nil
	case len(versions) == 0 && m.hasHad(from.name) && !m.reader.isForbidden(from):
		why = "is gone"
	case len(versions) > 0 && versions[0].Annotations[annotationGenerate] != "" && changedAfter(versions[0], m.pod.CreationTimestamp):
		why = "has changed since it ran"
	default:
		return nil
	}
	return fmt.Errorf("its Secret/%s %s, so %w; kubectl logs shows the log as it is", from.name, why, ErrUnmaskable)
}

// hasHad reports whether a Secret was there when the pod ran. An optional one of others may never have been.
func (m *Masker) hasHad(name string) bool {
	return redact.IsNamedAfterContent(name) || slices.Contains(secretNames(&m.pod.Spec, func(use pods.Reference) bool { return !use.Optional }), name)
}

// changedAfter compares two times of the API server's clock, which has whole seconds.
func changedAfter(secret *corev1.Secret, moment metav1.Time) bool {
	return slices.ContainsFunc(secret.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return moment.Before(entry.Time) && strings.Contains(entry.FieldsV1.GetRawString(), `"f:data"`)
	})
}
