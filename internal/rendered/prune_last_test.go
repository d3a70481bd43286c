package rendered_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/internal/rendered"
	"github.com/berth/berth/load"
	"github.com/berth/berth/render"
)

func TestArgoCDPrunesConfigsAfterTheirPods(t *testing.T) {
	t.Parallel()
	const key = "argocd.argoproj.io/sync-options"
	app, err := load.Bytes(t.Context(), "berth.yaml", []byte("name: shop\nconfigs: {a: {}, b: {annotations: {"+key+": Delete=false}}}\n"+
		"secrets: {c: {live: true, annotations: {"+key+": PruneLast=false}}}"), load.Options{})
	if err != nil {
		t.Fatal(err)
	}
	result, err := render.App(app)
	if err != nil {
		t.Fatal(err)
	}
	rendered.AddPruneLast(result.Objects)
	var got []string
	for _, object := range result.Objects {
		if options := object.GetAnnotations()[key]; options != "" {
			got = append(got, object.GetName()[:1]+" "+options)
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff([]string{"a PruneLast=true", "b Delete=false,PruneLast=true", "c PruneLast=false"}, got); diff != "" {
		t.Error(diff)
	}
}
