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
)

// findReplacedValues finds a key that changes its value as it moves between `generate` and `data`. Nothing is
// overwritten then, since a secret of written values alone is another object, with a suffix.
func findReplacedValues(ctx context.Context, g *guard.Guard, p *Plan) error {
	for _, s := range p.Steps {
		if p.Policy.FromHistory || !s.Is(kinds.Secret) || s.Held || s.Blocked || s.Known && !s.Entry.Retired {
			continue
		}
		old, keys := replacedSecret(p, s)
		if len(keys) == 0 {
			continue
		}
		live, err := g.API.Get(ctx, old)
		if err != nil {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			switch before, after := fields.Text(live, "data", key), fields.Text(s.Manifest, "data", key); {
			case before == "" || after == "" || before == after:
			case s.Base != "":
				p.Findings.Add(s.Finding(engine.Risk, diag.GeneratedValueLost, "replaces the generated %s of Secret/%s with a written value", key, s.Base).
					Cured("keep the key under generate"))
			default:
				p.Findings.Add(s.Finding(engine.Risk, diag.GeneratedValueLost, "replaces the written %s with the value that %s has kept from earlier", key, s.Ref).
					Cured("to keep the written value, first delete " + s.Ref.String()))
			}
		}
	}
	return nil
}

// replacedSecret returns the Secret in use whose place a step takes, and the keys that one of the two generates.
func replacedSecret(p *Plan, s *Step) (kinds.Address, map[string]int) {
	if s.Base != "" {
		ref := engine.Ref(kinds.Secret, s.Ref.Namespace, s.Base)
		if !p.History().Entries[ref].Retired {
			return kinds.Secret.At(ref.Namespace, ref.Name), desired.GeneratedKeys(p.Snapshot.Live.Objects[ref])
		}
	} else if s.Live != nil && s.Generates() {
		if written, found := writtenSecret(p, s); found {
			return written, describedKeys(p, s.Ref)
		}
	}
	return kinds.Address{}, nil
}
