package render_test

import (
	"fmt"

	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

func ExampleApp() {
	result, err := render.App(&spec.App{
		Name: "shop",
		Services: map[string]*spec.Service{
			"api": {
				Container: spec.Container{
					Image:  "ghcr.io/acme/api:1.4.2",
					Port:   spec.Port{Port: 8080},
					Health: &spec.Health{Check: spec.Check{HTTP: "/healthz"}},
				},
				Host: "shop.example.com",
			},
		},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, object := range result.Objects {
		fmt.Println(object.Ref())
	}
	// Output:
	// ServiceAccount/api
	// Service/api
	// Deployment/api
	// PodDisruptionBudget/api
	// Ingress/api
}

func ExampleApp_mistakes() {
	_, err := render.App(&spec.App{
		Name: "shop",
		Services: map[string]*spec.Service{
			"api": {Container: spec.Container{Image: "api:1", Resources: spec.Resources{Memory: "512m"}}},
		},
	})
	fmt.Println(err)
	// Output:
	// services.api.resources.memory: memory: 512m means thousandths of a byte; write 512Mi
}
