package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/ui"
	"github.com/berth/berth/release"
)

// operationFlags are what the commands that change a cluster have in common.
type operationFlags struct {
	options          release.Options
	output, progress string
}

// outcomeReport is the result of such a command with -o json.
type outcomeReport struct {
	*release.Outcome
	Error string `json:"error,omitempty"`
}

func (f *operationFlags) add(cmd *cobra.Command, inv *invocation) {
	flags := cmd.Flags()
	flags.BoolVarP(&f.options.Yes, "yes", "y", false, "go ahead without asking")
	flags.Var(duration{&f.options.Timeout}, "timeout", "how long it may take (default: 10m, plus the longest timeout of a service or job)")
	addOutput(cmd, &f.output, formatText, formatJSON)
	addChoice(cmd, &f.progress, "progress", "", "the `VIEW` on standard error", ui.ProgressAuto, ui.ProgressPlain, ui.ProgressJSON)
	cmd.PreRun = func(*cobra.Command, []string) { inv.SetProgress(f.progress) }
}

func (f *operationFlags) addParallel(cmd *cobra.Command) {
	f.options.Parallel = 10
	cmd.Flags().Var(count{&f.options.Parallel, 1}, "parallel", "roll at most `N` running services at once")
}

const takeOverUsage = "take the app over from the operator"

func (f *operationFlags) addTakeOver(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.options.TakeOver, "take-over", false, takeOverUsage)
}

// operation is one call of the engine, and the words for it.
type operation struct {
	// question is asked on a terminal about a plan that destroys something.
	question string
	call     func(context.Context, release.Options) (*release.Outcome, error)
	// result says what is so after success.
	result func(*release.Outcome) string
}

// perform carries an operation out, shows its progress and prints its result.
func (f *operationFlags) perform(cmd *cobra.Command, inv *invocation, op operation) error {
	ctx, options := cmd.Context(), f.options
	if inv.Interactive() {
		options.Confirm = func(ctx context.Context, _ *release.Plan) (bool, error) { return inv.Confirm(ctx, op.question) }
	}
	outliveReaders()
	progress := inv.Progress()
	options.OnEvent = progress.Event
	quiet := context.AfterFunc(ctx, func() {
		if wasStopped(ctx) {
			inv.Notef("stopping; press Ctrl-C again to quit at once")
		}
	})
	outcome, err := op.call(ctx, options)
	quiet()
	progress.Finish(outcome)

	if outcome == nil {
		return err
	}
	if f.output == formatJSON {
		report := outcomeReport{Outcome: outcome}
		if err != nil && !errors.Is(err, release.ErrPaused) {
			report.Error = inv.rootCause(ctx, err).Error()
		}
		inv.JSON(report)
	} else if err == nil {
		inv.Succeeded(outcome, op.result(outcome))
	}
	if _, failed := errors.AsType[*release.FailedError](err); failed {
		return exitStatus(exitFailed) // the failures were among the events
	}
	if errors.Is(err, release.ErrPaused) {
		inv.howToDecide(outcome)
		return exitStatus(exitPaused)
	}
	if err != nil && outcome.State == release.Interrupted && outcome.Revision != nil && outcome.Revision.State == release.Interrupted {
		inv.Notef("revision %d is left as far as it got: deploy again to finish it, or roll back", outcome.Revision.Number)
	}
	return err
}

// atRevision is the result of a deploy or a rollback.
func atRevision(outcome *release.Outcome) string {
	health := "healthy"
	if len(outcome.Unready) > 0 {
		health = "with " + strings.Join(outcome.Unready, ", ") + " not ready, as before"
	}
	switch {
	case outcome.Revision == nil:
		return outcome.App + " has nothing to deploy"
	case outcome.State == release.Unchanged:
		return fmt.Sprintf("%s is unchanged at revision %d, %s", outcome.App, outcome.Revision.Number, health)
	case outcome.Revision.Note != "":
		return fmt.Sprintf("%s is at revision %d (%s), %s", outcome.App, outcome.Revision.Number, outcome.Revision.Note, health)
	}
	return fmt.Sprintf("%s is at revision %d, %s", outcome.App, outcome.Revision.Number, health)
}
