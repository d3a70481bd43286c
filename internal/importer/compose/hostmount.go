package compose

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

var (
	systemPath = pattern(`^/$|^/(proc|sys|dev|etc|run|boot|lib|lib64|usr|var/run|var/log|var/lib/docker)(/|$)|^/(tmp|var)$|^/tmp/\.X11`)
	dataPath   = pattern(`^/data(/db)?$|^/var/lib/[^/]+(/data)?$|^/bitnami(/|$)`)
	fileName   = pattern(`.\.\w+$|^[A-Z][a-z]+file$|^\.(env|\w+rc|ht\w+)$`)
	dropInPath = pattern(`/(hooks|[\w-]+\.d)/?$`)
	pathWord   = pattern(`[\w./@+-]+`)
)

// hostMount is one workload's mount of a path of the host.
type hostMount struct {
	types.ServiceVolumeConfig
	by *workload
}

// whyNotMounted returns the reason and the cure, if a path of the host has no place in a cluster.
func (m hostMount) whyNotMounted() (why, cure string) {
	switch source := filepath.ToSlash(m.Source); {
	case strings.Contains(m.Source, "docker.sock") || strings.HasSuffix(m.Target, "docker.sock"):
		return "nodes have no Docker socket", "have the program use the Kubernetes API, with `access`, or do without it"
	case !isWithin(m.Source, m.by.source.project.WorkingDir) && systemPath().MatchString(source):
		return "it is part of the host", "if it should be the node's, add " + m.Target + ": {hostPath: " + source + "} under volumes"
	case m.by.from.Build != nil && isWithin(m.by.from.Build.Context, m.Source) && m.imageHas():
		return "it is the source of the image", "build the image with it"
	}
	return "", ""
}

// imageHas reports whether the image that is built has what a mount of its source brings.
func (m hostMount) imageHas() bool {
	programs := m.programs()
	switch {
	case m.by.dockerfile == nil:
		return len(programs) == 0
	case len(programs) == 0:
		return m.by.dockerfile.fills(m.Target)
	}
	return !slices.ContainsFunc(programs, func(below string) bool { return !m.by.dockerfile.provides(path.Join(m.Target, below)) })
}

// programs returns the files of a mounted folder that the container's commands name.
func (m hostMount) programs() (programs []string) {
	words, workdir := slices.Concat[[]string](m.by.from.Entrypoint, m.by.from.Command, m.by.healthTest()), m.by.from.WorkingDir
	if m.by.dockerfile != nil {
		if workdir = cmp.Or(workdir, m.by.dockerfile.workdir); m.by.from.Entrypoint == nil {
			words = append(words, m.by.dockerfile.command...)
		}
	}
	for _, word := range pathWord().FindAllString(strings.Join(words, " "), -1) {
		if below, inside := pathBelow(m.Target, fromFolder(workdir, word)); inside && below != "" && !slices.Contains(programs, below) {
			if info, err := os.Stat(filepath.Join(m.Source, below)); err == nil && info.Mode().IsRegular() {
				programs = append(programs, below)
			}
		}
	}
	return programs
}

// holdsSettings guesses that a path which does not exist was to hold files of the project's, and not the program's data.
func (m hostMount) holdsSettings() bool {
	if dataPath().MatchString(m.Target) {
		return false
	}
	return fileName().MatchString(path.Base(m.Target)) || m.by.from.Build != nil && isWithin(m.Source, m.by.from.Build.Context) ||
		strings.Contains(strings.Join(slices.Concat[[]string](m.by.from.Entrypoint, m.by.healthTest()), " "), m.Target+"/")
}
