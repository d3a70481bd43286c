package manifests

import (
	"context"
	"fmt"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/load"
	"github.com/berth/berth/render"
)

// verify loads the description as it will be written, and fails unless it renders every object again.
func (im *importer) verify(ctx context.Context) error {
	text, err := im.YAML()
	if err != nil {
		return err
	}
	app, err := load.Bytes(ctx, "berth.yaml", text, load.Options{})
	var result *render.Result
	if err == nil {
		result, err = render.App(app)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil { // without its place, whose line may hold a secret value
		return fmt.Errorf("the objects make no valid description: %s", firstError(err).Message)
	}
	rendered := map[string]bool{}
	for _, o := range result.Objects {
		setLabels(o.Unstructured, without(o.GetLabels(), im.App.ObjectLabels))
		rendered[jsonText(stored(o.Unstructured))] = true
	}
	var mistakes diag.List
	for _, o := range im.objects {
		if !rendered[jsonText(stored(o.Unstructured))] {
			mistakes = append(mistakes, diag.Finding{
				Code: diag.NotImportable, Position: o.at, Message: "no description would render " + o.String() + " as it is written",
				Cure: "import the rest, and name this object's file under objects",
			})
		}
	}
	if len(mistakes) == 0 && len(result.Objects) != len(im.objects) {
		return fmt.Errorf("the description would render %d objects in place of %d", len(result.Objects), len(im.objects))
	}
	return mistakes.Err()
}
