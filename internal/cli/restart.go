package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/release"
)

func newRestart(inv *invocation) *cobra.Command {
	var target appFlags
	var common operationFlags
	cmd := &cobra.Command{
		Use:   "restart [SERVICE...]",
		Short: "Replace the pods of some services, or of all",
		Long: `Rolls the services as a deploy would, and waits until the new pods are ready. It
records no revision. On a terminal it asks before it restarts every service.`,
		Example: `  berth restart api worker
  berth restart --app shop --parallel 1 --yes`,
		ValidArgsFunction: target.completeWorkloads(inv, math.MaxInt, "services"),
		RunE: func(cmd *cobra.Command, services []string) error {
			client, app, err := target.open(cmd, inv)
			if err != nil {
				return err
			}
			if len(services) == 0 && !common.options.Yes && inv.Interactive() {
				if yes, err := inv.Confirm(cmd.Context(), "Restart every service of "+app.Name+" in namespace "+app.Namespace+"?"); !yes {
					return cmp.Or(err, fmt.Errorf("%w; nothing was changed", release.ErrNotConfirmed))
				}
			}
			return common.perform(cmd, inv, operation{
				call: func(ctx context.Context, options release.Options) (*release.Outcome, error) {
					return client.Restart(ctx, app, services, options)
				},
				result: func(*release.Outcome) string {
					return "restarted " + cmp.Or(strings.Join(services, ", "), "every service of "+app.Name)
				},
			})
		},
	}
	common.addParallel(cmd)
	common.add(cmd, inv)
	target.add(cmd, inv)
	return cmd
}
