package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/connect"
	"github.com/berth/berth/release"
)

// The exit statuses.
const (
	exitDone    = 0
	exitFailed  = 1   // the cluster refused, or the rollout failed
	exitWrong   = 2   // wrong usage or a wrong description
	exitChanges = 3   // plan --exit-code found changes
	exitPaused  = 4   // a canary waits for a decision
	exitKilled  = 130 // a second Ctrl-C
)

// exitStatus is the error of a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a mistake on the command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usagef returns an error that ends the program with the status for wrong usage.
func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errorReport is what -o json prints for a command that ended without a result.
type errorReport struct {
	Error    string            `json:"error"`
	Findings diag.List         `json:"findings,omitempty"`
	Problems []release.Problem `json:"problems,omitempty"`
}

// fail reports a command's error and returns the exit status.
func (inv *invocation) fail(ctx context.Context, cmd *cobra.Command, err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	err = inv.withCure(cmd, inv.rootCause(ctx, err))
	inv.Error(err)

	report := errorReport{Error: err.Error()}
	errors.As(err, &report.Findings)
	if blocked, ok := errors.AsType[*release.BlockedError](err); ok {
		report.Problems = blocked.Problems
	}
	if output := cmd.Flags().Lookup("output"); output != nil && output.Value.String() == formatJSON && !inv.printedJSON {
		inv.JSON(report)
	}

	_, usage := errors.AsType[usageError](err)
	_, wrongContext := errors.AsType[*connect.ContextError](err)
	if usage || wrongContext || slices.ContainsFunc(report.Findings, isMistake) {
		return exitWrong
	}
	return exitFailed
}

// isMistake is false of a finding that is a server's fault, and not the description's.
func isMistake(f diag.Finding) bool {
	return f.Code != diag.ChartUnavailable && f.Code != diag.ChartDenied
}

// rootCause replaces an error that only follows from an interruption, or from a cluster that is of no use.
func (inv *invocation) rootCause(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case apierrors.IsUnauthorized(err) && inv.cluster != nil:
		return inv.cluster.Unauthorized()
	}
	return err
}

// withCure adds to an error of the engine what the command line offers against it.
func (inv *invocation) withCure(cmd *cobra.Command, err error) error {
	other, managed := errors.AsType[*release.ManagedError](err)
	switch {
	case managed && cmd.Name() == "scale":
		return fmt.Errorf("%w with --take-over; to scale it there, set replicas in its description, as with kubectl edit app %s", err, other.App.Name)
	case managed && cmd.Flags().Lookup("take-over") != nil:
		return fmt.Errorf("%w with --take-over", err)
	case errors.Is(err, release.ErrNoApp):
		return fmt.Errorf("%w; berth list%s shows the apps, and -n chooses the namespace", err, inv.sameCluster)
	case apierrors.IsForbidden(err) && cmd.Name() != "import" && strings.Contains(err.Error(), `cannot list resource "secrets"`):
		return fmt.Errorf("%w; berth keeps each app's history in Secrets, so ask for that permission", err)
	}
	return err
}
