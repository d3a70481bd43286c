package podsecrets

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
)

// pause is the least time between two reads of one Secret. It is also the most that a line is held back.
const pause = 500 * time.Millisecond

// Reader reads Secrets, and remembers every version that it has seen. It is safe for concurrent use.
type Reader struct {
	client kubernetes.Interface

	mu      sync.Mutex
	entries map[source]*entry
}

// source is one Secret by its name, or several by a label selector.
type source struct{ namespace, name, selector string }

type entry struct {
	mu       sync.Mutex // held during a request, which all who wait then share
	versions []*corev1.Secret
	// readAt is when the last request began. settled says that it found nothing that can change.
	readAt  time.Time
	settled bool
}

// NewReader returns a reader that has made no request yet.
func NewReader(client kubernetes.Interface) *Reader {
	return &Reader{client: client, entries: map[source]*entry{}}
}

// read returns all known versions, once a request has begun after since. For what cannot change,
// one after settledSince will do: it may only be deleted and made anew, which no running pod sees.
func (r *Reader) read(ctx context.Context, from source, since, settledSince time.Time) ([]*corev1.Secret, error) {
	r.mu.Lock()
	e := r.entries[from]
	if e == nil {
		e = &entry{}
		r.entries[from] = e
	}
	r.mu.Unlock()

	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case since.IsZero() && len(e.versions) == 0 && !e.settled: // it may have been created meanwhile
	case e.readAt.After(since), e.settled && e.readAt.After(settledSince):
		return e.versions, nil
	default:
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Until(e.readAt.Add(pause))):
		}
	}
	err := retry.OnError(retry.DefaultBackoff, func(error) bool { return ctx.Err() == nil }, func() error {
		began := time.Now()
		secrets, err := r.fetch(ctx, from)
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return err
		}
		e.readAt, e.settled = began, apierrors.IsForbidden(err)
		for _, secret := range secrets {
			e.settled = from.name != "" && secret.Immutable != nil && *secret.Immutable
			if !slices.ContainsFunc(e.versions, func(known *corev1.Secret) bool {
				return known.Name == secret.Name && known.ResourceVersion == secret.ResourceVersion
			}) {
				e.versions = append(e.versions, &secret)
			}
		}
		return nil
	})
	if err == nil {
		err = ctx.Err()
	}
	return e.versions, err
}

// isForbidden is for a source that has been read.
func (r *Reader) isForbidden(from source) bool {
	r.mu.Lock()
	e := r.entries[from]
	r.mu.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.settled && len(e.versions) == 0
}

func (r *Reader) fetch(ctx context.Context, from source) ([]corev1.Secret, error) {
	secrets := r.client.CoreV1().Secrets(from.namespace)
	if from.name == "" {
		list, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: from.selector})
		if err != nil {
			return nil, err
		}
		return list.Items, nil
	}
	secret, err := secrets.Get(ctx, from.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return []corev1.Secret{*secret}, nil
}
