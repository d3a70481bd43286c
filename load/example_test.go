package load_test

import (
	"context"
	"fmt"

	"github.com/berth/berth/load"
)

func ExampleFile() {
	app, err := load.File(context.Background(), "../examples/fleet", load.Options{Stage: "prod"})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(app.NamespaceName(), app.Services["gateway"].Host)
	// Output: fleet-prod api.example.com
}

func ExampleBytes() {
	description := `name: shop
services:
  api:
    image: ghcr.io/acme/api:1.4.2
    replcas: 3
    resources: {memory: 512m}
`
	_, err := load.Bytes(context.Background(), "berth.yaml", []byte(description), load.Options{})
	fmt.Println(err)
	// Output:
	// berth.yaml:5:5: unknown key "replcas"; try "replicas"
	// berth.yaml:6:25: memory: 512m means thousandths of a byte; write 512Mi
}
