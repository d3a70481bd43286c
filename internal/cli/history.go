package cli

import (
	"github.com/spf13/cobra"
)

func newHistory(inv *invocation) *cobra.Command {
	var target appFlags
	var output string
	cmd := &cobra.Command{
		Use:   "history",
		Short: "List an app's revisions",
		Long: `Lists the revisions that are kept, oldest first: how each ended, who deployed it
from which commit, the jobs that it ran and, if it failed, why.`,
		Example: `  berth history
  berth history --app shop -n shop-prod -o json`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, app, err := target.open(cmd, inv)
			if err != nil {
				return err
			}
			revisions, err := client.History(cmd.Context(), app)
			if err != nil {
				return err
			}
			if output == formatJSON {
				inv.JSON(revisions)
			} else {
				inv.History(revisions)
			}
			return nil
		},
	}
	addOutput(cmd, &output, formatText, formatJSON)
	addReadTimeout(cmd)
	target.add(cmd, inv)
	return cmd
}
