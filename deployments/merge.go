package deployments

import (
	"encoding/json"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

// The controller keeps this annotation, so an old copy of the object must not set it back.
const revisionAnnotation = "deployment.kubernetes.io/revision"

// merge returns live with the changes from original to modified, and with modified's values where
// live has drifted from them.
func merge(original, modified, live *appsv1.Deployment) (*appsv1.Deployment, error) {
	documents, err := encode(authored(original), authored(modified), live)
	if err != nil {
		return nil, err
	}
	schema, err := strategicpatch.NewPatchMetaFromStruct(live)
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(documents[0], documents[1], documents[2], schema, true)
	if err != nil {
		return nil, err
	}
	return apply(patch, live)
}

func apply(patch []byte, to *appsv1.Deployment) (*appsv1.Deployment, error) {
	before, err := json.Marshal(to)
	if err != nil {
		return nil, err
	}
	after, err := strategicpatch.StrategicMergePatch(before, patch, to)
	if err != nil {
		return nil, err
	}
	var merged appsv1.Deployment
	return &merged, json.Unmarshal(after, &merged)
}

// difference returns the patch from live to merged, which holds only while live is current.
// A patch, unlike an update, spares the fields that are newer than this program's types.
func difference(live, merged *appsv1.Deployment) ([]byte, error) {
	unversioned := *live
	unversioned.ResourceVersion = ""
	documents, err := encode(&unversioned, merged)
	if err != nil {
		return nil, err
	}
	return strategicpatch.CreateTwoWayMergePatch(documents[0], documents[1], live)
}

func encode(all ...*appsv1.Deployment) ([][]byte, error) {
	documents := make([][]byte, len(all))
	for i, d := range all {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(d)
		if err != nil {
			return nil, err
		}
		dropNulls(fields)
		if documents[i], err = json.Marshal(fields); err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// dropNulls is needed as some fields that are left out encode as null, which to a merge means "remove".
func dropNulls(node any) {
	switch node := node.(type) {
	case map[string]any:
		maps.DeleteFunc(node, func(_ string, child any) bool {
			dropNulls(child)
			return child == nil
		})
	case []any:
		for _, child := range node {
			dropNulls(child)
		}
	}
}

// authored returns what a client may change of d.
func authored(d *appsv1.Deployment) *appsv1.Deployment {
	out := &appsv1.Deployment{Spec: d.Spec, ObjectMeta: metav1.ObjectMeta{
		Labels: d.Labels, Annotations: maps.Clone(d.Annotations), OwnerReferences: d.OwnerReferences, Finalizers: d.Finalizers,
	}}
	delete(out.Annotations, revisionAnnotation)
	delete(out.Annotations, migratingAnnotation)
	return out
}
