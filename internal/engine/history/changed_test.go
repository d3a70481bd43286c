package history

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/render"
)

func TestSummaryIsBounded(t *testing.T) {
	long := strings.Repeat("<", 5000) // six bytes each in JSON
	changed := Summarize(
		slices.Repeat([]ImageChange{{long, long, long, long}}, 2000),
		slices.Repeat([]ObjectChange{{Action: "update", Object: render.Ref{Kind: "Role", Name: long}, Paths: slices.Repeat([]string{long}, 50)}}, 2000))
	text, err := json.Marshal(changed)
	if err != nil || len(text) > 128<<10 || changed.MoreImages+len(changed.Images) != 2000 {
		t.Errorf("got %d bytes, %d more images and error %v", len(text), changed.MoreImages, err)
	}
	if c := changed.Objects[0]; len(c.Paths) != mostPaths || c.MorePaths != 50-mostPaths {
		t.Errorf("got %d paths and %d more", len(c.Paths), c.MorePaths)
	}
}
