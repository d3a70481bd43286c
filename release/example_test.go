package release_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/berth/berth/load"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
)

// This deploys an app, then a version of it whose image does not exist.
func Example() {
	ctx := context.Background()
	config, namespace := exampleCluster() // a *rest.Config, as clientcmd returns for a kubeconfig
	client, err := release.New(config)
	if err != nil {
		log.Fatal(err)
	}
	const description = `name: shop
services:
  api:
    image: ghcr.io/acme/api
    port: 8080
`
	for _, tag := range []string{"1.4.2", "1.4.3-missing"} {
		app, err := load.Bytes(ctx, "berth.yaml", []byte(description), load.Options{Tag: tag, Namespace: namespace})
		if err != nil {
			log.Fatal(err)
		}
		rendered, err := render.App(app)
		if err != nil {
			log.Fatal(err)
		}
		outcome, err := client.Deploy(ctx, rendered, release.DeployOptions{Options: release.Options{OnEvent: func(e release.Event) {
			switch e.Type {
			case release.EventStarted:
				fmt.Println("deploying revision", e.Revision.Number)
			case release.EventRollingBack:
				fmt.Println("going back to revision", e.Revision.Number)
			}
		}}})
		if failed, ok := errors.AsType[*release.FailedError](err); ok {
			f := failed.Failures[0]
			fmt.Printf("%s: %s at line %d (was %s)\n", f.Workload, f.Diagnosis.Cause, f.Diagnosis.Position.Line, f.Was)
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(outcome.State)
	}
	// Output:
	// deploying revision 1
	// succeeded
	// deploying revision 2
	// going back to revision 1
	// api: UnknownImage at line 4 (was 1.4.2)
	// rolled-back
}
