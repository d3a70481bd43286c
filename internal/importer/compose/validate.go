package compose

import (
	"errors"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/render"
)

// validate renders the workloads, so that a value which Kubernetes refuses is reported at its line in the project.
func (c *converter) validate() diag.List {
	app := *c.app
	app.Configs, app.Secrets, app.Source = nil, nil, c // their files are for load to read
	_, err := render.App(&app)
	findings, _ := errors.AsType[diag.List](err)
	for i := range findings {
		findings[i].Message = c.variables.show(findings[i].Message)
	}
	return findings
}

// Locate finds the service that a key of the app came from.
func (c *converter) Locate(path ...string) diag.Position {
	if len(path) > 1 && c.renamed[path[1]] != nil {
		return c.renamed[path[1]].locate()
	}
	return c.locate()
}
