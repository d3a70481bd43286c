package compose

import (
	"cmp"
	"path"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/spec"
)

const (
	claimSize  = "1Gi"
	claimGroup = 1000
)

func (m *mounter) newClaim(w *workload, name string, v types.ServiceVolumeConfig) *spec.Volume {
	m.claims[name] = &spec.Claim{Size: claimSize}
	w.note("volumes", diag.BehaviorChanged,
		"each claim asks for "+claimSize+" and starts without your data",
		"set the sizes under claims before the first deploy, since not every disk can grow, and copy the data in")
	mounted := &spec.Volume{Claim: name, SubPath: cmp.Or(v.Volume, &types.ServiceVolumeVolume{}).Subpath}
	if v.ReadOnly {
		mounted.ReadOnly = new(true)
	} else {
		w.shareGroup()
	}
	if mounted.SubPath == "" && m.workloads.isDatabaseVolume(v.Source) {
		mounted.SubPath = "data"
	}
	w.claims = append(w.claims, name)
	w.replaceInPlace()
	return mounted
}

var (
	// startsBare matches the folders that images leave empty, or fill by themselves at their first start.
	startsBare = pattern(`^/(var/)?(run|tmp|log|cache|spool)(/|$)|^/var/lib/|(^|[/_.-])(data|db|logs?|cache|tmp|uploads?|backups?|storage|media)($|[/_.-])|^/bitnami|^/var/www/html$`)
	shellName  = pattern(`^(/usr)?(/bin/)?(ba|a|da)?sh$|\.sh$|^CMD-SHELL$|^(/usr/bin/)?curl$`)
	// fullImage matches the images that are built on a whole distribution.
	fullImage = pattern(`[:-](alpine|slim|bookworm|bullseye|trixie|jammy|noble|ubuntu|debian)|^(alpine|debian|ubuntu|busybox|nginx|httpd|node|php|python|ruby)(:|$)`)
)

// seedFromImage copies the image's files into a new volume, as Docker does, where there may be some and the image can copy them.
func (m *mounter) seedFromImage(w *workload, mounted *spec.Volume, v types.ServiceVolumeConfig) {
	switch {
	case v.ReadOnly, v.Volume != nil && (v.Volume.NoCopy || v.Volume.Subpath != ""):
	case w.dockerfile != nil && w.dockerfile.fills(v.Target) && m.workloads.hasShell(w):
		mounted.Seed = &spec.Seed{Image: true}
	case startsBare().MatchString(path.Clean(v.Target)):
	case m.workloads.hasShell(w):
		mounted.Seed = &spec.Seed{Image: true}
	default:
		w.note("volumes", diag.BehaviorChanged, "a claim does not get the files that the image has at its path",
			"if the program needs them and the image has a shell, add seed: image to the mount")
	}
}

// hasShell reports whether the project shows that the workload's image has one.
func (r *roster) hasShell(w *workload) bool {
	return fullImage().MatchString(w.from.Image) || slices.ContainsFunc(r.ordered(), func(other *workload) bool {
		words := slices.Concat[[]string](other.from.Entrypoint, other.from.Command, other.healthTest())
		sameImage := other == w || w.from.Image != "" && other.from.Image == w.from.Image
		return sameImage && slices.ContainsFunc(words, shellName().MatchString)
	})
}

// shareGroup stands in for Docker, which gives a new volume the owner that the folder has in the image. A group does as much for any user.
func (w *workload) shareGroup() {
	w.main.Security.FSGroup, w.main.Security.FSGroupPolicy = new(int64(claimGroup)), string(corev1.FSGroupChangeOnRootMismatch)
}

var refusesStrays = pattern(`^/var/lib/(postgresql/data|mysql|kafka/data)/?$`)

// isDatabaseVolume reports whether a volume holds a database that refuses to start beside a disk's lost+found.
// It asks every service, since all must mount the same part.
func (r *roster) isDatabaseVolume(source string) bool {
	for _, w := range r.byName {
		for _, v := range w.from.Volumes {
			if v.Source == source && refusesStrays().MatchString(v.Target) {
				return true
			}
		}
	}
	return false
}

// keepSharersTogether puts the pods that share a claim on one node, as the production preset does by itself.
func (r *roster) keepSharersTogether() {
	users := map[string][]*workload{}
	for _, w := range r.ordered() {
		for _, claim := range w.claims {
			if !slices.Contains(users[claim], w) {
				users[claim] = append(users[claim], w)
			}
		}
	}
	var tie func(w *workload, group map[string]string)
	tie = func(w *workload, group map[string]string) {
		if w.pod.Affinity != nil {
			return
		}
		w.pod.PodLabels, w.pod.Affinity = group, &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: group}},
			},
		}}
		for _, claim := range w.claims {
			for _, other := range users[claim] {
				tie(other, group)
			}
		}
	}
	for _, claim := range sortedKeys(users) {
		if first := users[claim][0]; len(users[claim]) > 1 || first.from.GetScale() > 1 {
			tie(first, map[string]string{"shares-claim": claim})
		}
	}
}
