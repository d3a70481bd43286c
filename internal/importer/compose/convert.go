package compose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/spec"
)

// converter adds a workload to the app, with the keys that need no other to be converted first.
type converter struct {
	app       *spec.App
	workloads *roster
	commands  commandConverter
	env       *envConverter
	mounts    *mounter
	harden    bool
}

func newConverter(d *draft.Draft, options draft.Options, v *variables, workloads *roster, hosts hostList, declared *catalog) *converter {
	files := &fileReader{out: options.Out, known: map[string]*hostFiles{}}
	return &converter{
		app: d.App, workloads: workloads, harden: options.Harden,
		commands: commandConverter{variables: v, hosts: hosts},
		env:      &envConverter{variables: v, hosts: hosts, catalog: declared, out: options.Out, envFileOf: map[string]string{}},
		mounts: &mounter{
			workloads: workloads, catalog: declared, claims: d.App.Claims, files: files, paths: gatherHostPaths(workloads, files),
			objects: fileObjects{catalog: declared, files: files, draft: d, options: options},
		},
	}
}

func (c *converter) convert(w *workload) {
	dropEmptyItems(&w.from.ContainerSpec)
	for i := range w.from.PreStart {
		dropEmptyItems(&w.from.PreStart[i].ContainerSpec)
	}
	if w.job != nil {
		c.app.Jobs[w.name], w.main, w.pod = w.job, &w.job.Container, &w.job.Pod
		w.schedule()
	} else {
		w.service = &spec.Service{}
		c.app.Services[w.name], w.main, w.pod = w.service, &w.service.Container, &w.service.Pod
		w.scale()
	}
	// Kubernetes would set variables such as REDIS_PORT=tcp://…, which many images read as a setting.
	w.pod.ServiceLinks = new(false)
	c.container(w, w.main, w.from.ContainerSpec)
	w.main.Image = c.image(w)
	c.mounts.mount(w, w.main, c.workloads.volumesOf(w), w.from.ContainerSpec)
	c.health(w)
	c.hooks(w)
	c.workloads.needs(w)
	w.resolver()
	w.annotate()
	w.terminal()
	if period := w.from.StopGracePeriod; period != nil {
		w.pod.Shutdown.Timeout = wholeSeconds(*period)
	}
	if parts := strings.Split(w.from.Platform, "/"); len(parts) > 1 {
		arch := cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[parts[1]], parts[1])
		w.pod.Nodes = map[string]string{corev1.LabelArchStable: arch}
	}
	w.noteKeys()
}

// dropEmptyItems removes what variables that are not set leave in lists.
func dropEmptyItems(c *types.ContainerSpec) {
	for _, list := range []*[]string{(*[]string)(&c.DNSSearch), &c.DNSOpts, (*[]string)(&c.Tmpfs), &c.CapAdd, &c.CapDrop, &c.GroupAdd, &c.SecurityOpt} {
		*list = slices.DeleteFunc(slices.Clone(*list), func(item string) bool { return item == "" })
	}
}

// container converts the keys that a service and its pre_start hooks both have.
func (c *converter) container(w *workload, to *spec.Container, from types.ContainerSpec) {
	to.Workdir = from.WorkingDir
	c.env.convert(w, to, from)
	to.Command, to.Args = c.commands.commandLine(w, to, from.Entrypoint), c.commands.commandLine(w, to, from.Command)
	if isCleared(from.Entrypoint) {
		to.Command, to.Args = to.Args, nil
	} else if isCleared(from.Command) && len(to.Command) == 0 {
		w.note("command", diag.LeftOut, "an empty command cannot remove the image's arguments",
			"write the image's entrypoint as `command`")
	}
	w.security(to, from)
	w.resources(to, from)
	switch from.PullPolicy {
	case "", types.PullPolicyBuild:
	case types.PullPolicyMissing, types.PullPolicyIfNotPresent:
		to.PullPolicy = string(corev1.PullIfNotPresent)
	case types.PullPolicyNever:
		w.note("pull_policy", diag.LeftOut,
			"pull_policy: never is left out, since the nodes do not have your local images",
			"push the image, or load it and write pullPolicy: Never")
	default:
		to.PullPolicy = string(corev1.PullAlways)
	}
}

func isCleared(words types.ShellCommand) bool {
	return words != nil && (len(words) == 0 || len(words) == 1 && words[0] == "")
}

func (c *converter) image(w *workload) string {
	image := w.from.Image
	switch {
	case image == "":
		image = c.app.Name + "-" + w.name
		w.note("build", diag.Prerequisite, "berth builds no image, so the name "+c.app.Name+"-SERVICE stands in",
			"build and push it, then add images: {registry: REGISTRY, tag: TAG}")
	case w.from.Build != nil:
		w.note("build", diag.Prerequisite, "berth builds no image",
			"build it, and push it where the cluster can pull it")
	}
	named, err := reference.ParseNormalizedNamed(w.source.variables.reveal(image))
	if err != nil {
		w.fail("image", diag.InvalidValue, fmt.Sprintf("%q is not a valid image", w.source.variables.show(image)),
			"correct it, or set the variables in it")
	} else if reference.IsNameOnly(named) && w.from.Image != "" && w.from.Build == nil && c.workloads.hasStandInImage() {
		image += ":latest" // or images.tag would claim it too
	}
	return image
}

func (c *converter) hooks(w *workload) {
	only := func(key string, hooks []types.ServiceHook) []string {
		if len(hooks) == 0 {
			return nil
		} else if len(hooks) > 1 {
			w.note(key, diag.LeftOut, "only the first command of "+key+" carries over",
				"join the others to it with a shell")
		}
		return c.commands.execLine(w, hooks[0].Command, false)
	}
	w.main.Hooks = spec.Hooks{PostStart: only("post_start", w.from.PostStart), PreStop: only("pre_stop", w.from.PreStop)}
	for i, hook := range w.from.PreStart {
		init := spec.InitContainer{Name: fmt.Sprint("pre-start-", i+1)}
		c.container(w, &init.Container, hook.ContainerSpec)
		if hook.Image != w.from.Image {
			init.Image = hook.Image
		}
		c.mounts.mount(w, &init.Container, slices.Concat(w.from.Volumes, hook.Volumes), hook.ContainerSpec)
		if w.pod.Init = append(w.pod.Init, init); !hook.PerReplica {
			w.note("pre_start", diag.BehaviorChanged,
				"a pre_start hook is now an init container, which runs in every new pod",
				"to run it once, make it a job with when: before")
		}
	}
}
