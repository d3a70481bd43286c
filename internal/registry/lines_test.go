package registry_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/berth/berth/load"
)

func TestMissingImagesAreFoundAtTheirLines(t *testing.T) {
	t.Parallel()
	description := strings.ReplaceAll(`name: shop
images: {registry: 'HOST', tag: "1"}
services:
  api:
    image: api
    init:
      - {name: first}
      - {name: second, image: setup}
    sidecars:
      proxy: {image: proxy}
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: tool}
    spec:
      containers:
        - {name: tool, image: 'HOST/tool:1'}
`, "HOST", serve(t, newRegistry()))
	app, err := load.Bytes(t.Context(), "berth.yaml", []byte(description), load.Options{})
	must(t, err)
	found := anonymous(time.Minute).CheckApp(t.Context(), app)
	var lines []int
	for _, finding := range found {
		lines = append(lines, finding.Position.Line)
	}
	if !slices.Equal(lines, []int{5, 8, 10, 17}) {
		t.Errorf("got:\n%v", found)
	}
}
