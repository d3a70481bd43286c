package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/chart"
	"github.com/berth/berth/internal/ui"
	"github.com/berth/berth/load"
	"github.com/berth/berth/spec"
)

// updateReport is the result of charts update -o json.
type updateReport struct {
	Changes []chart.PinChange `json:"changes"`
}

// vendorReport is the result of charts vendor -o json.
type vendorReport struct {
	Files []string `json:"files"`
}

func newCharts(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "charts",
		Short: "Update or vendor the charts that berth.lock pins",
		Long: `berth.lock, beside the description, pins each chart to one archive. Any command
that needs a chart adds it there, and only update changes a pin.`,
		Example:    `  berth charts update`,
		SuggestFor: []string{"chart", "dependency", "lock", "vendor"},
	}
	cmd.AddCommand(newChartsUpdate(inv), newChartsVendor(inv))
	return cmd
}

func newChartsUpdate(inv *invocation) *cobra.Command {
	var description descriptionFlags
	var options chart.UpdateOptions
	var output string
	cmd := &cobra.Command{
		Use:   "update [CHART...]",
		Short: "Pin charts to the newest versions in their ranges",
		Long: `Asks the sources of all charts, or of those you name, and writes berth.lock.
Without a chart or a stage it also removes the pins that no stage uses. Vendored
archives follow. An archive that has changed under its version is refused.`,
		Example: `  berth charts update
  berth charts update db --stage staging`,
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
			apps, _ := description.loadStages(cmd.Context())
			return chartKeys(apps), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.AcceptChanged && len(args) == 0 {
				return usagef("--accept-changed needs the name of the chart that you trust")
			}
			apps, err := description.loadStages(cmd.Context())
			if err != nil {
				return err
			}
			for _, key := range args {
				if keys := chartKeys(apps); len(keys) == 0 {
					return usagef("the description has no charts")
				} else if !slices.Contains(keys, key) {
					return usagef("the description has no chart %q; it has %s", key, strings.Join(keys, ", "))
				}
			}
			options.Charts, options.Prune = args, len(args) == 0 && description.options.Stage == ""
			changes, err := chart.Update(cmd.Context(), apps, options)
			if err != nil {
				return err
			} else if output == formatJSON {
				inv.JSON(updateReport{Changes: append([]chart.PinChange{}, changes...)})
			} else {
				printPinChanges(inv, changes)
			}
			return nil
		},
	}
	description.addIdentity(cmd)
	cmd.Flags().BoolVar(&options.AcceptChanged, "accept-changed", false, "pin an archive that has changed under its version")
	addOutput(cmd, &output, formatText, formatJSON)
	return cmd
}

func printPinChanges(inv *invocation, changes []chart.PinChange) {
	for _, c := range changes {
		switch {
		case c.Before == chart.Pin{}:
			inv.Printf("pinned %s", c.After)
		case c.After == chart.Pin{}:
			inv.Printf("removed %s", c.Before)
		case c.Before.Version == c.After.Version:
			inv.Printf("accepted the changed archive of %s", c.After)
		default:
			inv.Printf("updated %s to %s", c.Before, c.After.Version)
		}
	}
	if len(changes) == 0 {
		inv.Done("no pin has changed")
	} else {
		inv.Done("wrote %s", chart.LockFile)
	}
}

func newChartsVendor(inv *invocation) *cobra.Command {
	var description descriptionFlags
	var charts chartFlags
	var output string
	cmd := &cobra.Command{
		Use:   "vendor",
		Short: "Keep the pinned archives beside the description",
		Long: `Copies the archives of every stage into berth.vendor, and removes those
that berth.lock does not pin. Commit it, and no command needs a chart's source.`,
		Example: `  berth charts vendor`,
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			apps, err := description.loadStages(cmd.Context())
			if err != nil {
				return err
			}
			files, err := chart.Vendor(cmd.Context(), apps, charts.options(inv))
			if err != nil {
				return err
			} else if output == formatJSON {
				inv.JSON(vendorReport{Files: append([]string{}, files...)})
			} else {
				inv.Done("vendored %s in %s", ui.Count(len(files), "archive"), chart.VendorDir)
			}
			return nil
		},
	}
	description.addIdentity(cmd)
	charts.add(cmd)
	addOutput(cmd, &output, formatText, formatJSON)
	return cmd
}

// loadStages loads the stage that is named, or else all, without the values of secrets.
func (f *descriptionFlags) loadStages(ctx context.Context) ([]*spec.App, error) {
	stages := []string{f.options.Stage}
	if all, err := load.Stages(ctx, f.path, f.options); f.options.Stage == "" && err == nil && len(all) > 0 {
		stages = all
	}
	var apps []*spec.App
	for _, stage := range stages {
		one := *f
		one.options.Stage, one.options.SkipSecrets = stage, true
		app, err := one.load(ctx)
		if err != nil {
			return nil, err
		}
		apps = append(apps, app)
	}
	return apps, nil
}

func chartKeys(apps []*spec.App) []string {
	var keys []string
	for _, app := range apps {
		keys = slices.AppendSeq(keys, maps.Keys(app.Charts))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
