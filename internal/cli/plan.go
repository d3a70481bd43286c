package cli

import (
	"github.com/spf13/cobra"

	"github.com/berth/berth/release"
)

func newPlan(inv *invocation) *cobra.Command {
	var f deployFlags
	var output string
	var from int
	var exitCode bool
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what a deploy would change, and what would stop it",
		Long: `Compares the description with the cluster, field by field, and tries each change
as a dry run. It says what follows, such as restarts and jobs, and finds what
would stop a deploy. It changes nothing, and never shows a secret's value.`,
		Example: `  berth plan --stage prod --check-images

  # a comment for a pull request
  berth plan --stage prod -o markdown

  # what has changed since revision 7?
  berth plan --from 7`,
		SuggestFor: []string{"diff"},
		Args:       arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := refuseWith(cmd, "from", "adopt", "replace", "delete-data", "take-over"); err != nil {
				return err
			}
			ctx := cmd.Context()
			app, err := f.description.load(ctx)
			if err != nil {
				return err
			}
			result, images, err := f.images.render(ctx, app)
			if err != nil {
				return err
			}
			client, err := f.cluster.client(ctx, inv, app)
			if err != nil {
				return err
			}
			var plan *release.Plan
			if cmd.Flags().Changed("from") {
				plan, err = client.Compare(ctx, result, from)
			} else {
				f.options.OnEvent = func(e release.Event) {
					if e.Type == release.EventWarning {
						inv.Warn(e.Message)
					}
				}
				plan, err = client.Plan(ctx, result, f.options)
			}
			if err != nil {
				return err
			}
			plan.Problems, plan.Unchecked = append(plan.Problems, images.missing...), append(plan.Unchecked, images.unchecked...)
			plan.Warnings = append(plan.Warnings, problemsOf(result.Warnings)...)
			switch output {
			case formatJSON:
				inv.JSON(plan)
			case formatMarkdown:
				inv.MarkdownPlan(plan)
			default:
				inv.Plan(plan)
			}
			if plan.Err() == nil && exitCode && plan.HasChanges() {
				return exitStatus(exitChanges)
			}
			return plan.Err()
		},
	}
	f.add(cmd)
	cmd.Flags().BoolVar(&f.options.TakeOver, "take-over", false, takeOverUsage)
	cmd.Flags().Var(count{&from, 0}, "from", "compare with this past `REVISION`, and not with what runs")
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 3 if there are changes")
	addOutput(cmd, &output, formatText, formatJSON, formatMarkdown)
	addReadTimeout(cmd)
	f.cluster.add(cmd)
	completeFlag(cmd, "from", func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return (&appFlags{description: f.description, cluster: f.cluster}).completeRevisions(inv)(cmd, args, typed)
	})
	return cmd
}
