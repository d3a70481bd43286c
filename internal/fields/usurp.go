package fields

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// usurpers returns the fields of a set that are not desired, and stand where a desired one is missing.
func usurpers(set *fieldpath.Set, live, desired *unstructured.Unstructured) *fieldpath.Set {
	found := fieldpath.NewSet()
	set.Iterate(func(path fieldpath.Path) {
		var has, wants any = live.Object, desired.Object
		for _, element := range path {
			if element.FieldName != nil && *element.FieldName == "metadata" {
				return // labels and annotations never exclude each other
			}
			next, _, ok := descend(wants, element)
			if !ok {
				if lacksSibling(has, wants, element) {
					found.Insert(path.Copy())
				}
				return
			}
			has, _, _ = descend(has, element)
			wants = next
		}
	})
	return found
}

// lacksSibling reports whether a mapping or list lacks a desired member. The element is another
// member's, and shows what identifies one.
func lacksSibling(has, wants any, element fieldpath.PathElement) bool {
	fields, _ := wants.(map[string]any)
	for name := range fields {
		if _, _, ok := descend(has, field(name)); !ok {
			return true
		}
	}
	items, _ := wants.([]any)
	return element.Key != nil && slices.ContainsFunc(items, func(item any) bool {
		var key value.FieldList
		for _, part := range *element.Key {
			if v, _, ok := descend(item, field(part.Name)); ok {
				key = append(key, value.Field{Name: part.Name, Value: value.NewValueInterface(v)})
			}
		}
		_, _, ok := descend(has, fieldpath.PathElement{Key: &key})
		return !ok
	})
}
