package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Manager is berth's field manager.
const Manager = "berth"

const (
	pageSize     = "500"
	metadataOnly = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,"
)

// Address is where an object is, or would be.
type Address struct {
	Kind            Kind
	Namespace, Name string
}

// At returns the address of an object of this kind.
func (k Kind) At(namespace, name string) Address { return Address{k, namespace, name} }

func (a Address) path() string { return a.Kind.path(a.Namespace, a.Name) }

// Get returns an object, or nil if there is none.
func (c *Client) Get(ctx context.Context, at Address) (*unstructured.Unstructured, error) {
	obj, err := decode(c.do(ctx, request{method: http.MethodGet, path: at.path()}))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return obj, err
}

// Query selects objects to list.
type Query struct {
	// Namespace is empty for all.
	Namespace string
	Selector  string
	// MetadataOnly leaves out all but the objects' metadata.
	MetadataOnly bool
}

// List returns the objects of a kind, page after page.
func (c *Client) List(ctx context.Context, kind Kind, q Query) ([]*unstructured.Unstructured, error) {
	r := request{method: http.MethodGet, path: kind.path(q.Namespace, ""), query: url.Values{"limit": {pageSize}}}
	if q.Selector != "" {
		r.query.Set("labelSelector", q.Selector)
	}
	if q.MetadataOnly {
		r.accept = metadataOnly
	}
	var objects []*unstructured.Unstructured
	for {
		body, err := c.do(ctx, r)
		if err != nil {
			return nil, err
		}
		var page struct {
			Metadata metav1.ListMeta  `json:"metadata"`
			Items    []map[string]any `json:"items"`
		}
		if err := utiljson.Unmarshal(body, &page); err != nil {
			return nil, fmt.Errorf("reading the list of %s: %w", kind.Resource, err)
		}
		for _, item := range page.Items {
			obj := &unstructured.Unstructured{Object: item}
			obj.SetGroupVersionKind(kind.GroupVersionKind)
			objects = append(objects, obj)
		}
		if page.Metadata.Continue == "" {
			return objects, nil
		}
		r.query.Set("continue", page.Metadata.Continue)
	}
}

// Write says how a write is made. The zero value is a real one, by [Manager].
type Write struct {
	DryRun  bool
	Manager string
}

func (w Write) query() url.Values {
	query := url.Values{"fieldManager": {Manager}, "fieldValidation": {metav1.FieldValidationStrict}}
	if w.Manager != "" {
		query.Set("fieldManager", w.Manager)
	}
	if w.DryRun {
		query.Set("dryRun", metav1.DryRunAll)
	}
	return query
}

// Patch patches an object. An apply takes the fields that it sets from any other manager.
func (c *Client) Patch(ctx context.Context, at Address, how types.PatchType, patch []byte, w Write) (*unstructured.Unstructured, error) {
	r := request{method: http.MethodPatch, path: at.path(), query: w.query(), contentType: string(how), body: patch}
	if how == types.ApplyPatchType {
		r.query.Set("force", "true")
		r.body = asYAML(patch)
	}
	return decode(c.do(ctx, r))
}

// asYAML escapes what JSON may hold as it is and YAML may not. The server reads an apply as YAML,
// and would refuse those characters, or take one for a line break.
func asYAML(body []byte) []byte {
	unsafe := func(r rune) bool { return r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff }
	if !bytes.ContainsFunc(body, unsafe) {
		return body
	}
	escaped := make([]byte, 0, len(body))
	for _, r := range string(body) {
		if unsafe(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// Create creates an object. After a retry, AlreadyExists may be about this very object.
func (c *Client) Create(ctx context.Context, kind Kind, obj Object, w Write) (*unstructured.Unstructured, error) {
	return c.store(ctx, http.MethodPost, kind.At(obj.GetNamespace(), ""), obj, w)
}

// Object is a typed or unstructured object.
type Object interface {
	metav1.Object
	runtime.Object
}

func (c *Client) store(ctx context.Context, method string, at Address, obj Object, w Write) (*unstructured.Unstructured, error) {
	obj.GetObjectKind().SetGroupVersionKind(at.Kind.GroupVersionKind)
	body, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	return decode(c.do(ctx, request{method: method, path: at.path(), query: w.query(), contentType: runtime.ContentTypeJSON, body: body}))
}

// Update replaces an object, unless it has changed since it was read.
func (c *Client) Update(ctx context.Context, kind Kind, obj Object) (*unstructured.Unstructured, error) {
	return c.store(ctx, http.MethodPut, kind.At(obj.GetNamespace(), obj.GetName()), obj, Write{})
}

// Delete deletes an object if the preconditions hold, and is content if it is gone already.
func (c *Client) Delete(ctx context.Context, at Address, only metav1.Preconditions, dependents metav1.DeletionPropagation) error {
	body, err := json.Marshal(metav1.DeleteOptions{Preconditions: &only, PropagationPolicy: &dependents})
	if err != nil {
		return err
	}
	_, err = c.do(ctx, request{method: http.MethodDelete, path: at.path(), contentType: runtime.ContentTypeJSON, body: body})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// DeleteUID deletes the object with this UID, and leaves alone another that has taken its name.
func (c *Client) DeleteUID(ctx context.Context, at Address, uid types.UID) error {
	err := c.Delete(ctx, at, metav1.Preconditions{UID: &uid}, metav1.DeletePropagationBackground)
	if apierrors.IsConflict(err) {
		return nil
	}
	return err
}

func decode(body []byte, err error) (*unstructured.Unstructured, error) {
	if err != nil {
		return nil, err
	}
	obj := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(body, &obj.Object); err != nil {
		return nil, fmt.Errorf("the server's answer is no Kubernetes object: %w", err)
	}
	return obj, nil
}

// As converts an object to its Go type.
func As[T any](obj *unstructured.Unstructured) (*T, error) {
	typed := new(T)
	return typed, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed)
}
