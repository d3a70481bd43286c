package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/kubernetes"

	"github.com/berth/berth/internal/logs"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
)

type logsFlags struct {
	target             appFlags
	options            logs.Options
	follow, timestamps bool
	tail               int
	output             string
}

func newLogs(inv *invocation) *cobra.Command {
	var f logsFlags
	cmd := &cobra.Command{
		Use:   "logs [SERVICE|JOB...]",
		Short: "Print the output of an app's pods",
		Long: `Prints what the containers of some services and jobs have written, or those of
the whole app, in order of time and each line behind its pod's name. The values
of the app's Secrets and of those that a pod uses are masked, if you may read
them.`,
		Example: `  berth logs api --since 10m

  # keep going, through restarts and rollouts
  berth logs --follow --tail 10

  # what did it say before it crashed?
  berth logs api --previous`,
		ValidArgsFunction: f.target.completeWorkloads(inv, math.MaxInt, "services", "jobs"),
		RunE:              func(cmd *cobra.Command, names []string) error { return f.run(cmd, inv, names) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.follow, "follow", false, "keep printing until Ctrl-C, from new pods too")
	flags.BoolVarP(&f.options.Previous, "previous", "p", false, "print each container's run before its last restart")
	flags.Var(duration{&f.options.Since}, "since", "leave out lines older than this")
	flags.Var(count{&f.tail, 0}, "tail", "start with the last `N` lines of each container (default: all)")
	flags.VarP(word{&f.options.Container}, "container", "c", "only containers of this `NAME`")
	flags.BoolVar(&f.timestamps, "timestamps", false, "put the time before each line")
	addOutput(cmd, &f.output, formatText, formatJSON)
	addReadTimeout(cmd)
	f.target.add(cmd, inv)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok && missing.GetFlag().Name == "file" {
			return usagef(notFollow)
		}
		return flagError(cmd, err)
	})
	return cmd
}

// notFollow is for fingers that are used to kubectl logs -f.
const notFollow = "-f takes the path of a description, as in every command; to keep printing, write --follow"

func (f *logsFlags) run(cmd *cobra.Command, inv *invocation, names []string) error {
	if err := refuseWith(cmd, "previous", "follow"); err != nil {
		return err
	}
	if path := f.target.description.path; !f.follow && !strings.ContainsAny(path, `./\`) {
		if _, err := os.Stat(path); err != nil {
			return usagef(notFollow)
		}
	}
	if cmd.Flags().Changed("tail") {
		f.options.Tail = new(int64(f.tail))
	}
	width := 0
	f.options.OnWarning = inv.Warn
	f.options.OnLine = func(l logs.Line) {
		if width = max(width, len(l.Source)); f.output == formatJSON {
			inv.JSONLine(l)
		} else {
			inv.Log(l, width, f.timestamps)
		}
	}
	reader, err := f.open(cmd, inv, names)
	if err != nil {
		return err
	}
	sources := reader.Sources()
	for _, source := range sources {
		width = max(width, len(source))
	}
	if len(sources) == 0 {
		inv.Notef("%s", f.whyNothing(reader.Pods(), inv.sameCluster))
	}
	if !f.follow {
		return reader.Read(cmd.Context())
	}
	if err := reader.Follow(cmd.Context()); !wasStopped(cmd.Context()) {
		return err
	}
	return nil
}

func (f *logsFlags) open(cmd *cobra.Command, inv *invocation, names []string) (*logs.Reader, error) {
	ctx := cmd.Context()
	client, app, err := f.target.open(cmd, inv)
	if err != nil {
		return nil, err
	}
	status, err := client.Status(ctx, app)
	if err != nil {
		return nil, err
	}
	inv.cluster.Config.QPS = -1 // there is a request for each container
	clientset, err := kubernetes.NewForConfig(inv.cluster.Config)
	if err != nil {
		return nil, err
	}
	f.options.Secrets = render.LabelApp + "=" + status.App
	if f.options.Mask, err = client.Masker(ctx, app); err != nil {
		return nil, err
	}
	selections, unlisted := logs.Select(status, names)
	for _, name := range unlisted {
		alone, _ := logs.Select(status, []string{name})
		if reader, err := logs.Open(ctx, clientset, alone, f.options); err != nil {
			return nil, err
		} else if reader.Pods() == 0 {
			return nil, noSuchWorkload(status, name)
		}
	}
	return logs.Open(ctx, clientset, selections, f.options)
}

func (f *logsFlags) whyNothing(pods int, sameCluster string) string {
	switch {
	case pods == 0:
		return "there are no pods"
	case f.options.Previous:
		return "no container has been restarted"
	case f.options.Container != "":
		return "no container named " + f.options.Container + " has started"
	}
	return "no container has started; berth status" + sameCluster + " says why"
}

func noSuchWorkload(status *release.Status, name string) error {
	var names []string
	for _, w := range status.Workloads {
		if len(w.Images) > 0 {
			names = append(names, w.Name)
		}
	}
	return fmt.Errorf("%s has no service %q, and no job of that name with pods; it has %s", status.App, name, cmp.Or(strings.Join(names, ", "), "none"))
}
