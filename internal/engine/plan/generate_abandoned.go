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
	pod, old, namespace := pods.Of(s.Manifest), formerPod(p, s), s.Ref.Namespace
	generated := valuesRead(old, namespace, liveKeys(p))
	if old == nil && p.History().Latest == nil {
		generated = slices.DeleteFunc(liveValues(p, namespace), func(k secretKey) bool { return describedKeys(p, k.secret)[k.key] > 0 })
	}
	for _, c := range pods.Containers(pod) {
		for _, k := range generated {
			// After a delete nothing says what it read, so the key's name must do.
			was, names := corev1.Container{}, []string{k.key}
			if old != nil {
				was = formerContainer(old, pod, c.Name)
				names = slices.DeleteFunc(variablesFrom(was, k), func(name string) bool {
					from, isSet := sourceOf(p, namespace, was, name)
					return isSet && from != k
				})
			}
			for _, name := range names {
				if from, isSet := sourceOf(p, namespace, c, name); isSet && from != k || !isSet && gainsUnknownSource(p, namespace, was, c) {
					return name, k
				}
			}
		}
	}
	return "", secretKey{}
}

// gainsUnknownSource reports whether a container begins to read all of a Secret or ConfigMap that is not the app's.
func gainsUnknownSource(p *Plan, namespace string, was, now corev1.Container) bool {
	return slices.ContainsFunc(now.EnvFrom, func(all corev1.EnvFromSource) bool {
		ref := sourceRef(namespace, all)
		return p.Step(ref) == nil && !slices.ContainsFunc(was.EnvFrom, func(old corev1.EnvFromSource) bool { return sourceRef(namespace, old) == ref })
	})
}

func sourceRef(namespace string, all corev1.EnvFromSource) (ref render.Ref) {
	if all.SecretRef != nil {
		return engine.Ref(kinds.Secret, namespace, all.SecretRef.Name)
	} else if all.ConfigMapRef != nil {
		return engine.Ref(kinds.ConfigMap, namespace, all.ConfigMapRef.Name)
	}
	return ref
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

// sourceOf returns the object, without its suffix, and the key that set a variable. They are zero for a written value.
func sourceOf(p *Plan, namespace string, c corev1.Container, variable string) (from secretKey, isSet bool) {
	named := func(ref render.Ref, key string) secretKey {
		if s := p.Step(ref); s != nil {
			ref.Name = cmp.Or(s.Base, ref.Name)
		}
		return secretKey{ref, key}
	}
	// As in the kubelet, the last one wins, and env over envFrom.
	for _, env := range slices.Backward(c.Env) {
		if env.Name != variable {
			continue
		} else if env.ValueFrom != nil && env.ValueFrom.SecretKeyRef != nil {
			return named(engine.Ref(kinds.Secret, namespace, env.ValueFrom.SecretKeyRef.Name), env.ValueFrom.SecretKeyRef.Key), true
		}
		// A reference such as $(PASSWORD) may well bring the same value.
		return from, !strings.Contains(env.Value, "$(")
	}
	for _, all := range slices.Backward(c.EnvFrom) {
		key, matches := strings.CutPrefix(variable, all.Prefix)
		if s := p.Step(sourceRef(namespace, all)); matches && s != nil && (fields.Has(s.Manifest, "data", key) || describedKeys(p, s.Ref)[key] > 0) {
			return named(s.Ref, key), true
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
