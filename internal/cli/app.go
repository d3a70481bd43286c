package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/load"
	"github.com/berth/berth/release"
	"github.com/berth/berth/spec"
)

// appFlags name an app that is deployed: by its description, or by --app.
type appFlags struct {
	description descriptionFlags
	cluster     clusterFlags
	name        string
}

func (f *appFlags) add(cmd *cobra.Command, inv *invocation) {
	cmd.Flags().Var(label{&f.name}, "app", "the app's `NAME`, in place of a description")
	f.description.addIdentity(cmd)
	f.cluster.add(cmd)
	completeFlag(cmd, "app", f.completeApps(inv))
}

// open returns the app and a client for its cluster.
func (f *appFlags) open(cmd *cobra.Command, inv *invocation) (*release.Client, release.App, error) {
	app, err := f.identify(cmd)
	if err != nil {
		return nil, release.App{}, err
	}
	client, err := f.cluster.client(cmd.Context(), inv, app)
	deployed := release.App{Name: app.Name, Namespace: app.NamespaceName()}
	// A namespace that is named outweighs a stage that is only the description's default.
	if given := f.description.options; err == nil && app.Stage != "" && (given.Stage != "" || given.Namespace == "") {
		err = checkStage(cmd.Context(), client, deployed, app.Stage)
	}
	return client, deployed, err
}

// checkStage keeps a command that is meant for one stage from acting on another, as it would where
// stages share a namespace.
func checkStage(ctx context.Context, client *release.Client, app release.App, stage string) error {
	revisions, err := client.History(ctx, app)
	if errors.Is(err, release.ErrNotFound) {
		return nil // a delete may still find something
	}
	for _, r := range revisions {
		if r.Current && r.Stage != "" && r.Stage != stage {
			return fmt.Errorf("stage %s runs in namespace %s, and this is stage %s; if you mean what runs there, pass --app %s -n %[2]s and no stage",
				r.Stage, app.Namespace, stage, app.Name)
		}
	}
	return err
}

func (f *appFlags) identify(cmd *cobra.Command) (*spec.App, error) {
	options := f.description.options
	if f.name != "" {
		// With --app, a stage serves only to find the namespace.
		if options.Stage != "" && options.Namespace != "" {
			return nil, usagef("with --app, give either --stage or --namespace")
		}
		return &spec.App{Name: f.name, Stage: options.Stage, Namespace: spec.Namespace{Name: options.Namespace}}, refuseWith(cmd, "app", "file", "var")
	}
	app, err := load.Identify(cmd.Context(), f.description.path, options)
	if found, ok := errors.AsType[diag.List](err); ok && found[0].Position.Line == 0 && found[0].Position.File == f.description.path {
		found[0].Cure = "name a description with -f, or the app with --app"
	}
	return app, err
}

// addReadTimeout adds --timeout to a command that only reads, and makes it bound the command.
func addReadTimeout(cmd *cobra.Command) {
	var timeout time.Duration
	cmd.Flags().Var(duration{&timeout}, "timeout", "stop after this long")
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if timeout == 0 {
			return run(cmd, args)
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
		defer cancel()
		cmd.SetContext(ctx)
		err := run(cmd, args)
		if _, said := errors.AsType[exitStatus](err); err != nil && !said && isPastDeadline(ctx) {
			return fmt.Errorf("no result within the timeout of %s", timeout)
		}
		return err
	}
}

// isPastDeadline asks the clock, since a socket that has the same deadline may fail before ctx is done.
func isPastDeadline(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && !time.Now().Before(deadline)
}
