package function

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func newSecretMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
}

// identityOnly keeps a Secret's annotations out of the cache, since kubectl leaves a copy of the values in one.
func identityOnly(object any) (any, error) {
	if secret, ok := object.(*metav1.PartialObjectMetadata); ok {
		secret.ObjectMeta = metav1.ObjectMeta{Namespace: secret.Namespace, Name: secret.Name, UID: secret.UID, ResourceVersion: secret.ResourceVersion}
	}
	return object, nil
}

// typeMemory holds the types of the Secrets in use, which their metadata does not show.
type typeMemory struct {
	mutex sync.Mutex
	byUID map[types.UID]corev1.SecretType
}

func (m *typeMemory) recall(uid types.UID) corev1.SecretType {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.byUID[uid]
}

func (m *typeMemory) remember(secret *corev1.Secret) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.byUID == nil {
		m.byUID = map[types.UID]corev1.SecretType{}
	}
	m.byUID[secret.UID] = secret.Type
}

func (m *typeMemory) forget(secret client.Object) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	delete(m.byUID, secret.GetUID())
}

// secretType returns a Secret's type, or a not-found error. It reads the Secret once, and keeps none of its data.
func (r *reconciler) secretType(ctx context.Context, namespace, name string) (corev1.SecretType, error) {
	seen := newSecretMetadata()
	if err := r.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, seen); err != nil {
		return "", err
	}
	if kind := r.secretTypes.recall(seen.UID); kind != "" {
		return kind, nil
	}
	secret, err := r.clientset.CoreV1().Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	r.secretTypes.remember(secret)
	return secret.Type, nil
}
