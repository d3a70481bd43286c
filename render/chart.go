package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/keypath"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/spec"
)

// Chart is a chart that is yet to be rendered. Its Release and Namespace are filled in.
type Chart struct {
	Name string
	spec.Chart
	Position diag.Position
}

// listCharts returns the charts that package chart has to render, and gives each its group.
func (r *renderer) listCharts() (charts []Chart) {
	for _, name := range sortedKeys(r.app.Charts) {
		if written := r.app.Charts[name]; written != nil {
			chart := Chart{Name: name, Chart: *written, Position: r.at.At("charts", name).Position()}
			chart.Release, chart.Namespace = cmp.Or(chart.Release, name), cmp.Or(chart.Namespace, r.namespace)
			charts, r.groups = append(charts, chart), append(r.groups, Group{Name: name, Needs: chart.Needs})
		}
	}
	return charts
}

// WithChart returns a copy of the result that has the objects of one of its Charts, with the chart's patches, the
// namespace and the ownership labels. It changes neither the result nor the objects, and the copy shares parts
// of both. An error is a [diag.List].
func (r *Result) WithChart(name string, objects []*unstructured.Unstructured) (*Result, error) {
	at := keypath.NewScope(r.Source).At("charts", name)
	index := slices.IndexFunc(r.Charts, func(c Chart) bool { return c.Name == name })
	if index < 0 {
		at.Error(diag.UnknownReference, fmt.Sprintf("there is no chart %q to render", name), "render each of the result's Charts once")
		return nil, at.List().Err()
	}
	chart := r.Charts[index]
	var added []Object
	for _, object := range objects {
		switch {
		case object == nil:
		case object.GetAPIVersion() == "" || object.GetKind() == "":
			at.Error(diag.MissingKey, "the chart renders an object without apiVersion or kind", "correct its template, or the values for it")
		case object.GetName() == "":
			at.Error(diag.MissingKey, "the chart renders a "+object.GetKind()+" without metadata.name",
				"give it one, or turn it off in values: berth tracks objects by name")
		default:
			added = append(added, Object{Unstructured: withOwnMetadata(object), Group: name, Position: chart.Position})
		}
	}
	patchAll(at.At("patch"), chart.Patch, added)

	with := *r
	with.gaps.offlineChart = name
	with.Objects = slices.Concat(r.Objects, added)
	with.Charts = slices.Delete(slices.Clone(r.Charts), index, index+1)
	scopes := customScopes{}
	for _, object := range with.Objects {
		scopes.learn(object.Unstructured)
	}
	for i, object := range r.Objects { // the chart may bring the CRD of one that is there already
		if scopes.isClusterWide(object.Unstructured) && object.GetNamespace() != "" {
			with.Objects[i].Unstructured = withOwnMetadata(object.Unstructured)
			with.Objects[i].SetNamespace("")
		}
	}
	owner := owner{app: r.App, namespace: r.Namespace, stage: r.Stage, labels: r.objectLabels}
	for _, object := range added {
		owner.mark(object.Unstructured, chart.Namespace, scopes.isClusterWide(object.Unstructured))
	}
	newConflicts(at, len(with.Objects)).check(with.Objects)

	found := redact.Findings(at.List(), r.Sensitive)
	if err := found.Err(); err != nil {
		return nil, err
	}
	with.Warnings = slices.Concat(r.Warnings, found).Sorted()
	with.sort()
	return &with, nil
}

// withOwnMetadata returns a copy whose metadata and labels can be changed. A deep one would be slow for a chart's CRDs.
func withOwnMetadata(object *unstructured.Unstructured) *unstructured.Unstructured {
	content := maps.Clone(object.Object)
	metadata := maps.Clone(child(content, "metadata"))
	if labels, ok := metadata["labels"].(map[string]any); ok && labels != nil {
		metadata["labels"] = maps.Clone(labels)
	} else {
		delete(metadata, "labels")
	}
	content["metadata"] = metadata
	return &unstructured.Unstructured{Object: content}
}
