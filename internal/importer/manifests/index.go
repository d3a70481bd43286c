package manifests

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/kinds"
)

// index finds the objects of the app's namespace.
type index struct {
	byKind       map[string][]*object
	byName       map[string]*object // by KIND/NAME
	scalers      map[string]*object // by the KIND/NAME that they scale
	accountUsers map[string]int
	workloads    []*workload
}

// newIndex decodes the objects that keys could stand for, and finds the workloads among them.
func newIndex(objects []*object) *index {
	x := &index{
		byKind: map[string][]*object{}, byName: map[string]*object{}, scalers: map[string]*object{},
		accountUsers: map[string]int{},
	}
	for _, o := range objects {
		if o.GetNamespace() != "" || runsOutsideDeploys(o) {
			continue
		}
		gvk := o.GroupVersionKind()
		if o.typed = decode(&unstructured.Unstructured{Object: stored(o.Unstructured)}); o.typed != nil || gvk == kinds.HTTPRoute.GroupVersionKind {
			x.byKind[gvk.Kind], x.byName[o.String()] = append(x.byKind[gvk.Kind], o), o
		}
		if gvk.Kind == "HorizontalPodAutoscaler" || gvk.Kind == "ScaledObject" {
			kind := cmp.Or(textAt(o.Object, "spec", "scaleTargetRef", "kind"), "Deployment")
			x.scalers[kind+"/"+textAt(o.Object, "spec", "scaleTargetRef", "name")] = o
		}
		if w := workloadOf(o); w != nil {
			x.workloads = append(x.workloads, w)
			x.accountUsers[w.template.Spec.ServiceAccountName]++
		}
	}
	return x
}

// named returns the object of the app's namespace with a kind and name, or nil.
func (x *index) named(kind, name string) *object { return x.byName[kind+"/"+name] }
