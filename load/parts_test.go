package load_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/berth/berth/load"
)

func TestPartsFailsOnlyIfTheNamesAreUnknown(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "berth.yaml")
	if _, err := load.Parts(t.Context(), path, load.Options{}); err == nil {
		t.Error("a missing file is no error")
	}
	if err := os.WriteFile(path, []byte("name: shop\nservices: {web: {imgae: web}, api: {}}"), 0o600); err != nil {
		t.Fatal(err)
	}
	if names, err := load.Parts(t.Context(), path, load.Options{}); err != nil || !slices.Equal(names, []string{"api", "web"}) {
		t.Errorf("got %q and %v", names, err)
	}
}
