package history

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/kinds"
)

const (
	secretType = "berth.dev/revision"
	partSize   = 900 << 10
	// entrySize is the room that is left for each entry of a ledger, which grows as digests are filled in.
	entrySize = 64
)

// ErrTaken means that another process has recorded a revision of that number.
var ErrTaken = errors.New("another process has recorded this revision")

// Create claims a revision's number by creating its Secret. Parts come first, so that a revision
// that can be seen is whole.
func (s Store) Create(ctx context.Context, number int, summary Summary, ledger Ledger, content *Content) (*Record, error) {
	packed, err := packContent(*content)
	if err != nil {
		return nil, err
	}
	r := &Record{Header: Header{App: s.App, Namespace: s.Namespace, Number: number, Summary: summary}, Ledger: ledger, content: packed}
	r.ID = strings.ToLower(rand.Text()[:8])
	if len(packed)+entrySize*len(ledger.Inventory) > partSize {
		for part := range slices.Chunk(packed, partSize) {
			secret := s.secret(r.partName(r.Parts), labelPartOf, number)
			secret.Data[keyContent] = part
			if _, err := s.API.Create(ctx, kinds.Secret, secret, cluster.Write{}); err != nil && !apierrors.IsAlreadyExists(err) {
				return nil, err
			}
			r.Parts++
		}
	}
	secret, err := s.index(r)
	if err != nil {
		return nil, err
	}
	if r.Parts == 0 {
		secret.Data[keyContent] = packed
	}
	stored, err := s.API.Create(ctx, kinds.Secret, secret, cluster.Write{})
	if apierrors.IsAlreadyExists(err) {
		stored, err = s.API.Get(ctx, kinds.Secret.At(s.Namespace, r.Name()))
	}
	if err != nil {
		return nil, err
	} else if stored == nil {
		return nil, ErrTaken
	}
	switch header, ok := headerOf(stored); {
	case !ok:
		return nil, r.damaged("its Secret lacks the labels of a revision")
	case header.ID != r.ID:
		return nil, ErrTaken
	}
	r.uid, r.resourceVersion = stored.GetUID(), stored.GetResourceVersion()
	return r, nil
}

// packContent keeps only the sensitive values that the content has anyway, so that their list gives nothing away.
func packContent(content Content) ([]byte, error) {
	if values := content.Sensitive; len(values) > 0 {
		content.Sensitive = nil
		rest, err := json.Marshal(content)
		if err != nil {
			return nil, err
		}
		for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
			if quoted, _ := json.Marshal(value); bytes.Contains(rest, quoted[1:len(quoted)-1]) {
				content.Sensitive = append(content.Sensitive, value)
			}
		}
	}
	return pack(&content)
}

// Save records a revision's summary and ledger as they are now.
func (s Store) Save(ctx context.Context, r *Record) error {
	secret, err := s.index(r)
	if err != nil {
		return err
	}
	secret.UID = r.uid
	patch, err := json.Marshal(secret)
	if err != nil {
		return err
	}
	stored, err := s.API.Patch(ctx, kinds.Secret.At(s.Namespace, r.Name()), types.MergePatchType, patch, cluster.Write{})
	if err != nil {
		return fmt.Errorf("recording revision %d: %w", r.Number, err)
	}
	r.resourceVersion = stored.GetResourceVersion()
	return nil
}

func (s Store) index(r *Record) (*corev1.Secret, error) {
	summary, err := json.Marshal(r.Summary)
	if err != nil {
		return nil, err
	}
	secret := s.secret(r.Name(), labelRevision, r.Number)
	secret.Annotations[annotationSummary] = string(summary)
	if len(r.Failures) > 0 {
		if secret.Data[keyFailures], err = pack(new(bounded(r.Failures))); err != nil {
			return nil, err
		}
	}
	secret.Data[keyLedger], err = pack(&r.Ledger)
	return secret, err
}

func (s Store) secret(name, numberLabel string, number int) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.Namespace, Name: name,
			Labels:      map[string]string{Label: s.App, numberLabel: strconv.Itoa(number)},
			Annotations: map[string]string{annotationFormat: strconv.Itoa(Format)},
		},
		Type: secretType,
		Data: map[string][]byte{},
	}
}

// Trim deletes the revisions that are no longer kept, and parts without a revision. It leaves
// alone what it cannot read.
func (s Store) Trim(ctx context.Context, x Index) error {
	return s.remove(ctx, x, func(h Header) bool { return h.Err != nil || x.Kept(h.Number) })
}

// Clear deletes the whole history, the latest revision last.
func (s Store) Clear(ctx context.Context, x Index) error {
	return s.remove(ctx, x, func(Header) bool { return false })
}

func (s Store) remove(ctx context.Context, x Index, keep func(Header) bool) error {
	var kept []string // the prefixes of their parts' names
	for _, h := range x.Headers {
		if keep(h) {
			kept = append(kept, h.Name()+"."+h.ID)
		} else if err := s.API.DeleteUID(ctx, kinds.Secret.At(s.Namespace, h.Name()), h.uid); err != nil {
			return err
		}
	}
	for _, part := range x.parts {
		if slices.ContainsFunc(kept, func(prefix string) bool { return strings.HasPrefix(part.GetName(), prefix) }) {
			continue
		}
		if err := s.API.DeleteUID(ctx, kinds.Secret.At(s.Namespace, part.GetName()), part.GetUID()); err != nil {
			return err
		}
	}
	return nil
}

// IsEmpty reports whether nothing at all is stored.
func (x Index) IsEmpty() bool { return len(x.Headers)+len(x.parts) == 0 }
