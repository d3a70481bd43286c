package compose

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/spec"
)

// harden fits a workload to the production preset, and notes what that changes.
func (w *workload) harden() {
	for _, reserved := range slices.Sorted(maps.Keys(pods.PresetEnv)) {
		if _, set := w.main.Env[reserved]; set {
			w.pod.Preset = spec.PresetNone
			w.note("environment", diag.NotHardened, "the production preset reserves "+reserved+", so it is not applied",
				"rename the variable, and remove preset: none")
			return
		}
	}
	w.note("", diag.Hardened,
		"the production preset adds an account without a token, a seccomp profile, no escalation of rights, requests of 10m and 128Mi, and time to drain",
		"raise `resources` to what is used")
	if w.service != nil && w.main.Health == nil && (w.main.Port.Port != 0 || len(w.main.Ports) > 0) {
		w.note("ports", diag.Hardened, "a pod is now ready only once its first port answers",
			"write `health` if another check suits better")
	}
	s := &w.main.Security
	if w.from.Build != nil {
		w.note("build", diag.Hardened,
			"an image of your own now has a read-only root and, unless `user` says otherwise, runs as 1000 without capabilities",
			"loosen that under `security` if it must")
		return
	}
	if s.ReadOnly = cmp.Or(s.ReadOnly, new(false)); s.User == nil {
		s.User, s.NonRoot = new(intstr.FromString("image")), new(false)
		if s.Drop == nil { // the preset would drop those too with which an entrypoint gives up root
			s.Drop = []string{"NET_RAW"}
		}
	}
	w.note("image", diag.NotHardened,
		"a stock image keeps its own user and a writable root, which Pod Security \"restricted\" refuses",
		"remove `security` where the image can do without")
}
