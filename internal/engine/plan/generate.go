package plan

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"maps"
	"math/big"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/kinds"
)

// generation is the values that berth makes for a Secret, in base64. They never reach the desired state or the history.
type generation struct {
	values map[string]string
	// rotated keys get their values whatever the live Secret has.
	rotated []string
	// dropped keys are generated in the live Secret, and no longer described.
	dropped map[string]int
}

// Generates reports whether the step's manifest has values that berth has made or found.
func (s *Step) Generates() bool { return len(s.generation.values) > 0 }

// randomValue returns letters and digits, which need no escaping in a URL or a shell.
func randomValue(length int) string {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	value := make([]byte, length)
	for i := range value {
		n, _ := rand.Int(rand.Reader, big.NewInt(int64(len(alphabet)))) // crypto/rand does not fail
		value[i] = alphabet[n.Int64()]
	}
	return base64.StdEncoding.EncodeToString(value)
}

// generate gives a Secret's step the generated values: those that it has, and new ones for the rest.
func (x examiner) generate(ctx context.Context, s *Step) error {
	manifest := s.Manifest
	s.generation.dropped = droppedKeys(x.plan, s)
	if dropped := s.generation.dropped; len(dropped) > 0 && !deletesDroppedKeys(x.plan) {
		manifest = desired.WithGeneratedKeys(manifest, dropped)
		if !x.plan.Policy.FromHistory {
			s.findings.Add(s.Finding(engine.Warning, diag.DataKept, "the value of %s is kept, since a rollback or a database may need it",
				strings.Join(slices.Sorted(maps.Keys(dropped)), " and ")).
				CuredBy(diag.Remedy{Flag: "--delete-data"}, "to delete it, deploy the same description again with --delete-data"))
		}
	}
	lengths := desired.GeneratedKeys(manifest)
	if len(lengths) == 0 {
		return nil
	}
	source, err := x.sourceOfValues(ctx, s)
	s.generation.values = map[string]string{}
	for key, length := range lengths {
		s.generation.values[key] = cmp.Or(fields.Text(source, "data", key), randomValue(length))
	}
	s.use(s.generation.into(manifest, nil))
	return err
}

// droppedKeys returns the generated keys that only the live Secret has. A written value takes the place of one, except in a rollback.
func droppedKeys(p *Plan, s *Step) map[string]int {
	dropped, described := desired.GeneratedKeys(s.Live), desired.GeneratedKeys(s.Manifest)
	maps.DeleteFunc(dropped, func(key string, _ int) bool {
		return described[key] > 0 || !p.Policy.FromHistory && fields.Has(s.Manifest, "data", key)
	})
	return dropped
}

// deletesDroppedKeys waits until the whole app has succeeded without them. No pod and no automatic rollback can then need one.
func deletesDroppedKeys(p *Plan) bool {
	h := p.History()
	return p.Policy.DeleteData && h.IsSettled() && h.Ledger.Digest == p.Desired.Digest &&
		!slices.ContainsFunc(p.Desired.Objects, func(o *desired.Object) bool { return o.Held })
}

// sourceOfValues returns the live Secret or else, for one that had written values until now, its last generation.
func (x examiner) sourceOfValues(ctx context.Context, s *Step) (*unstructured.Unstructured, error) {
	if s.Live == nil {
		if written, found := writtenSecret(x.plan, s); found {
			return x.api.Get(ctx, written)
		}
	}
	return s.Live, nil
}

// writtenSecret returns the Secret, with a suffix, that has held the written values of a step's secret until now.
func writtenSecret(p *Plan, s *Step) (kinds.Address, bool) {
	for _, entry := range p.History().Ledger.Inventory {
		if engine.Is(entry.Ref, kinds.Secret) && entry.Base == s.Ref.Name && entry.Namespace == s.Ref.Namespace && !entry.Retired {
			return kinds.Secret.At(entry.Namespace, entry.Name), true
		}
	}
	return kinds.Address{}, false
}

// into returns a manifest with the values. A live Secret's win, since another process may have made them first.
func (g generation) into(manifest, live *unstructured.Unstructured) *unstructured.Unstructured {
	if len(g.values) == 0 {
		return manifest
	}
	manifest = manifest.DeepCopy()
	for key, value := range g.values {
		if !slices.Contains(g.rotated, key) {
			value = cmp.Or(fields.Text(live, "data", key), value)
		}
		fields.Set(manifest, value, "data", key)
	}
	return manifest
}

// Rotate makes a step of a whole live Secret write new values for some keys, and change nothing else.
func (s *Step) Rotate(keys []string) {
	s.generation = generation{values: map[string]string{}, rotated: keys}
	data, _, _ := unstructured.NestedStringMap(s.Manifest.Object, "data")
	maps.Copy(s.generation.values, data)
	for key, length := range desired.GeneratedKeys(s.Live) {
		s.generation.values[key] = randomValue(length)
	}
	manifest := desired.WithGeneratedKeys(s.generation.into(s.Manifest, s.Live), desired.GeneratedKeys(s.Live))
	s.use(manifest)
	s.Action, s.After = Update, fields.Overlay(s.Live, manifest)
	s.Differences = fields.Diff(s.Live, s.After)
}

// lostValues finds the generated values that have been deleted, or that would be. A database may know no others.
func lostValues(p *Plan) (risks engine.Findings) {
	for _, s := range p.Steps {
		if !s.Writes() || !s.Is(kinds.Secret) {
			continue
		}
		had := desired.GeneratedKeys(s.Live)
		if p.Policy.FromHistory || s.Live == nil && s.Entry.Good != nil && !s.Entry.Retired {
			had = desired.GeneratedKeys(s.Manifest)
		}
		for _, key := range slices.Sorted(maps.Keys(had)) {
			switch before, after := fields.Text(s.Live, "data", key), fields.Text(s.Manifest, "data", key); {
			case before == "" && after != "":
				risks.Add(s.Finding(engine.Risk, diag.GeneratedValueLost, "makes a new %s for %s, whose value was deleted", key, s.Ref).
					Cured("running pods keep the old value until they restart, and berth exec can read it; if it is needed, put it back first"))
			case before != after:
				risks.Add(s.Finding(engine.Risk, diag.GeneratedValueLost, "loses the generated %s of %s", key, s.Ref).Cured("keep the key under generate"))
			}
		}
	}
	return risks
}
