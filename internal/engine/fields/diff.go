// Package fields compares objects field by field, and reads and rewrites who manages which field.
//
// [Diff] lists differences under paths for people, and [Owners] tells who manages those paths.
// [Digest] sums up a manager's set of fields, which shrinks when someone else edits one of them.
// A [Migration] gives berth the fields of other managers, so that an apply can remove them.
// Nothing here makes a request or needs a schema.
package fields

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// LastApplied is kubectl's copy of an object, which for a Secret holds its values.
const LastApplied = "kubectl.kubernetes.io/last-applied-configuration"

// Difference is a field whose value differs. An absent value is empty.
type Difference struct {
	Path, Before, After string
}

var variableValue = regexp.MustCompile(`^(.*)\.env\[(.+)\]\.value$`)

// Variable returns the name of the environment variable whose plain value differs, and its container's path.
func (d Difference) Variable() (container, name string, ok bool) {
	match := variableValue.FindStringSubmatch(d.Path)
	if match == nil {
		return "", "", false
	}
	return match[1], match[2], true
}

// Diff returns the differences between two objects' [Content].
func Diff(before, after *unstructured.Unstructured) []Difference {
	var d differ
	d.compare("", withBareClaims(Content(before).Object), withBareClaims(Content(after).Object))
	return d
}

// withBareClaims leaves out the status and the type that the server gives a StatefulSet's claim templates.
func withBareClaims(obj map[string]any) map[string]any {
	spec, _ := obj["spec"].(map[string]any)
	templates, _ := spec["volumeClaimTemplates"].([]any)
	if len(templates) == 0 {
		return obj
	}
	obj, spec, templates = maps.Clone(obj), maps.Clone(spec), slices.Clone(templates)
	for i, template := range templates {
		if claim, ok := template.(map[string]any); ok {
			claim = maps.Clone(claim)
			maps.DeleteFunc(claim, func(key string, _ any) bool { return key == "status" || key == "apiVersion" || key == "kind" })
			templates[i] = claim
		}
	}
	obj["spec"], spec["volumeClaimTemplates"] = spec, templates
	return obj
}

// Content returns an object without its status and the server's and kubectl's bookkeeping. It
// shares all but its metadata with the original.
func Content(obj *unstructured.Unstructured) *unstructured.Unstructured {
	content := &unstructured.Unstructured{Object: maps.Clone(obj.Object)}
	delete(content.Object, "status")
	metadata, _ := obj.Object["metadata"].(map[string]any)
	metadata = maps.Clone(metadata)
	for _, key := range []string{"managedFields", "resourceVersion", "uid", "generation", "creationTimestamp", "selfLink"} {
		delete(metadata, key)
	}
	content.Object["metadata"] = metadata
	annotations := obj.GetAnnotations()
	delete(annotations, LastApplied)
	delete(annotations, "deployment.kubernetes.io/revision")
	delete(annotations, "deprecated.daemonset.template.generation")
	if len(annotations) == 0 {
		annotations = nil
	}
	content.SetAnnotations(annotations)
	return content
}

type differ []Difference

func (d *differ) compare(path string, before, after any) {
	if reflect.DeepEqual(before, after) {
		return
	}
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	if (wasMap || before == nil) && (isMap || after == nil) && len(oldMap)+len(newMap) > 0 {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(oldMap)), maps.Keys(newMap))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			d.compare(child(path, key), oldMap[key], newMap[key])
		}
		return
	}
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	if (wasList || before == nil) && (isList || after == nil) && d.compareItems(path, oldList, newList) {
		return
	}
	*d = append(*d, Difference{path, text(before), text(after)})
}

// compareItems reports false for lists that are best shown whole.
func (d *differ) compareItems(path string, before, after []any) bool {
	key := identifier(before, after)
	if key == "" {
		if len(before) != len(after) || len(before) == 0 {
			return false
		}
		if _, isMap := before[0].(map[string]any); !isMap {
			return false
		}
		for i := range before {
			d.compare(path+"["+strconv.Itoa(i)+"]", before[i], after[i])
		}
		return true
	}
	oldNames, oldItems := index(before, key)
	newNames, newItems := index(after, key)
	for _, name := range oldNames {
		if newItems[name] == nil {
			d.whole(path+"["+name+"]", key, oldItems[name], nil)
		} else {
			d.compare(path+"["+name+"]", oldItems[name], newItems[name])
		}
	}
	for _, name := range newNames {
		if oldItems[name] == nil {
			d.whole(path+"["+name+"]", key, nil, newItems[name])
		}
	}
	oldNames = slices.DeleteFunc(oldNames, func(name string) bool { return newItems[name] == nil })
	newNames = slices.DeleteFunc(newNames, func(name string) bool { return oldItems[name] == nil })
	if !slices.Equal(oldNames, newNames) {
		*d = append(*d, Difference{path + " (order)", strings.Join(oldNames, ", "), strings.Join(newNames, ", ")})
	}
	return true
}

// whole shows an item that comes or goes by its fields, less the one that the path names it by.
func (d *differ) whole(path, key string, before, after map[string]any) {
	if len(before)+len(after) > 1 {
		before, after = maps.Clone(before), maps.Clone(after)
		delete(before, key)
		delete(after, key)
	}
	d.compare(path, before, after)
}

// identifiers are the fields by which a path names an item of a list.
var identifiers = []string{"mountPath", "name", "containerPort", "port", "host", "path", "key"}

// identifier returns a field that tells apart the items within each list, or "".
func identifier(lists ...[]any) string {
	for _, key := range identifiers {
		items := 0
		if !slices.ContainsFunc(lists, func(list []any) bool {
			_, byName := index(list, key)
			items += len(list)
			return len(byName) != len(list)
		}) && items > 0 {
			return key
		}
	}
	return ""
}

func index(list []any, key string) ([]string, map[string]map[string]any) {
	names, byName := make([]string, 0, len(list)), make(map[string]map[string]any, len(list))
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok && fields[key] != nil {
			name := text(fields[key])
			names, byName[name] = append(names, name), fields
		}
	}
	return names, byName
}

func child(path, key string) string {
	switch {
	case key == "" || strings.ContainsAny(key, `./[] "`):
		return path + "[" + strconv.Quote(key) + "]"
	case path == "":
		return key
	}
	return path + "." + key
}

func text(value any) string {
	if s, ok := value.(string); ok && s != "" {
		return s
	} else if value == nil {
		return ""
	}
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(b.String(), "\n")
}

// DiffData compares only the data of two ConfigMaps or Secrets.
func DiffData(before, after *unstructured.Unstructured) []Difference {
	data := func(obj *unstructured.Unstructured) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"data": obj.Object["data"], "binaryData": obj.Object["binaryData"]}}
	}
	return Diff(data(before), data(after))
}
