package render

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/spec"
)

func (w podBuilder) env(c *container) []corev1.EnvVar {
	variables := c.Env
	if w.production {
		variables = map[string]spec.EnvVar{}
		for name, field := range pods.PresetEnv {
			variables[name] = spec.EnvVar{Field: field}
		}
		if w.app.Stage != "" {
			variables["STAGE"] = spec.EnvVar{Value: w.app.Stage}
		}
		for name, variable := range c.Env {
			if field, reserved := pods.PresetEnv[name]; reserved {
				c.at.At("env", name).Try("null").Error(diag.ReservedName,
					fmt.Sprintf("%s is reserved: it always holds the pod's %s", name, field),
					"remove it, or choose another name")
			}
			variables[name] = variable
		}
	}

	// Kubernetes expands $(NAME) only from earlier variables, so each comes after those that it uses.
	env := make([]corev1.EnvVar, 0, len(variables))
	placed := make(map[string]bool, len(variables)) // false while its own references are placed
	var place func(name string)
	place = func(name string) {
		placed[name] = false
		for _, used := range references(variables[name].Value) {
			_, defined := variables[used]
			if done, seen := placed[used]; defined && !seen {
				place(used)
			} else if defined && !done && used != name && len(c.Order.Env) == 0 {
				c.at.At("env", name).Error(diag.Cycle, fmt.Sprintf("%s and %s need each other's values", name, used),
					"break the cycle, or write $$("+used+") for the plain text")
			}
		}
		placed[name], env = true, append(env, w.envVar(name, variables[name]))
	}
	for _, name := range sortedKeys(variables) {
		if !placed[name] {
			place(name)
		}
	}
	return inOrder(env, c.Order.Env, func(v corev1.EnvVar) string { return v.Name })
}

// references returns the names that a value uses as $(NAME). $$ is a plain $.
func references(value string) []string {
	var used []string
	for {
		_, rest, found := strings.Cut(value, "$")
		switch {
		case !found:
			return used
		case strings.HasPrefix(rest, "("):
			name, after, closed := strings.Cut(rest[1:], ")")
			if !closed {
				return used
			}
			used, value = append(used, name), after
		default:
			value = strings.TrimPrefix(rest, "$")
		}
	}
}

func (w podBuilder) envVar(name string, v spec.EnvVar) corev1.EnvVar {
	var source corev1.EnvVarSource
	switch key := cmp.Or(v.Key, name); {
	case v.Secret != "":
		source.SecretKeyRef = &corev1.SecretKeySelector{LocalObjectReference: named(w.secretName(v.Secret)), Key: key, Optional: v.Optional}
	case v.Config != "":
		source.ConfigMapKeyRef = &corev1.ConfigMapKeySelector{LocalObjectReference: named(w.configName(v.Config)), Key: key, Optional: v.Optional}
	case v.Field != "":
		source.FieldRef = &corev1.ObjectFieldSelector{FieldPath: v.Field}
	case v.Resource != "":
		source.ResourceFieldRef = &corev1.ResourceFieldSelector{ContainerName: v.Container, Resource: v.Resource, Divisor: v.Divisor.Value()}
	default:
		return corev1.EnvVar{Name: name, Value: v.Value}
	}
	return corev1.EnvVar{Name: name, ValueFrom: &source}
}

func (w podBuilder) envFrom(c *container) []corev1.EnvFromSource {
	var sources []corev1.EnvFromSource
	for _, from := range c.EnvFrom {
		source := corev1.EnvFromSource{Prefix: from.Prefix}
		if from.Secret != "" {
			source.SecretRef = &corev1.SecretEnvSource{LocalObjectReference: named(w.secretName(from.Secret)), Optional: from.Optional}
		} else {
			source.ConfigMapRef = &corev1.ConfigMapEnvSource{LocalObjectReference: named(w.configName(from.Config)), Optional: from.Optional}
		}
		sources = append(sources, source)
	}
	return sources
}

func named(name string) corev1.LocalObjectReference { return corev1.LocalObjectReference{Name: name} }
