package compose

import (
	"cmp"
	"path"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/docker/go-units"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/spec"
)

// volumesOf returns a service's own, after those of volumes_from.
func (r *roster) volumesOf(w *workload) (volumes []types.ServiceVolumeConfig) {
	for _, entry := range w.from.VolumesFrom {
		name, mode, _ := strings.Cut(entry, ":")
		other := r.byName[name]
		if other == nil {
			w.note("volumes_from", diag.LeftOut, "the volumes of "+entry+" are left out",
				"mount a claim that both can use")
			continue
		}
		for _, v := range other.from.Volumes {
			v.ReadOnly = v.ReadOnly || mode == "ro"
			volumes = append(volumes, v)
		}
	}
	return append(volumes, w.from.Volumes...)
}

// mounter converts all that a container mounts, and adds the claims for it.
type mounter struct {
	workloads *roster
	catalog   *catalog
	claims    map[string]*spec.Claim // the app's
	files     *fileReader
	paths     *hostPaths
	objects   fileObjects
}

func (m *mounter) mount(w *workload, to *spec.Container, volumes []types.ServiceVolumeConfig, from types.ContainerSpec) {
	to.Volumes = map[string]spec.Volume{}
	put := func(target string, v *spec.Volume) {
		if v != nil {
			to.Volumes[path.Join("/", target)] = *v
		}
	}
	for _, v := range volumes {
		put(v.Target, m.volume(w, v))
		m.mountPrograms(w, v, put)
	}
	for _, entry := range from.Tmpfs {
		target, options, _ := strings.Cut(entry, ":")
		var limit int64
		for option := range strings.SplitSeq(options, ",") {
			if text, ok := strings.CutPrefix(option, "size="); ok {
				limit, _ = units.RAMInBytes(text) // a share such as 50% sets no limit
			} else if strings.Contains(option, "=") {
				w.note("tmpfs", diag.LeftOut, "of a tmpfs's options only its size carries over",
					"nothing is needed if everyone may write there")
			}
		}
		put(target, inMemory(types.UnitBytes(limit)))
	}
	if from.ShmSize > 0 {
		put("/dev/shm", inMemory(from.ShmSize))
	}
	for _, use := range from.Configs {
		put(cmp.Or(use.Target, use.Source), m.objects.mount(w, "configs", types.FileReferenceConfig(use), types.FileObjectConfig(w.source.project.Configs[use.Source])))
	}
	for _, use := range from.Secrets {
		target := cmp.Or(use.Target, use.Source)
		if !path.IsAbs(target) {
			target = "/run/secrets/" + target
		}
		put(target, m.objects.mount(w, "secrets", types.FileReferenceConfig(use), types.FileObjectConfig(w.source.project.Secrets[use.Source])))
	}
}

func inMemory(limit types.UnitBytes) *spec.Volume {
	v := &spec.Volume{Empty: &spec.EmptyVolume{Memory: true}}
	if limit > 0 {
		v.Empty.Limit = size(limit)
	}
	return v
}

// volume converts one entry of `volumes`. It returns nil for one that is left out.
func (m *mounter) volume(w *workload, v types.ServiceVolumeConfig) *spec.Volume {
	declared := w.source.project.Volumes[v.Source]
	switch {
	case v.Type == types.VolumeTypeBind:
		return m.bind(w, v)
	case v.Type == types.VolumeTypeTmpfs:
		return inMemory(cmp.Or(v.Tmpfs, &types.ServiceVolumeTmpfs{}).Size)
	case v.Type != types.VolumeTypeVolume:
		w.note("volumes", diag.LeftOut, "the "+v.Type+" mount at "+v.Target+" is left out", "add it with `patch`")
		return nil
	case v.Source == "" && w.from.ReadOnly:
		return &spec.Volume{Empty: &spec.EmptyVolume{}}
	case v.Source == "": // an empty volume would hide the image's files, which Docker copies in
		w.note("volumes", diag.LeftOut,
			"the volume without a name at "+v.Target+" is left out, so its files last as long as the container",
			"to keep them, declare a claim and mount {claim: NAME, seed: image} there")
		return nil
	}
	name := v.Source
	if declared.External {
		name = declared.Name
		w.note("volumes", diag.BehaviorChanged, "an external volume is now a claim of the app",
			"to use a claim that exists, remove it from claims")
	}
	mounted := m.newClaim(w, m.catalog.nameFor("claim", "volume "+v.Source, name), v)
	m.seedFromImage(w, mounted, v)
	return mounted
}
