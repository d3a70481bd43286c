package compose

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/spec"
)

// workload is one of Compose's services or jobs, and the keys that it has got so far. Its methods
// convert what concerns no other workload and declares nothing in the app.
type workload struct {
	source        *source
	notes         *notebook
	section, name string
	from          types.ServiceConfig
	dockerfile    *dockerfile // nil unless the project builds the image
	// keepsDottedName says that a name such as one.search stays, as a pod's host name and subdomain.
	keepsDottedName bool

	job     *spec.Job     // nil for a service
	service *spec.Service // nil for a job
	main    *spec.Container
	pod     *spec.Pod

	secretUses []secretUse
	// callers name it in their text or depend on it. It may be among them.
	callers []*workload
	// isNamed says that the text of another has its name.
	isNamed bool
	// text is its variables, commands and mounted files, in which other hosts are named.
	text   []string
	claims []string
}

func (w *workload) locate(key ...string) diag.Position {
	return w.source.locate(append([]string{w.section, w.from.Name}, key...)...)
}

// note records what became of one of the workload's keys, given with dots.
func (w *workload) note(key string, code diag.Code, message, cure string) {
	w.notes.add(w.section, w.from.Name, key, code, message, cure)
}

func (w *workload) fail(key string, code diag.Code, message, cure string) {
	w.notes.fail(diag.Finding{Code: code, Position: w.locate(key), Message: message, Cure: cure})
}

func (w *workload) deploy() *types.DeployConfig { return cmp.Or(w.from.Deploy, &types.DeployConfig{}) }

func (w *workload) healthTest() []string {
	return cmp.Or(w.from.HealthCheck, &types.HealthCheckConfig{}).Test
}

func (w *workload) hasHealthcheck() bool {
	test := w.healthTest()
	return len(test) > 1 && test[0] != "NONE" && !w.from.HealthCheck.Disable
}

// isDeployedJob reports whether the workload is a job that deploys run.
func (w *workload) isDeployedJob() bool { return w.job != nil && w.job.When != "" }

func (w *workload) scale() {
	if w.deploy().Mode == "global" {
		w.service.Kind = spec.KindDaemon
	} else {
		w.service.Replicas.Count = new(int32(w.from.GetScale()))
	}
}

// replaceInPlace stops the old pod before the new one starts, as Compose does, where two would clash.
func (w *workload) replaceInPlace() {
	if w.service != nil && w.service.Kind != spec.KindDaemon {
		w.service.Rollout.Strategy = "recreate"
	}
}

func (w *workload) schedule() {
	policy := cmp.Or(w.deploy().RestartPolicy, &types.RestartPolicy{})
	if attempts, retried := strings.CutPrefix(w.from.Restart, types.RestartPolicyOnFailure); retried || policy.Condition == "on-failure" {
		w.job.Retries = new(int32(usualRetries))
		if n, err := strconv.ParseInt(strings.TrimPrefix(attempts, ":"), 10, 32); err == nil {
			w.job.Retries = new(int32(n))
		}
	} else if w.from.Restart == "" || w.from.Restart == types.RestartPolicyNo {
		w.job.Retries = new(int32(0))
	}
	if w.from.GetScale() != 1 {
		w.note("deploy.replicas", diag.LeftOut, "a job runs one pod", "for more, set `completions` and `parallelism`")
	}
	triggers := cmp.Or(w.source.project.Jobs[w.from.Name].Triggers, &types.TriggerConfig{})
	switch {
	case w.job.When != "":
		w.note("", diag.BehaviorChanged,
			"as a job, it runs again only when its image, command or configs change",
			"add always: true to run it with every deploy")
	case len(triggers.Schedule) == 0:
		w.note("", diag.BehaviorChanged, "what is started by hand is now a job that no deploy runs",
			"start it with `berth run`")
	default:
		first := triggers.Schedule[0]
		w.job.Schedule, w.job.Timezone, w.job.Concurrency = first.Cron, first.Timezone, "forbid"
		if len(triggers.Schedule) > 1 || first.MissedFires == "skip" || first.Concurrency == "queue" {
			w.note("triggers", diag.LeftOut, "only the time of the first schedule carries over",
				"write a job for each other one, and see the keys concurrency and deadline")
		}
	}
}

// annotate keeps labels as annotations, since Docker's may hold any text and select nothing.
func (w *workload) annotate() {
	for key, entries := range map[string]map[string]string{"labels": w.from.Labels, "deploy.labels": w.deploy().Labels, "annotations": w.from.Annotations} {
		for name, value := range entries {
			switch {
			case strings.HasPrefix(name, "traefik."):
				w.note(key, diag.LeftOut, "Traefik's labels are left out",
					"write the route as `host` or `routes`, for the cluster's ingress controller")
			case len(validation.IsQualifiedName(name)) > 0 || w.source.variables.isSecret(name, value):
				w.note(key, diag.LeftOut, "the label "+name+" is left out, for its name or for a secret value",
					"pass it on another way")
			case w.pod.Annotations == nil:
				w.pod.Annotations = map[string]string{name: value}
			default:
				w.pod.Annotations[name] = value
			}
		}
	}
}

// terminal keeps alive the containers that end when their input closes.
func (w *workload) terminal() {
	if !w.from.StdinOpen && !w.from.Tty {
		return
	}
	if w.job != nil {
		w.note("tty", diag.LeftOut, "a job has no terminal", "have it read no input")
		return
	}
	w.main.Stdin, w.main.TTY = w.from.StdinOpen, w.from.Tty
}

func wholeSeconds(d types.Duration) *time.Duration {
	return new((time.Duration(d) + time.Second - 1).Truncate(time.Second))
}
