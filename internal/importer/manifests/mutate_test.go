package manifests_test

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/importer/manifests"
)

// A manifest with some values changed is either refused with its place, or described.
func TestSpoiledManifests(t *testing.T) {
	t.Parallel()
	const rounds = 150
	random := rand.New(rand.NewPCG(3, 4))
	value := regexp.MustCompile(`: [^\s{\[,}\]]+`)
	others := strings.Fields(`null "" {} [] 0 -1 1 99999 true a db notes web http None /x 100% "80" 1Gi`)
	for i := range rounds {
		text := sample(t, samples[i%len(samples)], "team")
		var changes []string
		for range 2 {
			places := value.FindAllStringIndex(text, -1)
			at, other := places[random.IntN(len(places))], others[random.IntN(len(others))]
			changes = append(changes, text[max(0, at[0]-20):at[1]]+" => "+other)
			text = text[:at[0]] + ": " + other + text[at[1]:]
		}
		d, err := tryImport(t, text, draft.Options{Namespace: "team", Out: "out", Harden: i%2 == 0})
		findings, _ := errors.AsType[diag.List](err)
		switch {
		case err == nil:
			written(t, d)
		case errors.Is(err, manifests.ErrNoObjects):
		case len(findings) == 0 || findings[0].Position.IsZero() || strings.Contains(err.Error(), "no description would"):
			t.Errorf("%q: %v", changes, err)
		}
	}
}
