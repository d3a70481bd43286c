package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/internal/remote"
	"github.com/berth/berth/release"
	"github.com/berth/berth/rollout"
)

// startReport is what -o json prints for a one-off pod that did not start.
type startReport struct {
	Error     string             `json:"error"`
	Diagnosis *rollout.Diagnosis `json:"diagnosis"`
}

// runOnce runs some words in a one-off pod of a service or a job.
func runOnce(cmd *cobra.Command, inv *invocation, target *appFlags, flags *operationFlags, name string, words []string) error {
	streams := inv.streams(flags.output)
	command := remote.Command{Words: words, Timeout: flags.options.Timeout, OnCreate: func(pod string) {
		if streams.Terminal != nil {
			inv.Notef("starting %s; if a prompt does not show, press Enter", pod)
		}
	}}
	client, workload, err := target.openService(cmd, inv, name)
	if errors.Is(err, remote.ErrNoService) {
		workload, err = findJob(cmd, inv, target, name, flags.options.Yes, &command, err)
	}
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	if command.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, command.Timeout)
		defer cancel()
	}
	outliveReaders() // the pod must still be removed
	result, err := client.Run(ctx, workload, command, streams)
	if diagnosis, ok := errors.AsType[*rollout.Diagnosis](err); ok {
		inv.Failed(release.Failure{Workload: name, Diagnosis: diagnosis})
		if flags.output == formatJSON {
			inv.JSON(startReport{err.Error(), diagnosis})
		}
		return exitStatus(exitFailed)
	} else if err != nil && isPastDeadline(ctx) {
		return fmt.Errorf("the command did not end within the timeout of %s", command.Timeout)
	} else if err != nil {
		return err
	}
	return inv.passOn(result, flags.output)
}

// findJob reads a job from the history, the only place that has one between its runs, and fits the command to it.
func findJob(cmd *cobra.Command, inv *invocation, target *appFlags, name string, yes bool, command *remote.Command, noService error) (remote.Workload, error) {
	client, app, err := target.open(cmd, inv)
	if err != nil {
		return remote.Workload{}, fmt.Errorf("%w. As for jobs: %w", noService, err)
	}
	job, err := client.Job(cmd.Context(), app, name)
	if err != nil {
		return remote.Workload{}, fmt.Errorf("%w. As for jobs: %w", noService, err)
	}
	if job.Irreversible && inv.Interactive() && !yes {
		if agreed, err := inv.Confirm(cmd.Context(), name+" is irreversible. Run it?"); err != nil {
			return remote.Workload{}, err
		} else if !agreed {
			return remote.Workload{}, fmt.Errorf("%w; nothing was run", release.ErrNotConfirmed)
		}
	}
	spec := job.Template.Spec
	if command.AsArgs = true; command.Timeout == 0 && spec.ActiveDeadlineSeconds != nil {
		command.Timeout = time.Duration(*spec.ActiveDeadlineSeconds) * time.Second
	}
	return remote.Workload{Name: name, Template: &corev1.Pod{ObjectMeta: spec.Template.ObjectMeta, Spec: spec.Template.Spec}}, nil
}
