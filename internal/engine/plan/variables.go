package plan

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
)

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

// sourceOf returns the object, without its suffix, and the key that will set a variable. They are zero for a written value.
func sourceOf(p *Plan, namespace string, c corev1.Container, variable string) (from secretKey, isSet bool) {
	return lookUp(p, namespace, c, variable, func(k secretKey) bool {
		if s := p.Step(k.secret); s != nil {
			return fields.Has(s.Manifest, "data", k.key) || describedKeys(p, k.secret)[k.key] > 0
		}
		return isLive(p, k)
	})
}

// formerSourceOf is [sourceOf] with the objects that are live.
func formerSourceOf(p *Plan, namespace string, c corev1.Container, variable string) (from secretKey, isSet bool) {
	return lookUp(p, namespace, c, variable, func(k secretKey) bool { return isLive(p, k) })
}

// isLive reports whether one of the app's objects has a key. Of one that does not change only the metadata is known.
func isLive(p *Plan, k secretKey) bool {
	live := p.Snapshot.Live.Objects[k.secret]
	if s := p.Step(k.secret); s != nil {
		live = s.Live
	}
	return live != nil && (fields.Has(live, "data", k.key) || fields.Applied(live, cluster.Manager, "data", k.key))
}

func lookUp(p *Plan, namespace string, c corev1.Container, variable string, exists func(secretKey) bool) (from secretKey, isSet bool) {
	named := func(ref render.Ref, key string) secretKey {
		base := p.History().Entries[ref].Base
		if s := p.Step(ref); s != nil {
			base = s.Base
		}
		ref.Name = cmp.Or(base, ref.Name)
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
		ref := sourceRef(namespace, all)
		if key, matches := strings.CutPrefix(variable, all.Prefix); matches && exists(secretKey{ref, key}) {
			return named(ref, key), true
		}
	}
	return from, false
}

// hasUnknownSource reports whether a container reads all of a Secret or ConfigMap that is not the app's, and the other does not.
func hasUnknownSource(p *Plan, namespace string, c, other corev1.Container) bool {
	return slices.ContainsFunc(c.EnvFrom, func(all corev1.EnvFromSource) bool {
		ref := sourceRef(namespace, all)
		return p.Step(ref) == nil && p.Snapshot.Live.Objects[ref] == nil &&
			!slices.ContainsFunc(other.EnvFrom, func(o corev1.EnvFromSource) bool { return sourceRef(namespace, o) == ref })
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
