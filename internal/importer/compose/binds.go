package compose

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/names"
	"github.com/berth/berth/spec"
)

// copierImage has the shell that a service's own image may lack.
const copierImage = "busybox:1.37"

// bind converts a path of the host: to a config if it holds settings, to a claim if it holds data.
// It returns nil for one that is left out.
func (m *mounter) bind(w *workload, v types.ServiceVolumeConfig) *spec.Volume {
	leaveOut := func(why, cure string) *spec.Volume {
		w.note("volumes", diag.LeftOut, "the mount of "+w.source.shown(v.Source)+" at "+v.Target+" is left out: "+why, cure)
		return nil
	}
	if why, cure := (hostMount{v, w}).whyNotMounted(); why != "" {
		return leaveOut(why, cure)
	}
	p, files := m.paths.bySource[v.Source], m.files.read(v.Source)
	switch _, err := os.Stat(v.Source); {
	case p.claim != nil:
		return m.bindClaim(w, p, v)
	case err != nil:
		return leaveOut("it does not exist", "put it there, and "+importAgain)
	case files == nil:
		return leaveOut("it is not at most 100 plain files of together 1 MiB, as a config must be", "put it in the image, or on a claim")
	case !files.matter:
		return leaveOut("it is empty", "put the files there, and "+importAgain)
	case !v.ReadOnly && files.key == "":
		w.note("volumes", diag.BehaviorChanged, "a folder of the host is now a config or secret, which is read-only",
			"if the program writes there, write the mount as {empty: true, seed: {config: NAME}}, or with secret or claim in their places")
	case !v.ReadOnly:
		w.note("volumes", diag.BehaviorChanged, "a file of the host is now a config or secret, which is read-only",
			"if the program changes it, mount it under another name, and have the command copy it")
	}
	return m.catalog.declareFiles(w, files, v.Source, p.nameOf(stem(v.Source)), false)
}

func (m *mounter) bindClaim(w *workload, p *hostPath, v types.ServiceVolumeConfig) *spec.Volume {
	name := m.catalog.nameFor("claim", p.claim.source, p.claim.nameOf(filepath.Base(p.claim.source)))
	v.Source = p.claim.source
	mounted := m.newClaim(w, name, v)
	if p != p.claim {
		mounted.SubPath = path.Join(mounted.SubPath, p.subPath())
		return mounted
	}
	shown := w.source.shown(p.source)
	switch files := m.paths.seedOf(p); {
	case files != nil:
		from := m.catalog.declareFiles(w, files, p.source, p.nameOf(stem(p.source)), false)
		mounted.Seed = &spec.Seed{Config: from.Config, Secret: from.Secret, Mode: from.Mode, Using: copierImage}
		w.shareGroup()
		w.note("volumes", diag.BehaviorChanged,
			shown+" is now the claim "+name+", which gets those of its files that it lacks, and no later edit",
			"if no program writes there, mount the config or secret of its seed in its place")
	case m.paths.isBareFolder(p):
		w.note("volumes", diag.BehaviorChanged, shown+" is now the claim "+name,
			"if it is to hold settings and not data, put them there, and "+importAgain)
	default:
		w.note("volumes", diag.Prerequisite, shown+" is now the claim "+name+", without the files that it has",
			"put them in the image, or copy them to the claim with kubectl cp")
	}
	return mounted
}

// mountPrograms mounts one by one the files that a container runs from a folder which does not arrive whole.
func (m *mounter) mountPrograms(w *workload, v types.ServiceVolumeConfig, put func(target string, v *spec.Volume)) {
	if p := m.paths.bySource[v.Source]; p == nil || m.files.read(v.Source) != nil {
		return
	}
	for _, below := range (hostMount{v, w}).programs() {
		file := filepath.Join(v.Source, below)
		if files := m.files.read(file); files != nil {
			put(path.Join(v.Target, below), m.catalog.declareFiles(w, files, file, w.nameWith(stem(file)), false))
			w.note("volumes", diag.BehaviorChanged, w.source.shown(file)+" is mounted without the rest of its folder, since a command names it",
				"put what it needs from there in the image")
		}
	}
}

// nameWith joins the workload's name and those words of a file's name that it lacks.
func (w *workload) nameWith(file string) string {
	own := strings.Split(w.name, "-")
	added := slices.DeleteFunc(strings.Split(names.Label(file), "-"), func(word string) bool { return slices.Contains(own, word) })
	return strings.Join(append(own, added...), "-")
}

func stem(file string) string {
	base := filepath.Base(file)
	return cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
}
