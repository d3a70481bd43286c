package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

var referenceKinds = map[string]cluster.Kind{
	kindSecret: cluster.Secrets, kindConfigMap: cluster.ConfigMaps, kindClaim: cluster.Claims, kindAccount: cluster.ServiceAccounts,
}

// checkReferences finds the Secrets, ConfigMaps, keys, claims and accounts that pods need and would not find.
func (d *draft) checkReferences(ctx context.Context) error {
	d.checkUseOfRemoved()
	var reads sync.Map
	read := func(ref render.Ref) (*unstructured.Unstructured, error) {
		once, _ := reads.LoadOrStore(ref, sync.OnceValues(func() (*unstructured.Unstructured, error) {
			live, err := d.api.Get(ctx, referenceKinds[ref.Kind].At(ref.Namespace, ref.Name))
			d.secrets.learn(live)
			return live, err
		}))
		return once.(func() (*unstructured.Unstructured, error))()
	}
	produced := sync.OnceValue(d.producedSecrets)
	return each(d.makers(), func(m *maker) error {
		for _, use := range pods.References(m.pod) {
			ref := render.Ref{Kind: use.Kind, Namespace: m.ref.Namespace, Name: use.Name}
			s := d.byRef[ref]
			if use.Optional || ref.Kind == kindConfigMap && isProvidedConfig(ref.Name) || s != nil && provides(s.desired, use.Key) {
				continue
			}
			live, err := read(ref)
			if s != nil && s.changes() {
				live, err = s.after, nil
			}
			switch {
			case apierrors.IsForbidden(err):
				d.unchecked(m.object, fmt.Sprintf("it uses %s, which you may not read", ref))
			case err != nil:
				return err
			case live != nil && provides(live, use.Key):
			case produced()[ref] && (live == nil || s == nil):
				if !slices.Contains(m.awaits, ref.Name) {
					m.awaits = append(m.awaits, ref.Name)
				}
			default:
				d.refuseReference(m, use, ref, live != nil)
			}
		}
		return nil
	})
}

func provides(obj *unstructured.Unstructured, key string) bool {
	return key == "" || valueAt(obj, "data", key) != nil || valueAt(obj, "binaryData", key) != nil ||
		textAt(obj, "type") == string(corev1.SecretTypeServiceAccountToken)
}

func (d *draft) refuseReference(m *maker, use pods.Reference, ref render.Ref, exists bool) {
	p := Problem{
		Object: m.ref, Position: d.target.locate(m.object, use.Container, use.Path...),
		Message: fmt.Sprintf("it uses %s, which does not exist in namespace %s", ref, ref.Namespace),
		Cure:    "create it, or declare it in the description",
	}
	if exists {
		p.Message, p.Cure = fmt.Sprintf("it uses the key %q, which %s does not have", use.Key, ref), "add the key, or name one that is there"
	}
	if d.purpose == rollingBack { // which has no description to change
		switch p.Cure = "create it first"; {
		case exists && ref.Kind == kindSecret && d.byRef[ref] != nil:
			p.Cure = "a rollback keeps today's secrets; pass --with-secrets to bring back the old values"
		case exists:
			p.Cure = "add the key first"
		}
	}
	if use.Pull && m.workload == "" {
		// Published manifests often name one that only some of their users need.
		d.report(&d.plan.Warnings, p)
		return
	}
	d.report(&d.plan.Problems, p)
}

// checkUseOfRemoved finds workloads, changed or not, that need what is about to be pruned.
func (d *draft) checkUseOfRemoved() {
	removed := map[render.Ref]bool{}
	for _, r := range d.removals {
		if _, usable := referenceKinds[kindOf(r.ref)]; usable && r.action == Delete && r.base == "" {
			removed[r.ref] = true
		}
	}
	for _, s := range d.steps {
		if len(removed) == 0 {
			return
		}
		pod := pods.Of(s.desired)
		if pod == nil {
			continue
		}
		for _, use := range pods.References(pod) {
			if ref := (render.Ref{Kind: use.Kind, Namespace: s.ref.Namespace, Name: use.Name}); removed[ref] && !use.Optional {
				d.report(&d.plan.Problems, Problem{s.ref, d.target.locate(s.object, use.Container, use.Path...),
					fmt.Sprintf("it uses %s, which would be deleted", ref), "keep that in the description, or stop using it"})
			}
		}
	}
}

// producedSecrets returns the Secrets that a controller or a Job makes for an object of the app.
func (d *draft) producedSecrets() map[render.Ref]bool {
	produced := map[render.Ref]bool{}
	for _, s := range d.steps {
		for _, name := range secretsMadeFor(s.object) {
			produced[render.Ref{Kind: kindSecret, Namespace: s.ref.Namespace, Name: name}] = true
		}
	}
	return produced
}

func secretsMadeFor(o *object) (names []string) {
	obj := o.desired
	switch kind := kindOf(o.ref); {
	case o.ref.Kind == "ExternalSecret":
		return []string{cmp.Or(textAt(obj, "spec", "target", "name"), o.ref.Name)}
	case o.ref.Kind == "SealedSecret":
		return []string{o.ref.Name}
	case kind == "Cluster.postgresql.cnpg.io":
		return []string{o.ref.Name + "-app", o.ref.Name + "-superuser", o.ref.Name + "-ca"}
	case o.kind.IsCustom():
		return []string{
			textAt(obj, "spec", "secretName"), textAt(obj, "spec", "destination", "name"), textAt(obj, "spec", "writeConnectionSecretToRef", "name"),
		}
	case kind == kindJob && pods.Of(obj) != nil:
		// As the generators of webhooks' certificates are told: --secret-name=NAME.
		for _, c := range pods.Of(obj).Spec.Containers {
			for _, arg := range slices.Concat(c.Command, c.Args) {
				if name, ok := strings.CutPrefix(arg, "--secret-name="); ok {
					names = append(names, name)
				}
			}
		}
	}
	return names
}
