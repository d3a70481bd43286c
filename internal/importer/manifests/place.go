package manifests

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/names"
)

// nameOfPaths suggests the app's name from its one file or from the folder of several.
func nameOfPaths(inputs []draft.Input) string {
	if len(inputs) == 0 || inputs[0].Path == "-" {
		return ""
	}
	path, err := filepath.Abs(inputs[0].Path)
	if err != nil {
		return ""
	}
	if len(inputs) > 1 {
		path = filepath.Dir(path)
	}
	unspecific := strings.Fields("all app base config deploy deployment deployments install k8s kube kubernetes kubernetes-manifests manifest manifests release yaml")
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if name := names.Label(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))); !slices.Contains(unspecific, name) {
			return name
		}
	}
	return ""
}

// commonest returns the value that comes most often, and of several such the first.
func commonest(values []string) string {
	counts, best := map[string]int{}, ""
	for _, value := range values {
		counts[value]++
	}
	for i, value := range values {
		if i == 0 || counts[value] > counts[best] {
			best = value
		}
	}
	return best
}

// placer chooses where the app goes and what it is called.
type placer struct {
	objects []*object
	// name and namespace are what the user asked for, if anything.
	name, namespace string
	fromCluster     bool
}

// place settles the app's namespace and name, and takes that namespace off the objects.
func (p placer) place(d *draft.Draft, suggestedName string) {
	namespace := p.chooseNamespace()
	d.App.Name, d.App.Namespace.Name = cmp.Or(p.name, p.chooseName(suggestedName, namespace)), namespace
	if namespace == "" {
		d.Note(diag.Position{}, diag.BehaviorChanged,
			fmt.Sprintf("the manifests name no namespace, so the app goes to %q", d.App.Name),
			"to adopt what runs already, import with -n and its namespace")
	} else if asked := p.namespace; asked != "" && asked != namespace {
		d.Note(diag.Position{}, diag.BehaviorChanged,
			fmt.Sprintf("the manifests name the namespace %q, so -n holds only for objects that name none", namespace),
			"")
	}
	elsewhere := map[string]bool{}
	for _, o := range p.objects {
		if own := p.namespaceOf(o); own == "" || own == d.App.NamespaceName() {
			o.SetNamespace("")
		} else {
			o.SetNamespace(own)
			elsewhere[own] = true
		}
	}
	if len(elsewhere) > 0 {
		d.Note(diag.Position{}, diag.KeptAsManifest,
			"the objects in "+strings.Join(slices.Sorted(maps.Keys(elsewhere)), ", ")+" stay whole under objects, since an app has one namespace",
			"import a namespace with workloads as an app of its own")
	}
}

func (p placer) namespaceOf(o *object) string {
	if kinds.IsClusterWide(o.GroupVersionKind().GroupKind()) {
		return ""
	}
	return cmp.Or(o.GetNamespace(), p.namespace)
}

// chooseNamespace returns the namespace of most workloads, else one that the other objects point to, else "".
func (p placer) chooseNamespace() string {
	var ofWorkloads, ofAll, pointedTo []string
	accounts := map[string]bool{}
	for _, o := range p.objects {
		if templatePath(o.Unstructured) != "" {
			ofWorkloads = append(ofWorkloads, p.namespaceOf(o))
		}
		if o.GetNamespace() != "" {
			ofAll = append(ofAll, o.GetNamespace())
		}
		if o.GetKind() == "ServiceAccount" && o.GetNamespace() == "" {
			accounts[o.GetName()] = true
		}
	}
	for _, o := range p.objects {
		visit(o.Object, "subjects/*", func(subject mapping) {
			if accounts[textAt(subject, "name")] {
				pointedTo = append(pointedTo, textAt(subject, "namespace"))
			}
		})
		if o.GetNamespace() == "default" {
			pointedTo = append(pointedTo, "default")
		}
	}
	if len(ofWorkloads) == 0 {
		ofWorkloads = ofAll
	}
	return cmp.Or(commonest(ofWorkloads), p.namespace, commonest(pointedTo))
}

// chooseName takes the namespace's name only if the input is all of that namespace. Else it may be another app's.
func (p placer) chooseName(suggested, namespace string) string {
	var instances, wholes, workloads []string
	isAll := p.fromCluster
	for _, o := range p.objects {
		isAll = isAll || o.String() == "Namespace/"+namespace
		if labels := o.GetLabels(); templatePath(o.Unstructured) != "" {
			instances, wholes = append(instances, labels["app.kubernetes.io/instance"]), append(wholes, labels["app.kubernetes.io/part-of"])
			workloads = append(workloads, o.GetName())
		}
	}
	candidates := []string{commonest(instances), suggested, commonest(wholes)}
	if len(workloads) == 1 {
		candidates = slices.Insert(candidates, 1, workloads[0])
	}
	if isAll {
		candidates = append(candidates, namespace)
	}
	for _, candidate := range append(candidates, commonest(workloads), p.objects[0].GetName()) {
		if name := names.Label(candidate); !slices.Contains([]string{"", "default", "kube-system", "release-name"}, name) {
			return name
		}
	}
	return "app"
}
