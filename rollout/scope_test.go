package rollout

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"
)

func TestPodSelectors(t *testing.T) {
	t.Parallel()
	var large, adopted []map[string]string
	for i := range 100 {
		large = append(large, map[string]string{"instance": "shop", "name": fmt.Sprint("s", i)})
		adopted = append(adopted, map[string]string{"app": fmt.Sprint("s", i)})
	}
	var got []string
	for _, selector := range slices.Concat(podSelectors(slices.Concat(large[:2], adopted[:2])), podSelectors(large)) {
		got = append(got, selector.String())
	}
	if want := []string{"app in (s0,s1)", "instance=shop,name in (s0,s1)", "instance=shop"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if n := len(podSelectors(adopted)); n != 2 {
		t.Errorf("%d selectors for 100 adopted workloads, want 2", n)
	}
}

func TestSelectorsCoverTheirOwnAndNoStranger(t *testing.T) {
	t.Parallel()
	set := rapid.MapOfN(rapid.StringMatching(`[abc]`), rapid.StringMatching(`[a-m]{0,2}`), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		sets := rapid.SliceOfN(set, 1, 300).Draw(t, "sets")
		selectors := podSelectors(sets)
		covered := func(set labels.Set) bool {
			return slices.ContainsFunc(selectors, func(s labels.Selector) bool {
				sent, err := labels.Parse(s.String())
				return err == nil && sent.Matches(set)
			})
		}
		for _, set := range sets {
			if !covered(set) {
				t.Fatalf("%v is not covered by %v", set, selectors)
			}
		}
		if covered(labels.Set{"a": "z", "b": "z", "c": "z"}) {
			t.Fatalf("%v match a stranger", selectors)
		}
	})
}
