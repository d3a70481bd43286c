package compose

import (
	"errors"
	"fmt"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/encode"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// validate renders the workloads, so that a value which Kubernetes refuses is reported at its line in the project.
func validate(imported *spec.App, o origins) diag.List {
	app := *imported
	app.Configs, app.Secrets, app.Source = nil, nil, o // their files are for load to read
	_, err := render.App(&app)
	findings, _ := errors.AsType[diag.List](err)
	for i := range findings {
		findings[i].Message = o.source.variables.show(findings[i].Message)
	}
	return findings
}

// origins is a diag.Locator for an app that has no file yet.
type origins struct {
	source    *source
	workloads *roster
}

// Locate finds the service that a key of the app came from.
func (o origins) Locate(path ...string) diag.Position {
	if len(path) > 1 && o.workloads.renamed[path[1]] != nil {
		return o.workloads.renamed[path[1]].locate()
	}
	return o.source.locate()
}

// strayMasks finds secret variables in keys that can hold only plain text, such as an image or a path.
func strayMasks(app *spec.App, s *source) diag.List {
	var findings diag.List
	if len(s.variables.masked) == 0 {
		return nil
	}
	description, err := encode.App(app)
	if err != nil {
		return diag.List{{Code: diag.Failed, Message: err.Error()}}
	}
	s.variables.unmask(fmt.Sprint(description), func(m maskedValue, _ string) string {
		findings = append(findings, diag.Finding{
			Code: diag.NotImportable, Position: s.locateText("${"+m.name, "$"+m.name),
			Message: m.name + " looks secret, and stands where only plain text can", Cure: "write its value there if it is no secret, or rename it",
		})
		return ""
	})
	return findings
}
