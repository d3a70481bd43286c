package manifests

import (
	"encoding/json"
	"maps"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/berth/berth/internal/shape"
	"github.com/berth/berth/spec"
)

// patch adds the patch that turns a rendered object into the original, and reports whether there is one.
func (f fitter) patch(p *proposal, original companion, made *unstructured.Unstructured) (ok bool) {
	defer func() { // the strategic merge panics on lists with repeated or missing keys
		ok = recover() == nil && ok
	}()
	from, to := stored(made), stored(original.Unstructured)
	var whole mapping
	var err error
	if original.typed != nil {
		whole, err = strategicpatch.CreateTwoWayMergeMapPatch(from, to, original.typed)
	} else {
		whole = mapping{"metadata": to["metadata"]}
	}
	if err != nil || original.exact && (len(whole) > 1 || whole["metadata"] == nil) {
		return false
	}
	if p.pod.Patch == nil {
		p.pod.Patch = map[string]json.RawMessage{}
	}
	// Few patches need the directives that say how lists are ordered.
	kind := original.GetKind()
	for _, patch := range []mapping{withoutDirectives(runtime.DeepCopyJSON(whole)), whole} {
		p.pod.Patch[kind] = json.RawMessage(jsonText(patch))
		if rendered, refused := f.try(p); refused == nil && same(rendered[kind], original.Unstructured) {
			return true
		}
	}
	return false
}

func withoutDirectives(patch mapping) mapping {
	maps.DeleteFunc(patch, func(key string, _ any) bool {
		return strings.HasPrefix(key, "$setElementOrder/") || key == "$retainKeys"
	})
	for _, value := range patch {
		visit(value, "", func(nested mapping) { withoutDirectives(nested) })
		if _, isList := value.([]any); isList {
			visit(value, "*", func(item mapping) { withoutDirectives(item) })
		}
	}
	return patch
}

// unset removes the key at the start of a path, so that the patch takes its place. It reports whether there was one.
// With narrow, it keeps the siblings of a key such as security.user.
func (p *proposal) unset(path []string, narrow bool) bool {
	if p.service != nil {
		return unset(reflect.ValueOf(p.service).Elem(), path, narrow)
	}
	return unset(reflect.ValueOf(p.job).Elem(), path, narrow)
}

func unset(keys reflect.Value, path []string, narrow bool) bool {
	if len(path) == 0 || shape.Of(keys.Type()).Field(path[0]) == nil || path[0] == "image" {
		return false
	}
	value := keys.FieldByIndex(shape.Of(keys.Type()).Field(path[0]).Index)
	if len(path) > 1 {
		switch held := value.Interface().(type) {
		case map[string]*spec.Sidecar:
			return held[path[1]] != nil && unset(reflect.ValueOf(held[path[1]]).Elem(), path[2:], narrow)
		case []spec.InitContainer:
			i, err := strconv.Atoi(path[1])
			return err == nil && unset(value.Index(i), path[2:], narrow)
		}
		if inner := reflect.Indirect(value); narrow && inner.Kind() == reflect.Struct && unset(inner, path[1:], narrow) {
			return true
		}
		if entry := reflect.ValueOf(path[1]); value.Kind() == reflect.Map && value.MapIndex(entry).IsValid() {
			value.SetMapIndex(entry, reflect.Value{})
			return true
		}
	}
	wasSet := !value.IsZero()
	value.SetZero()
	return wasSet
}
