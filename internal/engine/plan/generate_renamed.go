package plan

import (
	"context"
	"maps"
	"slices"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/guard"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
)

// findRenamedValues finds a generated secret or key that seems to have a new name. It would get a new value, while the
// data on a claim still expects the old one.
func findRenamedValues(ctx context.Context, g *guard.Guard, p *Plan) error {
	for _, s := range p.Steps {
		if p.Policy.FromHistory || !s.Writes() || !s.Generates() {
			continue
		}
		for _, key := range slices.Sorted(maps.Keys(s.generation.values)) {
			former := formerName(p, s, key)
			if former == "" {
				continue
			}
			user, err := userWithData(ctx, g, p, s, key)
			if err != nil {
				return err
			} else if user != nil {
				p.Findings.Add(s.Finding(engine.Risk, diag.GeneratedValueLost, "gives %s a new %s of %s, while its data may expect %s",
					p.Desired.NameOf(user.Object), key, s.Ref, former).Cured("keep the old name, or tell the database the new value afterwards"))
			}
		}
	}
	return nil
}

// formerName names a generated value that the description no longer has, and whose place a new key seems to take.
func formerName(p *Plan, s *Step, key string) string {
	if s.Live != nil {
		dropped := slices.Sorted(maps.Keys(s.generation.dropped))
		if len(dropped) == 0 || fields.Has(s.Live, "data", key) {
			return ""
		}
		return "its " + dropped[0]
	}
	for _, ref := range slices.SortedFunc(maps.Keys(p.Snapshot.Live.Objects), engine.CompareRefs) {
		if engine.Is(ref, kinds.Secret) && ref.Namespace == s.Ref.Namespace && p.Step(ref) == nil && desired.GeneratedKeys(p.Snapshot.Live.Objects[ref])[key] > 0 {
			return "that of " + ref.String()
		}
	}
	return ""
}

// userWithData returns a workload that reads a Secret's key, and mounts a claim that exists.
func userWithData(ctx context.Context, g *guard.Guard, p *Plan, secret *Step, key string) (*Step, error) {
	reads := func(r pods.Reference) bool {
		return r.Kind == kinds.Secret.Kind && r.Name == secret.Ref.Name && (r.Key == "" || r.Key == key)
	}
	for _, s := range p.Steps {
		if !s.Has(kinds.Rolls) || s.Ref.Namespace != secret.Ref.Namespace {
			continue
		}
		if pod := pods.Of(s.Manifest); pod == nil || !slices.ContainsFunc(pods.References(pod), reads) {
			continue
		}
		for _, storage := range pods.StorageOf(s.Manifest) {
			if claims, err := claimsOf(ctx, g, s.Ref.Namespace, storage); err != nil || len(claims) > 0 {
				return s, err
			}
		}
	}
	return nil, nil
}
