package manifests

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// holdsSecrets is true too of a Secret whose apiVersion or kind is misspelled.
func holdsSecrets(u *unstructured.Unstructured) bool {
	data, _ := u.Object["data"].(mapping)
	return strings.EqualFold(u.GetKind(), "Secret") && (len(data) > 0 || u.Object["stringData"] != nil)
}

// leaveSecretsOut drops the Secrets whose values have no file to go to.
func (im *importer) leaveSecretsOut() {
	im.objects = slices.DeleteFunc(im.objects, func(o *object) bool {
		if im.options.Out != "" || !holdsSecrets(o.Unstructured) {
			return false
		}
		im.Note(o.at, diag.Prerequisite,
			o.String()+" is taken to exist in the cluster, since its values do not belong in berth.yaml",
			"import with --out DIR to get them in files that git ignores")
		return true
	})
}

// foldData gives keys to the namespace, and to the configs, secrets and claims that they can stand for.
func (im *importer) foldData() {
	for _, o := range im.objects {
		name, one := o.GetName(), emptyApp(im.App)
		content := spec.Content{Data: map[string]string{}, Live: true, Labels: o.GetLabels(), Annotations: o.GetAnnotations()}
		switch typed := o.typed.(type) {
		case *corev1.Namespace:
			one.Namespace = spec.Namespace{Name: name, Labels: o.GetLabels(), Annotations: o.GetAnnotations(), Render: true}
			if name == im.App.NamespaceName() && standsFor(one, o) {
				im.App.Namespace, o.folded = one.Namespace, true
			}
			continue
		case *corev1.ConfigMap:
			maps.Copy(content.Data, typed.Data)
			addBytes(content.Data, typed.BinaryData)
			one.Configs = map[string]*spec.Config{name: {Content: content}}
		case *corev1.Secret:
			addBytes(content.Data, typed.Data)
			one.Secrets = map[string]*spec.Secret{name: {Content: content, Type: string(typed.Type)}}
		case *corev1.PersistentVolumeClaim:
			claim := claimOf(typed.Spec)
			claim.Labels, claim.Annotations = o.GetLabels(), o.GetAnnotations()
			one.Claims = map[string]*spec.Claim{name: &claim}
		default:
			continue
		}
		if o.folded = standsFor(one, o); o.folded {
			maps.Copy(im.App.Configs, one.Configs)
			maps.Copy(im.App.Secrets, one.Secrets)
			maps.Copy(im.App.Claims, one.Claims)
		}
	}
}

func addBytes(data map[string]string, values map[string][]byte) {
	for key, value := range values {
		data[key] = string(value)
	}
}

func claimOf(claim corev1.PersistentVolumeClaimSpec) spec.Claim {
	keys := spec.Claim{Size: spec.Quantity(claim.Resources.Requests.Storage().String()), Class: valueOf(claim.StorageClassName)}
	if len(claim.AccessModes) > 0 && claim.AccessModes[0] != corev1.ReadWriteOnce {
		keys.Access = string(claim.AccessModes[0])
	}
	return keys
}

// emptyApp returns an app to try keys in, with another's name, namespace and routing.
func emptyApp(like *spec.App) *spec.App {
	return &spec.App{Name: like.Name, Namespace: spec.Namespace{Name: like.Namespace.Name}, Preset: spec.PresetNone, Routing: like.Routing}
}

func standsFor(app *spec.App, o *object) bool {
	result, err := render.App(app)
	return err == nil && len(result.Objects) == 1 && same(result.Objects[0].Unstructured, o.Unstructured)
}
