package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/berth/berth/chart"
	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/operator"
	"github.com/berth/berth/internal/rendered"
	"github.com/berth/berth/internal/ui"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

type renderFlags struct {
	description              descriptionFlags
	images                   imageFlags
	charts                   chartFlags
	output, folder, other    string
	account                  string
	noSecrets, argoCD, asApp bool
}

// stageDiff is the result of render --diff with -o json.
type stageDiff struct {
	From      string           `json:"from"`
	To        string           `json:"to"`
	Changes   []release.Change `json:"changes"`
	Unchanged int              `json:"unchanged"`
}

func newRender(inv *invocation) *cobra.Command {
	var f renderFlags
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print the Kubernetes objects, without a cluster",
		Long: `Prints the objects in an order in which they can be applied. The same
description always gives the same bytes. This is the only command that prints
the values of secrets; --no-secrets leaves them out.`,
		Example: `  berth render --stage prod

  # a folder for Argo CD to sync
  berth render --stage prod --argocd --no-secrets --out manifests/prod

  # how does prod differ from staging?
  berth render --stage prod --diff staging`,
		SuggestFor: []string{"template", "build"},
		Args:       arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(
				refuseWith(cmd, "diff", "out", "argocd", "as-app"),
				refuseWith(cmd, "as-app", "out", "argocd"),
			); err != nil {
				return err
			}
			switch {
			case f.account != "" && !f.asApp:
				return usagef("--account needs --as-app")
			case f.folder != "" && f.output == formatJSON:
				return usagef("--out writes YAML; leave out -o json")
			case f.other != "" && f.output == formatYAML && cmd.Flags().Changed("output"):
				return usagef("--diff prints text, or JSON with -o json")
			}
			return f.run(cmd.Context(), inv)
		},
	}
	f.description.add(cmd)
	flags := cmd.Flags()
	addOutput(cmd, &f.output, formatYAML, formatJSON)
	flags.Var(word{&f.folder}, "out", "write a file for each object into `DIR`, in place of those of an earlier render")
	flags.BoolVar(&f.noSecrets, "no-secrets", false, "leave Secrets out")
	flags.BoolVar(&f.argoCD, "argocd", false, "add the sync waves that keep the order of jobs and needs")
	flags.BoolVar(&f.asApp, "as-app", false, "print one App resource, for the operator")
	flags.Var(word{&f.account}, "account", "with --as-app, the service account `NAME` that the operator acts as")
	flags.Var(word{&f.other}, "diff", "print how the objects differ from those of this `STAGE`")
	f.images.addPin(cmd)
	f.charts.add(cmd)
	completeFlag(cmd, "diff", f.description.completeStages)
	completeFlag(cmd, "out", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	return cmd
}

func (f *renderFlags) run(ctx context.Context, inv *invocation) error {
	// An App names its secrets plainly. Objects name them after their content, and so need that.
	f.description.options.SkipSecrets = f.asApp && f.noSecrets
	app, err := f.charts.load(ctx, inv, f.description)
	if err != nil {
		return err
	}
	if !f.asApp && f.other == "" {
		noteGenerated(inv, app)
	}
	if len(app.Charts) == 0 && f.output == formatYAML && f.folder == "" && f.other == "" && !f.noSecrets && !f.argoCD && !f.asApp && !f.images.pin {
		return printPlain(inv, app)
	}
	result, err := f.render(ctx, app)
	if err != nil {
		return err
	}
	if f.asApp { // the operator keeps them
		result.Warnings = slices.DeleteFunc(result.Warnings, func(w diag.Finding) bool { return w.Code == diag.RandomValues })
	}
	inv.Findings(result.Warnings)
	if f.noSecrets && f.other == "" && len(result.Sensitive) > 0 {
		inv.Warn("a secret's value also stands in another key, and --no-secrets leaves it there; berth check says where")
	}
	if f.argoCD {
		if slices.ContainsFunc(result.Groups, func(g render.Group) bool { return len(g.Ignore) > 0 }) {
			inv.Warn("Argo CD does not know a group's ignore; list those fields under the Application's ignoreDifferences")
		}
		result.AddSyncWaves()
		rendered.AddPruneLast(result.Objects)
	}
	switch {
	case f.other != "":
		return f.printDiff(ctx, inv, result)
	case f.asApp:
		return f.printApp(inv, app)
	case f.folder != "":
		removed, err := rendered.WriteFolder(f.folder, result)
		if err == nil {
			inv.Done("wrote %s to %s, and removed %d", ui.Count(len(result.Objects), "file"), f.folder, removed)
		}
		return err
	case f.output == formatJSON:
		inv.printedJSON = true
		return render.WriteJSON(inv.Out, result.Objects)
	}
	return render.WriteYAML(inv.Out, result.Objects)
}

// printPlain needs no object once it is text, which saves a large app much memory.
func printPlain(inv *invocation, app *spec.App) error {
	warnings, err := render.WriteApp(inv.Out, app)
	inv.Findings(warnings)
	return err
}

func (f *renderFlags) render(ctx context.Context, app *spec.App) (*render.Result, error) {
	result, _, err := f.images.render(ctx, app)
	if err == nil {
		result, err = chart.Render(ctx, result)
	}
	if err == nil && f.noSecrets {
		result.Objects = slices.DeleteFunc(result.Objects, func(o render.Object) bool { return rendered.IsSecret(o.Unstructured) })
	}
	return result, err
}

func (f *renderFlags) printDiff(ctx context.Context, inv *invocation, result *render.Result) error {
	description := f.description
	description.options.Stage = f.other
	app, err := f.charts.load(ctx, inv, description)
	if err != nil {
		return err
	}
	other, err := f.render(ctx, app)
	if err != nil {
		return err
	}
	diff := stageDiff{From: other.Stage, To: result.Stage}
	if diff.Changes, diff.Unchanged = rendered.Compare(other, result); f.output == formatJSON {
		inv.JSON(diff)
	} else {
		inv.StageDiff(diff.From, diff.To, diff.Changes, diff.Unchanged)
	}
	return nil
}

func (f *renderFlags) printApp(inv *invocation, app *spec.App) error {
	switch hasSecrets := rendered.HasSecrets(app); {
	case hasSecrets && f.noSecrets:
		if err := dropSecrets(inv, app); err != nil {
			return err
		}
	case !f.noSecrets && (hasSecrets || len(app.Sensitive) > 0):
		inv.Warn("the App holds the values of secrets in plain text; --no-secrets leaves them out")
	}
	resource, err := operator.AsApp(app, f.account)
	if err != nil {
		return err
	}
	if rendered.HasNull(resource.Object["spec"]) {
		inv.Warn("the App removes a key with null, which only kubectl apply --server-side keeps")
	}
	if f.output == formatJSON {
		inv.JSON(resource.Object)
		return nil
	}
	return render.WriteYAML(inv.Out, []render.Object{{Unstructured: resource}})
}
