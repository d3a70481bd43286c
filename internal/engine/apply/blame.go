package apply

import (
	"slices"
	"strings"

	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
	"github.com/berth/berth/rollout"
)

// fieldOfKey maps keys of a description to the end of the paths that they are rendered at.
var fieldOfKey = map[string]string{
	"command":                   ".command",
	"args":                      ".args",
	"resources.limits.memory":   ".resources.limits.memory",
	"resources.requests.memory": ".resources.requests.memory",
	"resources.requests.cpu":    ".resources.requests.cpu",
	"port":                      ".containerPort",
	"health":                    "Probe.httpGet.path",
	"security.user":             ".runAsUser",
	"security.readOnly":         ".readOnlyRootFilesystem",
	"replicas":                  "spec.replicas",
}

// blame fills in a diagnosis's position, and returns what the key at fault held before.
func blame(p *plan.Plan, s *plan.Step, d *rollout.Diagnosis, report Reporter) (was string) {
	was = imageBefore(p, s, d.Container)
	// All that a diagnosis knows of a crash is that the program is at fault. What has changed says more.
	if (d.Cause == rollout.Crash || d.Cause == CanaryFailed || d.Cause == rollout.JobFailed) && len(d.Key) == 1 && slices.Contains([]string{"image", "command", "args"}, d.Key[0]) {
		changed, config := changedKey(s, d.Container), changedConfig(p, s)
		switch {
		case was != "":
			d.Key = []string{"image"}
		case changed != nil:
			d.Key = changed
		case config != nil && (s.Live != nil || p.History().Ledger.Runs[s.Workload].Succeeded != ""):
			d.Position = config.Position
			return ""
		}
	}
	key := strings.Join(d.Key, ".")
	if key != "image" {
		was = ""
	}
	d.Position = p.Desired.Locate(s.Object, d.Container, d.Key...)
	suffix := fieldOfKey[key]
	if len(d.Key) == 2 && d.Key[0] == "env" {
		suffix = ".env[" + d.Key[1] + "].value"
	}
	for _, difference := range s.Differences {
		if suffix != "" && strings.HasSuffix(difference.Path, suffix) && concerns(difference, d.Container) && was == "" {
			was, _ = report.MaskDiff(difference, s.Differences)
		}
	}
	return was
}

func concerns(difference fields.Difference, container string) bool {
	return container == "" || !strings.Contains(difference.Path, "ontainers[") || strings.Contains(difference.Path, "ontainers["+container+"]")
}

// imageBefore returns the image that a container had, or only its tag if nothing else has changed.
func imageBefore(p *plan.Plan, s *plan.Step, container string) string {
	before, now := pods.Image(s.Live, container), pods.Image(s.Manifest, container)
	if s.Is(kinds.Job) && s.Live == nil && now == pods.Image(s.Manifest, "") {
		before = p.History().Ledger.Runs[s.Workload].Image
	}
	if before == now {
		return ""
	}
	if i := strings.LastIndex(before, ":"); i > strings.LastIndex(before, "/") && !strings.Contains(before, "@") && strings.HasPrefix(now, before[:i+1]) {
		return before[i+1:]
	}
	return before
}

// changedKey returns the first of a container's command, arguments and variables that the step changes.
func changedKey(s *plan.Step, container string) []string {
	for _, difference := range s.Differences {
		if !concerns(difference, container) {
			continue
		}
		if _, name, ok := difference.Variable(); ok {
			return []string{"env", name}
		}
		for _, key := range []string{"command", "args"} {
			if strings.HasSuffix(difference.Path, fieldOfKey[key]) {
				return []string{key}
			}
		}
	}
	return nil
}

// changedConfig returns a config or secret that a workload uses and that the plan changes.
func changedConfig(p *plan.Plan, s *plan.Step) *plan.Step {
	pod := pods.Of(s.Manifest)
	if pod == nil {
		return nil
	}
	for _, use := range pods.References(pod) {
		config := p.Step(render.Ref{Kind: use.Kind, Namespace: s.Ref.Namespace, Name: use.Name})
		if config != nil && config.Changes() && (config.Is(kinds.ConfigMap) || config.Is(kinds.Secret)) {
			return config
		}
	}
	return nil
}
