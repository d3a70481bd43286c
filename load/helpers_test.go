package load_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/berth/berth/load"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// folder writes the files of a txtar archive, or else one berth.yaml, and returns where.
func folder(t testing.TB, archive string) string {
	t.Helper()
	dir, files := t.TempDir(), txtar.Parse([]byte(archive)).Files
	if len(files) == 0 {
		files = []txtar.File{{Name: "berth.yaml", Data: []byte(archive)}}
	}
	for _, file := range files {
		write(t, filepath.Join(dir, file.Name), string(file.Data))
	}
	return dir
}

func write(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func mustLoad(t testing.TB, dir string, options load.Options) *spec.App {
	t.Helper()
	app, err := load.File(t.Context(), dir, options)
	if err != nil {
		t.Fatal(err)
	}
	return app
}

func rendered(t testing.TB, dir string, options load.Options) string {
	t.Helper()
	result, err := render.App(mustLoad(t, dir, options))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := render.WriteYAML(&out, result.Objects); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %.500v, want an error with %q", err, text)
	}
}
