package manifests

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/render"
)

// reader gathers the objects of the input, as whoever wrote them would have them.
type reader struct {
	draft    *draft.Draft // takes the notes
	objects  []*object
	mistakes diag.List
}

// finish returns the objects that were read, each once, or all the mistakes in them.
func (r *reader) finish() ([]*object, error) {
	r.dropDerived()
	objects, conflicts := dropRepeats(r.objects)
	return objects, append(r.mistakes, conflicts...).Err()
}

func (r *reader) fail(at diag.Position, code diag.Code, message, cure string) {
	r.mistakes = append(r.mistakes, diag.Finding{Code: code, Position: at, Message: message, Cure: cure})
}

func (r *reader) read(input draft.Input) {
	whole := diag.Position{File: input.File.Name}
	if strings.HasPrefix(strings.ToLower(filepath.Base(input.Path)), "kustomization") {
		r.skipKustomization(whole)
		return
	}
	documents := input.Documents
	if documents == nil {
		var mistakes diag.List
		documents, mistakes = tree.ParseRendered(input.File)
		if len(mistakes) > 0 {
			r.mistakes = append(r.mistakes, mistakes...)
			return
		}
	}
	if len(documents) == 0 {
		r.draft.Note(whole, diag.InputSkipped, "skipped: the file is empty", "")
	}
	for _, document := range documents {
		r.readDocument(document)
	}
}

func (r *reader) skipKustomization(at diag.Position) {
	r.draft.Suggest(at, diag.InputSkipped, "skipped: a kustomization is no Kubernetes object, and what it changes is not applied",
		"for that, run: ", "kustomize build "+filepath.Dir(at.File)+" | berth import -")
}

// placeOf returns where a node is, without the text of its line.
func placeOf(n *tree.Node) diag.Position {
	return diag.Position{File: n.File().Name, Line: int(n.Line), Key: n.Key()}
}

func (r *reader) readDocument(n *tree.Node) {
	version, kind := n.Get("apiVersion").String(), n.Get("kind").String()
	gvk := schema.FromAPIVersionAndKind(version, kind)
	switch described := n.Get("metadata").IsSet(); {
	case n.Kind == tree.List && n.Get("0", "kind") != nil:
		for _, item := range n.Items {
			r.readDocument(item)
		}
	case strings.HasSuffix(kind, "List") && n.Get("items") != nil && n.Get("metadata", "name") == nil:
		for _, item := range n.Get("items").List() {
			if item.Is(tree.Mapping) && item.Get("kind") == nil && kind != "List" { // as the API server lists them
				item = item.With(n.Child("apiVersion")).With(tree.NewText(item.Place, strings.TrimSuffix(kind, "List")).Under("kind"))
			}
			r.readDocument(item)
		}
	case gvk.Group == "kustomize.config.k8s.io":
		r.skipKustomization(placeOf(n))
	case described && (version == "") != (kind == ""):
		r.fail(n.Position(), diag.MissingKey, "the object has no apiVersion or no kind", "give it both")
	case version == "" || kind == "" || !described && !scheme.Scheme.Recognizes(gvk):
		r.draft.Note(placeOf(n), diag.InputSkipped, "skipped: this is no Kubernetes object", "")
	case !isVersion(gvk.Version):
		r.fail(n.Get("apiVersion").Position(), diag.InvalidValue, fmt.Sprintf("%q is no API version", version),
			"write one such as apps/v1")
	case !isKind(kind):
		r.fail(n.Get("kind").Position(), diag.InvalidValue, fmt.Sprintf("%q is no kind", kind),
			"write one such as Deployment")
	default:
		c := converter{draft: r.draft}
		u := &unstructured.Unstructured{Object: c.convertObject(upgrade(r.draft, n))}
		if r.mistakes = append(r.mistakes, c.mistakes...); len(c.mistakes) == 0 {
			r.add(u, placeOf(n))
		}
	}
}

func isVersion(text string) bool {
	return strings.HasPrefix(text, "v") && len(validation.IsDNS1035Label(text)) == 0
}

func isKind(text string) bool {
	_, isBool := tree.Bool(text)
	return !isBool && len(validation.IsDNS1035Label(strings.ToLower(text))) == 0
}

// add takes an object in, without what a cluster or a tool added to it.
func (r *reader) add(u *unstructured.Unstructured, at diag.Position) {
	o := &object{Unstructured: u, at: at, live: u.GetUID() != "" || u.GetResourceVersion() != ""}
	if o.live && isGenerated(u) || r.isIdleHook(o) {
		return
	}
	if prefix := strings.TrimRight(u.GetGenerateName(), "-."); u.GetName() == "" && prefix != "" {
		u.SetName(prefix)
		u.SetGenerateName("")
		r.draft.Note(at, diag.BehaviorChanged,
			o.String()+" is named after its generateName, since berth tracks objects by name", "")
	}
	if u.GetName() == "" {
		r.fail(at, diag.MissingKey, "the "+u.GetKind()+" has no metadata.name", "give it one")
		return
	}
	// Roles and their bindings may have nearly any name.
	if gvk := u.GroupVersionKind(); !o.live && gvk.Group != rbacv1.GroupName && len(validation.IsDNS1123Subdomain(u.GetName())) > 0 {
		r.draft.Note(at, diag.InvalidName, fmt.Sprintf("the API server will refuse the name %q", u.GetName()),
			"use lower-case letters, digits, hyphens and dots, and import again")
	}
	if kinds.IsClusterWide(u.GroupVersionKind().GroupKind()) {
		u.SetNamespace("")
	}
	if o.live {
		dropAssigned(u)
		dropDefaults(u)
	}
	dropBookkeeping(u)
	switch kindOf(u) {
	case "Secret":
		foldStringData(u)
	case "HorizontalPodAutoscaler.autoscaling":
		upgradeAutoscaler(u)
	case "Job.batch", "ReplicationController":
		// The server gives these their pods' labels only while they have none, and berth's ownership labels would count.
		if labels, _, _ := unstructured.NestedStringMap(u.Object, "spec", "template", "metadata", "labels"); len(u.GetLabels()) == 0 {
			setLabels(u, labels)
		}
	}
	r.objects = append(r.objects, o)
}

func foldStringData(secret *unstructured.Unstructured) {
	values, _, _ := unstructured.NestedStringMap(secret.Object, "stringData")
	for key, value := range values {
		_ = unstructured.SetNestedField(secret.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key) // data is a mapping
	}
	delete(secret.Object, "stringData")
}

// dropRepeats keeps one of several equal objects, and reports those that differ.
func dropRepeats(objects []*object) (kept []*object, conflicts diag.List) {
	first := map[render.Ref]*object{}
	kept = slices.DeleteFunc(objects, func(o *object) bool {
		earlier := first[o.ref()]
		if earlier == nil {
			first[o.ref()] = o
		} else if !same(earlier.Unstructured, o.Unstructured) {
			conflicts = append(conflicts, diag.Finding{
				Code: diag.Duplicate, Position: o.at, Message: fmt.Sprintf("%s is defined again, differently from %s", o, earlier.at),
				Cure: "import one of them; for overlays, pipe in what kustomize build prints",
			})
		}
		return earlier != nil
	})
	return kept, conflicts
}
