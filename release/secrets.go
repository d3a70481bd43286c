package release

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/redact"
)

// hiddenValue stands for a Secret's value in a diff.
const hiddenValue = "(secret)"

// Only a short value is likely to be a plain word of the description as well, such as "postgres".
const longestWord = 32

// secrets masks the values of the Secrets that an operation has seen.
type secrets struct {
	mu     sync.Mutex
	values []string
	open   [][]byte // the app's other objects
	masker func(string) string
}

// learn notes the values of an object, if it is a Secret.
func (s *secrets) learn(obj *unstructured.Unstructured) {
	if obj == nil || obj.GroupVersionKind() != cluster.Secrets.GroupVersionKind {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range []string{"data", "stringData"} {
		data, _ := obj.Object[key].(map[string]any)
		for _, value := range data {
			text := fmt.Sprint(value)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && key == "data" {
				text = string(decoded)
			}
			s.values, s.masker = append(s.values, text), nil
		}
	}
}

// disclose notes objects that anyone may read. To mask a word that stands in them would hide
// nothing, and would show that it is a secret's value.
func (s *secrets) disclose(bodies [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open, s.masker = bodies, nil
}

func (s *secrets) mask(text string) string {
	s.mu.Lock()
	if s.masker == nil {
		s.masker = redact.Values(slices.DeleteFunc(slices.Clone(s.values), func(value string) bool {
			word := []byte(value)
			return len(word) <= longestWord && slices.ContainsFunc(s.open, func(body []byte) bool { return bytes.Contains(body, word) })
		})...)
	}
	masker := s.masker
	s.mu.Unlock()
	return masker(text)
}

// learnSecrets reads the app's Secrets, for an operation whose target does not hold their values.
func (op *operation) learnSecrets(ctx context.Context) error {
	live, err := op.api.List(ctx, cluster.Secrets, cluster.Query{Namespace: op.app.Namespace, Selector: labels.FormatLabels(op.marks())})
	for _, secret := range live {
		op.secrets.learn(secret)
	}
	return err
}

// withData returns a Secret with its stringData moved to data. The server does the same, but
// records the manager of the field that was sent, and so would hide a manual edit.
func withData(secret *unstructured.Unstructured) *unstructured.Unstructured {
	texts, found, err := unstructured.NestedStringMap(secret.Object, "stringData")
	if !found || err != nil {
		return secret
	}
	moved := secret.DeepCopy()
	delete(moved.Object, "stringData")
	if moved.Object["data"] == nil {
		delete(moved.Object, "data")
	}
	for key, text := range texts {
		if unstructured.SetNestedField(moved.Object, base64.StdEncoding.EncodeToString([]byte(text)), "data", key) != nil {
			return secret // the server says what is wrong with it
		}
	}
	return moved
}
