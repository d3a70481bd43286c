package yamlout_test

import (
	"encoding/json"
	"strings"
	"testing"

	yaml12 "go.yaml.in/yaml/v4"
	"pgregory.net/rapid"
	yaml11 "sigs.k8s.io/yaml"

	"github.com/berth/berth/internal/yamlout"
)

var (
	pieces = strings.Split("a|no|On|null|~|1|0.5|e3|_|-|--|:|: |#| |\t|\n|\r|'|\"|\\|{|[|,|*|&|!|%|@|>|=|<<|---|...|2026-01-02|12:30|m|Mi|0x|é|\u0085|\u2028|\ufeff|\x1b|\x7f|😀|$", "|")
	text   = rapid.Map(rapid.SliceOfN(rapid.SampledFrom(append(pieces, "|", strings.Repeat("k", 600))), 0, 5), func(p []string) string { return strings.Join(p, "") })
	// kubectl's library takes this key for a merge even in quotes.
	key = text.Filter(func(s string) bool { return s != "<<" })
)

func value(depth int) *rapid.Generator[any] {
	scalars := []*rapid.Generator[any]{text.AsAny(), text.AsAny(), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.SampledFrom([]any{nil, 0.5})}
	if depth == 0 {
		return rapid.OneOf(scalars...)
	}
	return rapid.OneOf(append(scalars, rapid.SliceOfN(value(depth-1), 0, 3).AsAny(), rapid.MapOfN(key, value(depth-1), 0, 3).AsAny())...)
}

func TestBothVersionsOfYAMLReadBackWhatWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		document := rapid.MapOfN(key, value(3), 0, 20).Draw(t, "document")
		want, _ := json.Marshal(document)
		written := yamlout.Append(nil, document)
		if got, err := yaml11.YAMLToJSON(written); err != nil || string(got) != string(want) {
			t.Fatalf("YAML 1.1 reads\n%s\nas %s (%v), want %s", written, got, err, want)
		}
		var read map[string]any
		err := yaml12.Load(written, &read)
		if got, _ := json.Marshal(read); err != nil || string(got) != string(want) {
			t.Fatalf("YAML 1.2 reads\n%s\nas %s (%v), want %s", written, got, err, want)
		}
	})
}
