package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/chart"
	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/load"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// addSources adds the flags that take a part of the app from a cluster, and not from the description.
func (f *deployFlags) addSources(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(partList{&f.options.Only}, "only", "change only this service, job, chart or group, with what it uses; may be repeated")
	flags.BoolVar(&f.keepSecrets, "keep-secrets", false, "give secrets the values that they have in the cluster")
	flags.Var(word{&f.imagesFrom}, "images-from", "run the images that this `STAGE` runs, if it is healthy")
	completeFlag(cmd, "images-from", f.description.completeStages)
	completeFlag(cmd, "only", completer(1, func(cmd *cobra.Command) []string {
		return slices.DeleteFunc(f.description.parts(cmd.Context()), func(name string) bool { return slices.Contains(f.options.Only, name) })
	}))
}

// load loads the description with what the flags take from clusters, and fetches the charts that are needed.
func (f *deployFlags) load(cmd *cobra.Command, inv *invocation) (*spec.App, error) {
	if err := refuseWith(cmd, "images-from", "tag"); err != nil {
		return nil, err
	}
	ctx, description := cmd.Context(), f.description
	description.options.Only, f.images.only = f.options.Only, f.options.Only
	if f.keepSecrets || f.imagesFrom != "" {
		target, err := load.Identify(ctx, description.path, description.options)
		if err != nil {
			return nil, err
		}
		if f.imagesFrom != "" {
			if description.options.Images, err = f.provenImages(ctx, inv, target); err != nil {
				return nil, err
			}
		}
		if f.keepSecrets {
			if _, err = f.connect(ctx, inv, target); err == nil {
				description.options.KeptSecrets, err = f.client.KeptSecrets(ctx, release.App{Name: target.Name, Namespace: target.NamespaceName()})
			}
			if err != nil {
				return nil, err
			}
		}
	}
	app, err := description.load(ctx)
	if err != nil {
		return nil, err
	}
	if f.imagesFrom != "" {
		if err := f.notePromotion(inv, app, description.options.Images); err != nil {
			return nil, err
		}
	}
	return app, chart.Fetch(ctx, partOf(app, f.options.Only), f.charts.options(inv))
}

// connect opens the app's cluster once, since that may ask someone to log in.
func (f *deployFlags) connect(ctx context.Context, inv *invocation, app *spec.App) (_ *release.Client, err error) {
	if f.client == nil {
		f.client, err = f.cluster.client(ctx, inv, app)
	}
	return f.client, err
}

// provenImages reads the images of --images-from, in that stage's own cluster and namespace.
func (f *deployFlags) provenImages(ctx context.Context, inv *invocation, target *spec.App) (release.Images, error) {
	if f.imagesFrom == target.Stage {
		return nil, usagef("--images-from names the stage that is being deployed; choose that one with --stage")
	}
	source, err := load.Identify(ctx, f.description.path, load.Options{Stage: f.imagesFrom, Vars: f.description.options.Vars})
	if err != nil {
		return nil, err
	}
	cluster := f.cluster
	if source.Context != target.Context { // --context is for the target
		cluster.options.Context = ""
	}
	client, err := cluster.client(ctx, inv, source)
	if err != nil {
		return nil, err
	}
	proof, err := client.ImagesFrom(ctx, release.App{Name: source.Name, Namespace: source.NamespaceName()})
	if err != nil {
		return nil, fmt.Errorf("stage %s: %w", f.imagesFrom, err)
	} else if revision := proof.Revision; revision.Stage != f.imagesFrom {
		return nil, fmt.Errorf("namespace %s does not run stage %s, but %q; give each stage a namespace of its own",
			revision.Namespace, f.imagesFrom, revision.Stage)
	}
	inv.Notef("the images are those of stage %s, revision %d", f.imagesFrom, proof.Revision.Number)
	for _, name := range proof.Idle {
		if len(f.options.Only) == 0 || slices.Contains(f.options.Only, name) {
			inv.Warn(fmt.Sprintf("stage %s runs no pod of %s, so its image is not proven there", f.imagesFrom, name))
		}
	}
	return proof.Images, nil
}

// notePromotion names what does not run as it does in the other stage.
func (f *deployFlags) notePromotion(inv *invocation, app *spec.App, proven release.Images) error {
	result, err := render.App(app)
	if err != nil {
		return err
	}
	own, part := desired.FromRendered(result).Images(), partOf(app, f.options.Only)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if service := part.Services[name]; (service == nil || service != app.Services[name]) && part.Jobs[name] == nil {
			continue
		} else if proven[name] == nil {
			inv.Warn(fmt.Sprintf("stage %s does not have %s, which runs the description's image", f.imagesFrom, name))
			continue
		}
		for _, container := range slices.Sorted(maps.Keys(own[name])) {
			switch image, there := own[name][container], proven[name][container]; {
			case there == "":
				inv.Warn(fmt.Sprintf("stage %s does not have the container %s of %s, which runs the description's image", f.imagesFrom, container, name))
			case image != there && image != there+":latest":
				inv.Warn(fmt.Sprintf("a patch or a default sets the image of container %s of %s, so it is not that of stage %s", container, name, f.imagesFrom))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(proven)) {
		if own[name] == nil && (len(f.options.Only) == 0 || slices.Contains(f.options.Only, name)) {
			inv.Notef("only stage %s has %s, so it is not deployed", f.imagesFrom, diag.Printable(name))
		}
	}
	return nil
}

// parts reads the names of services, jobs, charts and groups: of the stage that is chosen, or else of all.
func (f *descriptionFlags) parts(ctx context.Context) []string {
	options := f.options
	stages, _ := load.Stages(ctx, f.path, options)
	if options.Stage != "" || len(stages) == 0 {
		stages = []string{options.Stage}
	}
	var names []string
	for _, options.Stage = range stages {
		parts, _ := load.Parts(ctx, f.path, options)
		names = append(names, parts...)
	}
	return names
}

// partList is the flag --only.
type partList struct{ names *[]string }

func (l partList) String() string { return strings.Join(*l.names, ",") }
func (l partList) Type() string   { return "NAME" }

func (l partList) Set(text string) error {
	for name := range strings.SplitSeq(text, ",") {
		var checked string
		if err := (word{&checked}).Set(name); err != nil {
			return err
		}
		*l.names = append(*l.names, checked)
	}
	return nil
}
