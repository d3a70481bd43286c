package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/cluster"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// variables says where a workload's containers get their environment variables, before and after a deploy.
type variables struct {
	plan      *Plan
	namespace string
	// old is nil if no pod is known to have run on the workload's claims.
	old, pod *corev1.Pod
	// others holds what envFrom reads that is not the app's. One that is missing or may not be read is nil.
	others map[render.Ref]*unstructured.Unstructured
}

func readVariables(ctx context.Context, api engine.Reader, p *Plan, s *Step) (variables, error) {
	v := variables{p, s.Ref.Namespace, formerPod(p, s), pods.Of(s.Manifest), map[render.Ref]*unstructured.Unstructured{}}
	containers := pods.Containers(v.pod)
	if v.old != nil {
		containers = slices.Concat(containers, pods.Containers(v.old))
	}
	for _, c := range containers {
		for _, all := range c.EnvFrom {
			ref, kind := v.ref(all), kinds.Secret
			if _, isRead := v.others[ref]; isRead || ref.Name == "" || p.Step(ref) != nil || p.Snapshot.Live.Objects[ref] != nil {
				continue
			} else if all.SecretRef == nil {
				kind = kinds.ConfigMap
			}
			live, err := api.Get(ctx, kind.At(ref.Namespace, ref.Name))
			if v.others[ref] = live; engine.IgnoreForbidden(err) != nil {
				return v, err
			}
		}
	}
	return v, nil
}

// source returns the object, without its suffix, and the key that will set a variable. They are zero for a written value.
func (v variables) source(c corev1.Container, variable string) (from secretKey, isSet bool) {
	return v.lookUp(c, variable, func(k secretKey) bool {
		if s := v.plan.Step(k.secret); s != nil {
			return hasKey(s.Manifest, k.key) || comingKeys(v.plan, k.secret)[k.key] > 0
		}
		return v.isLive(k)
	})
}

// formerSource is [variables.source] with the objects that are live.
func (v variables) formerSource(c corev1.Container, variable string) (from secretKey, isSet bool) {
	return v.lookUp(c, variable, v.isLive)
}

// isLive reports whether an object has a key. Of one that does not change only the metadata is known.
func (v variables) isLive(k secretKey) bool {
	live := cmp.Or(v.others[k.secret], v.plan.Snapshot.Live.Objects[k.secret])
	if s := v.plan.Step(k.secret); s != nil {
		live = s.Live
	}
	return live != nil && (hasKey(live, k.key) ||
		fields.Applied(live, cluster.Manager, "data", k.key) || fields.Applied(live, cluster.Manager, "stringData", k.key))
}

func hasKey(obj *unstructured.Unstructured, key string) bool {
	return fields.Has(obj, "data", key) || fields.Has(obj, "stringData", key)
}

func (v variables) lookUp(c corev1.Container, variable string, exists func(secretKey) bool) (from secretKey, isSet bool) {
	named := func(ref render.Ref, key string) secretKey {
		base := v.plan.History().Entries[ref].Base
		if s := v.plan.Step(ref); s != nil {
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
			return named(engine.Ref(kinds.Secret, v.namespace, env.ValueFrom.SecretKeyRef.Name), env.ValueFrom.SecretKeyRef.Key), true
		}
		// A reference such as $(PASSWORD) may well bring the same value.
		return from, !strings.Contains(env.Value, "$(")
	}
	for _, all := range slices.Backward(c.EnvFrom) {
		ref := v.ref(all)
		if key, matches := strings.CutPrefix(variable, all.Prefix); matches && exists(secretKey{ref, key}) {
			return named(ref, key), true
		}
	}
	return from, false
}

// hasUnknownSource reports whether a container reads all of an object whose keys are unknown, and the other does not.
func (v variables) hasUnknownSource(c, other corev1.Container) bool {
	return slices.ContainsFunc(c.EnvFrom, func(all corev1.EnvFromSource) bool {
		live, isOthers := v.others[v.ref(all)]
		return isOthers && live == nil && !slices.ContainsFunc(other.EnvFrom, func(o corev1.EnvFromSource) bool { return v.ref(o) == v.ref(all) })
	})
}

func (v variables) ref(all corev1.EnvFromSource) (ref render.Ref) {
	if all.SecretRef != nil {
		return engine.Ref(kinds.Secret, v.namespace, all.SecretRef.Name)
	} else if all.ConfigMapRef != nil {
		return engine.Ref(kinds.ConfigMap, v.namespace, all.ConfigMapRef.Name)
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
