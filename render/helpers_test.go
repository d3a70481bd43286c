package render_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/load"
	"github.com/berth/berth/render"
)

func tryRender(t testing.TB, description string) (*render.Result, error) {
	app, err := load.Bytes(t.Context(), "berth.yaml", []byte(description), load.Options{})
	if err != nil {
		return nil, err
	}
	return render.App(app)
}

func mustRender(t testing.TB, description string) *render.Result {
	t.Helper()
	result, err := tryRender(t, description)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func yamlOf(t testing.TB, objects []render.Object) string {
	t.Helper()
	var out bytes.Buffer
	if err := render.WriteYAML(&out, objects); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// find returns the object whose Kind/name starts with ref.
func find[T any](t testing.TB, result *render.Result, ref string) *T {
	t.Helper()
	for _, object := range result.Objects {
		if strings.HasPrefix(object.Ref().String(), ref) {
			typed := new(T)
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
				t.Fatal(err)
			}
			return typed
		}
	}
	t.Fatalf("no %s among %v", ref, refs(result))
	return nil
}

func refs(result *render.Result) []string {
	var all []string
	for _, object := range result.Objects {
		all = append(all, object.Ref().String())
	}
	return all
}

func keyFiles(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/keys/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatal("no descriptions in testdata/keys", err)
	}
	return paths
}
