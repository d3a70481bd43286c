package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/guard"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// secretKey names one value.
type secretKey struct {
	secret render.Ref
	key    string
}

func (k secretKey) String() string { return k.key + " of " + k.secret.String() }

// findSwappedValues finds a workload that would get one value in place of another, where either is generated, as when
// a secret or a key is renamed. The data on its claim may still expect the old one.
func findSwappedValues(ctx context.Context, g *guard.Guard, p *Plan) error {
	generates := func(s *Step) bool { return s.Is(kinds.Secret) && len(desired.GeneratedKeys(s.Manifest)) > 0 }
	if p.Policy.FromHistory || p.ResumesCanary || !p.ChangesObjects() ||
		!slices.ContainsFunc(p.Steps, generates) && len(liveValues(p, p.App.Namespace)) == 0 {
		return nil
	}
	for _, s := range p.Steps {
		if !s.Has(kinds.Rolls) || len(pods.StorageOf(s.Manifest)) == 0 {
			continue
		}
		risk, err := riskOfSwap(ctx, g, p, s)
		if err != nil {
			return err
		} else if risk == nil {
			continue
		}
		if found, err := hasClaims(ctx, g, s); err != nil {
			return err
		} else if found {
			p.Findings.Add(*risk)
		}
	}
	return nil
}

// riskOfSwap returns what would be at risk if a workload has data, or nil.
func riskOfSwap(ctx context.Context, g *guard.Guard, p *Plan, s *Step) (*engine.Finding, error) {
	const orTell = ", or tell the database the new value afterwards"
	name := p.Desired.NameOf(s.Object)
	v, err := readVariables(ctx, g.API, p, s)
	if err != nil {
		return nil, err
	}
	if gained, former := swappedValue(v); former != "" {
		return new(cmp.Or(p.Step(gained.secret), s).Finding(engine.Risk, diag.GeneratedValueLost,
			"gives %s the generated %s, while its data may expect %s", name, gained, former).Cured("keep the old name" + orTell)), nil
	}
	if variable, former := abandonedValue(v); variable != "" {
		return new(s.Finding(engine.Risk, diag.GeneratedValueLost,
			"gives %s its %s from another source, while its data may expect the generated %s", name, variable, former).Cured("keep that secret" + orTell)), nil
	}
	fresh, err := forgottenValue(ctx, g, p, s)
	if fresh.key == "" || err != nil {
		return nil, err
	}
	return new(p.Step(fresh.secret).Finding(engine.Risk, diag.GeneratedValueLost,
		"makes a new %s, while the data that %s has kept may expect an earlier one", fresh, name).Cured("put the Secret back first" + orTell)), nil
}

// swappedValue returns a generated value that a workload begins to read, and names what that takes the place of, if anything.
func swappedValue(v variables) (gained secretKey, former string) {
	p := v.plan
	now := valuesRead(v.pod, v.namespace, func(ref render.Ref) map[string]int { return describedKeys(p, ref) })
	before := valuesRead(v.old, v.namespace, liveKeys(p))
	if v.old == nil {
		// Nothing says what it read before it was removed. It may have been any value that the description has dropped.
		before = slices.DeleteFunc(liveValues(p, v.namespace), func(k secretKey) bool {
			return describedKeys(p, k.secret)[k.key] > 0 && !slices.Contains(now, k)
		})
	}
	lost := slices.IndexFunc(before, func(k secretKey) bool { return !slices.Contains(now, k) })
	if i := slices.IndexFunc(now, func(k secretKey) bool { return !slices.Contains(before, k) }); i >= 0 && lost >= 0 {
		return now[i], before[lost].String()
	}
	for _, k := range valuesRead(v.pod, v.namespace, func(ref render.Ref) map[string]int { return comingKeys(p, ref) }) {
		if name := takenVariable(v, k); name != "" {
			return k, "the value that " + name + " has now"
		}
	}
	return secretKey{}, ""
}

// formerPod returns the pod that has run on a workload's claims until now, or nil.
func formerPod(p *Plan, s *Step) *corev1.Pod {
	switch {
	case !s.Changes():
		return pods.Of(s.Manifest)
	case s.Live != nil:
		return pods.Of(s.Live)
	}
	for _, old := range undesiredWorkloads(p) {
		if old.GetNamespace() == s.Ref.Namespace && slices.ContainsFunc(slices.Collect(maps.Values(pods.StorageOf(old))), s.mounts) {
			return pods.Of(old)
		}
	}
	return nil
}

// describedKeys returns the keys that the description generates in a Secret.
func describedKeys(p *Plan, ref render.Ref) map[string]int {
	s := p.Step(ref)
	if s == nil {
		return nil
	}
	keys := desired.GeneratedKeys(s.Manifest)
	maps.DeleteFunc(keys, func(key string, _ int) bool { return s.generation.dropped[key] > 0 })
	return keys
}

// comingKeys returns the generated keys that a Secret will have. One that is kept reaches envFrom as a described one does.
func comingKeys(p *Plan, ref render.Ref) map[string]int {
	keys := map[string]int{}
	if s := p.Step(ref); s != nil && !deletesDroppedKeys(p) {
		maps.Copy(keys, droppedKeys(p, s))
	}
	maps.Copy(keys, describedKeys(p, ref))
	return keys
}

func liveKeys(p *Plan) func(render.Ref) map[string]int {
	return func(ref render.Ref) map[string]int { return desired.GeneratedKeys(p.Snapshot.Live.Objects[ref]) }
}

// valuesRead returns the generated values that a pod reads. The pod may be nil.
func valuesRead(pod *corev1.Pod, namespace string, keysOf func(render.Ref) map[string]int) (values []secretKey) {
	if pod == nil {
		return nil
	}
	for _, use := range pods.References(pod) {
		if use.Kind != kinds.Secret.Kind {
			continue
		}
		ref := engine.Ref(kinds.Secret, namespace, use.Name)
		for _, key := range slices.Sorted(maps.Keys(keysOf(ref))) {
			if use.Key == "" || use.Key == key {
				values = append(values, secretKey{ref, key})
			}
		}
	}
	return values
}

func liveValues(p *Plan, namespace string) (values []secretKey) {
	for ref, live := range p.Snapshot.Live.Objects {
		if engine.Is(ref, kinds.Secret) && ref.Namespace == namespace {
			for key := range desired.GeneratedKeys(live) {
				values = append(values, secretKey{ref, key})
			}
		}
	}
	slices.SortFunc(values, func(a, b secretKey) int { return cmp.Compare(a.String(), b.String()) })
	return values
}

// takenVariable names an environment variable that gets a generated value, and had another until now.
func takenVariable(v variables, k secretKey) string {
	if v.old == nil {
		return ""
	}
	for _, c := range pods.Containers(v.pod) {
		was := formerContainer(v.old, v.pod, c.Name)
		for _, name := range variablesFrom(c, k) {
			if from, _ := v.source(c, name); from != k {
				continue
			}
			// A written value stays when its key moves to generate, and the source then differs only in its suffix.
			if from, isSet := v.formerSource(was, name); isSet && from != k || !isSet && v.hasUnknownSource(was, c) {
				return name
			}
		}
	}
	return ""
}

// formerContainer returns a container as an old pod had it, or zero. The main one is renamed with its service.
func formerContainer(old, pod *corev1.Pod, container string) corev1.Container {
	for _, c := range pods.Containers(old) {
		if c.Name == container {
			return c
		}
	}
	if len(old.Spec.Containers) > 0 && len(pod.Spec.Containers) > 0 && pod.Spec.Containers[0].Name == container {
		return old.Spec.Containers[0]
	}
	return corev1.Container{}
}

// hasClaims reports whether a workload mounts a claim that exists.
func hasClaims(ctx context.Context, g *guard.Guard, s *Step) (bool, error) {
	for _, storage := range pods.StorageOf(s.Manifest) {
		if claims, err := claimsOf(ctx, g, s.Ref.Namespace, storage); err != nil || len(claims) > 0 {
			return err == nil, err
		}
	}
	return false, nil
}
