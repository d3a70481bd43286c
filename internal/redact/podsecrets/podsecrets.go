// Package podsecrets reads the Secrets that a pod uses, to mask their values in its output: a program
// that fails often prints its settings.
package podsecrets

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/internal/redact"
)

// ForPod returns a masker for the Secrets that a pod uses, and reads only those that it has not seen. It passes
// over those that are gone or may not be read. After any other error the pod's output is not safe to show.
func (r *Reader) ForPod(ctx context.Context, pod *corev1.Pod) (*Masker, error) {
	return r.Open(ctx, pod, "", time.Time{})
}

// Masker masks the output of one pod, through rotations. It is not safe for concurrent use.
type Masker struct {
	reader   *Reader
	pod      *corev1.Pod
	used     []source
	opened   time.Time
	versions int
	lost     error
	own      func(string) string
	// others holds the app's other Secrets, whose values a pod may have got as arguments.
	others redact.Secrets
}

// Open returns a masker that knows the values as they were at some time after since, and all earlier
// ones that the reader has seen. If there is a label selector, it also knows the Secrets that match.
func (r *Reader) Open(ctx context.Context, pod *corev1.Pod, selector string, since time.Time) (*Masker, error) {
	m := &Masker{reader: r, pod: pod, opened: since}
	for _, name := range Used(&pod.Spec) {
		m.used = append(m.used, source{namespace: pod.Namespace, name: name})
	}
	if selector != "" {
		secrets, err := r.read(ctx, source{namespace: pod.Namespace, selector: selector}, since, since)
		if err != nil {
			return nil, fmt.Errorf("list the app's Secrets to mask their values: %w", err)
		}
		for _, secret := range secrets {
			m.others.Learn(asObject(secret))
		}
		body, err := json.Marshal(pod)
		if err != nil {
			return nil, err
		}
		m.others.Disclose([][]byte{body})
	}
	return m, m.Update(ctx, since)
}

// Update learns the values that the pod may have printed until a time, as a mounted Secret changes
// under a running pod. It makes no request for one that is immutable.
func (m *Masker) Update(ctx context.Context, until time.Time) error {
	var secrets []*corev1.Secret
	m.lost = nil
	for _, from := range m.used {
		versions, err := m.reader.read(ctx, from, until, m.opened)
		if err != nil {
			return fmt.Errorf("read Secret/%s to mask its values: %w", from.name, err)
		}
		secrets = append(secrets, versions...)
		m.lost = cmp.Or(m.lost, m.lostValues(from, versions))
	}
	if m.own != nil && len(secrets) == m.versions {
		return nil
	}
	var values []string
	for _, secret := range secrets {
		for _, value := range secret.Data {
			values = append(values, string(value))
		}
	}
	m.own, m.versions = redact.Values(values...), len(secrets)
	return nil
}

// Mask returns a text without the values.
func (m *Masker) Mask(text string) string { return m.others.Mask(m.own(text)) }

func asObject(secret *corev1.Secret) *unstructured.Unstructured {
	values := map[string]any{}
	for key, value := range secret.Data {
		values[key] = string(value)
	}
	object := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": values}}
	object.SetName(secret.Name)
	return object
}

// Used returns the sorted names of the Secrets that a pod's containers can see.
func Used(pod *corev1.PodSpec) []string {
	return secretNames(pod, func(pods.Reference) bool { return true })
}

func secretNames(pod *corev1.PodSpec, counts func(pods.Reference) bool) (names []string) {
	for _, use := range pods.References(&corev1.Pod{Spec: *pod}) {
		if use.Kind == kinds.Secret.Kind && !use.Pull && counts(use) {
			names = append(names, use.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
