package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/internal/registry"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// imageFlags say what to ask registries about an app's images.
type imageFlags struct {
	check, pin bool
	only       []string // the parts to ask about, or none for all
}

func (f *imageFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.check, "check-images", false, "ask the registries whether every image exists")
	f.addPin(cmd)
}

func (f *imageFlags) addPin(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.pin, "pin", false, "run each image by the digest that its tag has now")
}

// imageReport is what the registries had to say.
type imageReport struct{ missing, unchecked []release.Problem }

// render renders an app, with its images pinned if that is asked for, and checks them if that is.
func (f *imageFlags) render(ctx context.Context, app *spec.App) (*render.Result, imageReport, error) {
	var report imageReport
	result, err := render.App(app) // first, so that no registry is asked about a wrong description
	if err != nil || !f.check && !f.pin {
		return result, report, err
	}
	registries := registry.New(registry.Options{})
	if f.check {
		report = reportOf(redact.Findings(registries.CheckApp(ctx, partOf(app, f.only)), app.Sensitive))
	}
	if f.pin && len(report.missing) == 0 {
		err := registries.Pin(ctx, partOf(app, f.only))
		if found, ok := errors.AsType[diag.List](err); ok {
			err = reportOf(redact.Findings(found, app.Sensitive)).err()
		}
		if err != nil {
			return nil, report, err
		}
		if result, err = render.App(app); err != nil {
			return nil, report, err
		}
	}
	return result, report, ctx.Err()
}

func reportOf(findings diag.List) imageReport {
	var missing, unchecked diag.List
	for _, f := range findings {
		if f.Warning {
			unchecked = append(unchecked, f)
		} else {
			missing = append(missing, f)
		}
	}
	return imageReport{problemsOf(missing), problemsOf(unchecked)}
}

func problemsOf(findings diag.List) []release.Problem {
	var problems []release.Problem
	for _, f := range findings {
		problems = append(problems, release.Problem{Position: f.Position, Message: f.Message, Cure: f.Cure})
	}
	return problems
}

func (r imageReport) err() error { return (&release.Plan{Problems: r.missing}).Err() }
