package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/berth/berth/release"
)

func newRun(inv *invocation) *cobra.Command {
	var target appFlags
	var common operationFlags
	cmd := &cobra.Command{
		Use:   "run JOB",
		Short: "Run a job now, and show its log",
		Long: `Starts a job as the current revision has it, and follows it to its end. Any job
will do, a scheduled one too. On a terminal it asks before an irreversible one.`,
		Example: `  berth run report
  berth run migrate --stage prod --timeout 30m`,
		Args:              arguments(1, 1),
		ValidArgsFunction: target.completeWorkloads(inv, 1, "jobs"),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, app, err := target.open(cmd, inv)
			if err != nil {
				return err
			}
			return common.perform(cmd, inv, operation{
				question: "Run " + args[0] + "?",
				call: func(ctx context.Context, options release.Options) (*release.Outcome, error) {
					return client.Run(ctx, app, args[0], options)
				},
				result: func(*release.Outcome) string { return args[0] + " has succeeded" },
			})
		},
	}
	common.add(cmd, inv)
	target.add(cmd, inv)
	return cmd
}
