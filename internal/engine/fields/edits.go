package fields

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// RestartedAt is the annotation by which kubectl and berth restart pods. To remove it would restart them again.
const RestartedAt = "kubectl.kubernetes.io/restartedAt"

// beforeFirstApply is the manager to which the server gives the fields that had none.
const beforeFirstApply = "before-first-apply"

// automation is the words by which a field manager's name shows that it is no person's tool.
var automation = []string{"berth", "controller", "operator", "manager", "reloader", "injector", "webhook", "autoscaler", "kyverno"}

func isPerson(entry metav1.ManagedFieldsEntry) bool {
	name := strings.ToLower(entry.Manager)
	return entry.Subresource == "" && !slices.ContainsFunc(automation, func(word string) bool { return strings.Contains(name, word) })
}

// isEditor reports whether a manager stands for a person's edits, and not for the whole object with its defaults.
func isEditor(entry metav1.ManagedFieldsEntry, set *fieldpath.Set) bool {
	return isPerson(entry) && entry.Manager != beforeFirstApply && !set.Has(fieldpath.Path{field("spec"), field("selector")})
}

// isRolloutUndo knows `kubectl rollout undo` by its having no manager's name of its own, unlike kubectl's other commands.
func isRolloutUndo(entry metav1.ManagedFieldsEntry) bool {
	return strings.TrimSuffix(entry.Manager, ".exe") == "kubectl" && entry.Operation == metav1.ManagedFieldsOperationUpdate && entry.Subresource == ""
}

// HasEditors reports whether a person manages fields of an object.
func HasEditors(obj *unstructured.Unstructured) bool {
	return slices.ContainsFunc(Items(obj, "metadata", "managedFields"), func(entry *unstructured.Unstructured) bool {
		return isPerson(metav1.ManagedFieldsEntry{Manager: Text(entry, "manager"), Subresource: Text(entry, "subresource")})
	})
}

// dropped returns the fields of a set that an earlier manifest has and the desired one lacks, with all that is in them.
func dropped(set *fieldpath.Set, previous []*unstructured.Unstructured, desired *unstructured.Unstructured) *fieldpath.Set {
	found := fieldpath.NewSet()
	set.Iterate(func(path fieldpath.Path) {
		if path.Equals(fieldpath.Path{field("spec"), field("replicas")}) || isRestart(path) {
			return
		}
		if unit := missingUnit(set, path, desired); unit != nil &&
			slices.ContainsFunc(previous, func(old *unstructured.Unstructured) bool { return exists(old.Object, unit) }) {
			found.Insert(path.Copy())
		}
	})
	return found
}

// added returns the fields of a set that are in the pod template and not desired.
func added(set *fieldpath.Set, template []string, desired *unstructured.Unstructured) *fieldpath.Set {
	found := fieldpath.NewSet()
	set.Iterate(func(path fieldpath.Path) {
		inside := len(template) > 0 && len(path) > len(template) &&
			slices.EqualFunc(path[:len(template)], template, func(element fieldpath.PathElement, name string) bool { return element.Equals(field(name)) })
		if inside && !isRestart(path) && missingUnit(set, path, desired) != nil {
			found.Insert(path.Copy())
		}
	})
	return found
}

// missingUnit returns the outermost part around a field of a set that an object lacks, or nil if
// there is none. A probe or a variable is such a part, since half of one is invalid. A list or the
// labels are not: their members have nothing to do with each other.
func missingUnit(set *fieldpath.Set, path fieldpath.Path, obj *unstructured.Unstructured) fieldpath.Path {
	for i, element := range path {
		set = set.WithPrefix(element)
		isCollection := isList(set) || element.FieldName != nil && slices.Contains(collections, *element.FieldName) && !set.Empty()
		if !isCollection && !exists(obj.Object, path[:i+1]) {
			return path[:i+1]
		}
	}
	return nil
}

var collections = []string{"metadata", "labels", "annotations", "spec", "data", "binaryData"}

func isList(set *fieldpath.Set) (list bool) {
	note := func(element fieldpath.PathElement) { list = list || element.FieldName == nil }
	set.Members.Iterate(note)
	set.Children.Iterate(note)
	return list
}

func isRestart(path fieldpath.Path) bool { return path[len(path)-1].Equals(field(RestartedAt)) }

// Addition is something that a person has added to a pod template.
type Addition struct {
	// Path is as in a [Difference], and Editor is the field manager.
	Path, Editor string
	// Undone says that `kubectl rollout undo` has brought it back.
	Undone bool
	// Deployed says that the editor is a tool that deploys whole objects, whose fields an adoption takes.
	Deployed bool
}

// Additions returns what people have put in a live object's pod template beside the desired fields.
func Additions(live, desired *unstructured.Unstructured, template []string) (additions []Addition) {
	if !HasEditors(live) {
		return nil
	}
	for _, entry := range live.GetManagedFields() {
		set := setOf(entry)
		if !isEditor(entry, set) {
			continue
		}
		added(set, template, desired).Iterate(func(path fieldpath.Path) {
			name, ok := display(live.Object, missingUnit(set, path, desired))
			if addition := (Addition{name, entry.Manager, isRolloutUndo(entry), deploys(entry, set)}); ok && !slices.Contains(additions, addition) {
				additions = append(additions, addition)
			}
		})
	}
	return additions
}
