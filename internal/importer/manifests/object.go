package manifests

import (
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/render"
)

// mapping is a JSON object.
type mapping = map[string]any

const labelManagedBy = "app.kubernetes.io/managed-by"

// object is an object of the input. One in the app's namespace names none.
type object struct {
	*unstructured.Unstructured
	at diag.Position
	// live says that a cluster returned it.
	live bool
	// folded says that keys of the description stand for it.
	folded bool
	// typed is a built-in kind in its Go type, without the server's defaults.
	typed runtime.Object
}

func (o *object) String() string { return o.GetKind() + "/" + o.GetName() }

func (o *object) ref() render.Ref { return render.Object{Unstructured: o.Unstructured}.Ref() }

// decode returns an object in its Go type, or nil if it has none or does not fit it.
func decode(u *unstructured.Unstructured) runtime.Object {
	typed, err := scheme.Scheme.New(u.GroupVersionKind())
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, typed) != nil {
		return nil
	}
	return typed
}

// stored returns a form in which two objects are equal if the API server would store them alike,
// but for their namespace and berth's ownership labels.
func stored(u *unstructured.Unstructured) mapping {
	var content mapping
	if typed := decode(u); typed != nil {
		content, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(typed) // it was just made from one
	} else {
		content = u.DeepCopy().Object
	}
	plain := &unstructured.Unstructured{Object: content}
	delete(content, "status")
	plain.SetNamespace("")
	setLabels(plain, withoutOwnershipLabels(plain.GetLabels()))
	dropDefaults(plain)
	return content
}

func withoutOwnershipLabels(labels map[string]string) map[string]string {
	maps.DeleteFunc(labels, func(key, value string) bool {
		return strings.HasPrefix(key, "berth.dev/") || key == labelManagedBy && value == "berth"
	})
	return labels
}

func setLabels(u *unstructured.Unstructured, labels map[string]string) { u.SetLabels(orNil(labels)) }

func orNil(m map[string]string) map[string]string {
	if len(m) == 0 {
		return nil
	}
	return m
}

// jsonText returns a JSON value as text, in which 1 and 1.0 are the same.
func jsonText(value any) string {
	data, _ := json.Marshal(value) // JSON values always can be
	return string(data)
}

func same(a, b *unstructured.Unstructured) bool { return jsonText(stored(a)) == jsonText(stored(b)) }

func textAt(content mapping, path ...string) string {
	text, _, _ := unstructured.NestedString(content, path...)
	return text
}

// visit calls found with each mapping at a path of keys, in which * stands for every item of a list.
func visit(value any, path string, found func(mapping)) {
	key, below, _ := strings.Cut(path, "/")
	switch value := value.(type) {
	case mapping:
		if path == "" {
			found(value)
		} else {
			visit(value[key], below, found)
		}
	case []any:
		for _, item := range value {
			if key == "*" {
				visit(item, below, found)
			}
		}
	}
}

// texts adds every text within a JSON value to a set.
func texts(value any, set map[string]bool) map[string]bool {
	switch value := value.(type) {
	case string:
		set[value] = true
	case mapping:
		for _, nested := range value {
			texts(nested, set)
		}
	case []any:
		for _, item := range value {
			texts(item, set)
		}
	}
	return set
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
