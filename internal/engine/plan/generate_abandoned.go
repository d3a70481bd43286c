package plan

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/guard"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// abandonedValue returns a variable that has a generated value until now, and would get one from elsewhere.
// A secret that keeps its name and its key is for [findReplacedValues], which can compare the two.
func abandonedValue(v variables) (variable string, former secretKey) {
	p, pod, old, namespace := v.plan, v.pod, v.old, v.namespace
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
					from, isSet := v.formerSource(was, name)
					return isSet && from != k
				})
			}
			for _, name := range names {
				if from, isSet := v.source(c, name); isSet && from != k || !isSet && v.hasUnknownSource(c, was) {
					return name, k
				}
			}
		}
	}
	return "", secretKey{}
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
