package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/guard"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// abandonedValue returns a variable that has a generated value until now, and would get one from elsewhere.
// A secret that keeps its name and its key is for [findReplacedValues], which can compare the two.
func abandonedValue(p *Plan, s *Step) (variable string, former secretKey) {
	pod, old := pods.Of(s.Manifest), formerPod(p, s)
	if old == nil {
		return "", secretKey{}
	}
	overrides := func(c corev1.Container, variable string, k secretKey) bool {
		from, isSet := sourceOf(p, s.Ref.Namespace, c, variable)
		return isSet && from != k
	}
	generated := valuesRead(old, s.Ref.Namespace, liveKeys(p))
	for _, c := range pods.Containers(pod) {
		was := formerContainer(old, pod, c.Name)
		for _, k := range generated {
			for _, name := range variablesFrom(was, k) {
				if !overrides(was, name, k) && overrides(c, name, k) {
					return name, k
				}
			}
		}
	}
	return "", secretKey{}
}

// variablesFrom returns the variables to which a container assigns a value, though a later assignment may win.
func variablesFrom(c corev1.Container, k secretKey) (names []string) {
	for _, env := range c.Env {
		if env.ValueFrom != nil && env.ValueFrom.SecretKeyRef != nil && env.ValueFrom.SecretKeyRef.Name == k.secret.Name && env.ValueFrom.SecretKeyRef.Key == k.key {
			names = append(names, env.Name)
		}
	}
	for _, from := range c.EnvFrom {
		if from.SecretRef != nil && from.SecretRef.Name == k.secret.Name {
			names = append(names, from.Prefix+k.key)
		}
	}
	return names
}

// sourceOf returns the Secret, without its suffix, and the key that set a variable. They are zero if something else does.
func sourceOf(p *Plan, namespace string, c corev1.Container, variable string) (from secretKey, isSet bool) {
	named := func(secret, key string) secretKey {
		ref := engine.Ref(kinds.Secret, namespace, secret)
		if s := p.Step(ref); s != nil {
			ref.Name = cmp.Or(s.Base, secret)
		}
		return secretKey{ref, key}
	}
	// As in the kubelet, the last one wins, and env over envFrom.
	for _, env := range slices.Backward(c.Env) {
		if env.Name == variable {
			if env.ValueFrom != nil && env.ValueFrom.SecretKeyRef != nil {
				from = named(env.ValueFrom.SecretKeyRef.Name, env.ValueFrom.SecretKeyRef.Key)
			}
			return from, true
		}
	}
	for _, all := range slices.Backward(c.EnvFrom) {
		if key, ok := strings.CutPrefix(variable, all.Prefix); ok && all.SecretRef != nil {
			if s := p.Step(engine.Ref(kinds.Secret, namespace, all.SecretRef.Name)); s != nil && (fields.Has(s.Manifest, "data", key) || describedKeys(p, s.Ref)[key] > 0) {
				return named(all.SecretRef.Name, key), true
			}
		}
	}
	return from, false
}

// forgottenValue returns a value that would be made anew for a workload whose claims have outlived a delete of the app.
func forgottenValue(ctx context.Context, g *guard.Guard, p *Plan, s *Step) (secretKey, error) {
	if p.History().Latest != nil || s.Live != nil {
		return secretKey{}, nil
	}
	read := valuesRead(pods.Of(s.Manifest), s.Ref.Namespace, func(ref render.Ref) map[string]int { return describedKeys(p, ref) })
	i := slices.IndexFunc(read, func(k secretKey) bool { return p.Step(k.secret).Live == nil })
	if i < 0 {
		return secretKey{}, nil
	}
	for _, storage := range pods.StorageOf(s.Manifest) {
		claims, err := claimsOf(ctx, g, s.Ref.Namespace, storage)
		if err != nil || slices.ContainsFunc(claims, func(claim *unstructured.Unstructured) bool { return engine.OwnerOf(claim) == p.App }) {
			return read[i], err
		}
	}
	return secretKey{}, nil
}
