package render_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/berth/berth/render"
)

// BenchmarkServices is for profiles. `make bench` compares whole processes with Helm's.
func BenchmarkServices(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		var description strings.Builder
		description.WriteString("name: shop\nservices:\n")
		for i := range n {
			fmt.Fprintf(&description, "  s%d:\n    image: ghcr.io/acme/s%[1]d:1.4.2\n    port: 8080\n    health: /healthz\n    replicas: 2\n", i)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := render.WriteYAML(io.Discard, mustRender(b, description.String()).Objects); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
