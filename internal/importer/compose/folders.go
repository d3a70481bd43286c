package compose

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"
)

// hostPath is a path of the host, with all its mounts. What it becomes is decided once, since a reader must see what a writer wrote.
type hostPath struct {
	source string
	mounts []hostMount
	// claim is the folder whose claim holds this one, which may be itself. It is nil if the path holds settings.
	claim *hostPath
}

// hostPaths is the paths of the host that the project mounts, and what becomes of each.
type hostPaths struct {
	workloads *roster
	files     *fileReader
	bySource  map[string]*hostPath
}

func gatherHostPaths(workloads *roster, files *fileReader) *hostPaths {
	h := &hostPaths{workloads: workloads, files: files, bySource: map[string]*hostPath{}}
	for _, w := range workloads.ordered() {
		volumes := workloads.volumesOf(w)
		for _, hook := range w.from.PreStart {
			volumes = append(volumes, hook.Volumes...)
		}
		for _, v := range volumes {
			m := hostMount{v, w}
			if why, _ := m.whyNotMounted(); v.Type != types.VolumeTypeBind || why != "" {
				continue
			}
			if h.bySource[v.Source] == nil {
				h.bySource[v.Source] = &hostPath{source: v.Source}
			}
			h.bySource[v.Source].mounts = append(h.bySource[v.Source].mounts, m)
		}
	}
	h.chooseClaims()
	return h
}

// chooseClaims decides which paths become claims.
func (h *hostPaths) chooseClaims() {
	var written []string
	sources := sortedKeys(h.bySource) // so a folder comes before those in it
	for _, source := range sources {
		if h.holdsData(h.bySource[source]) {
			written = append(written, source)
		}
	}
	for i, source := range sources {
		p := h.bySource[source]
		isData, isBare := slices.Contains(written, source), h.isBareFolder(p)
		above := slices.IndexFunc(sources[:i], func(other string) bool { return h.bySource[other].claim != nil && isWithin(source, other) })
		switch {
		case above >= 0 && (isBare || isData && h.seedOf(p) == nil):
			p.claim = h.bySource[sources[above]].claim
		case isData, isBare && slices.ContainsFunc(written, func(other string) bool { return isWithin(other, source) }):
			p.claim = p
		}
	}
}

// isBareFolder reports whether a path is a folder with nothing of the project's, or is absent and was to be one.
func (h *hostPaths) isBareFolder(p *hostPath) bool {
	if _, err := os.Stat(p.source); err != nil {
		return slices.ContainsFunc(p.mounts, func(m hostMount) bool { return !m.holdsSettings() })
	}
	files := h.files.read(p.source)
	return files != nil && !files.matter
}

// holdsData guesses whether a program writes to a folder. Many mounts are writable only because nobody wrote :ro.
func (h *hostPaths) holdsData(p *hostPath) bool {
	writers := slices.DeleteFunc(slices.Clone(p.mounts), func(m hostMount) bool { return m.ReadOnly })
	anyWriter := func(is func(m hostMount) bool) bool { return slices.ContainsFunc(writers, is) }
	switch {
	case !anyWriter(func(m hostMount) bool { return !dropInPath().MatchString(m.Target) || len(p.mounts) > 1 }):
		return false
	case h.isBareFolder(p):
		return true
	case !isFolder(p.source):
		return false
	case slices.ContainsFunc(p.mounts, func(m hostMount) bool { return len(m.programs()) > 0 }) && h.files.read(p.source) != nil:
		return false
	case anyWriter(func(m hostMount) bool { return dataPath().MatchString(m.Target) }):
		return true
	case h.files.read(p.source) == nil && anyWriter(func(m hostMount) bool { return m.by.from.Build == nil }):
		return true
	}
	// Services that mount it each in their own way hand files to each other.
	return anyWriter(func(writer hostMount) bool {
		return slices.ContainsFunc(p.mounts, func(m hostMount) bool {
			return m.by != writer.by && (m.ReadOnly || m.Target != writer.Target && (m.by.from.Image != writer.by.from.Image || m.by.from.Image == ""))
		})
	})
}

// seedOf returns the project's files that a claim starts with, or nil. A database's own files are none of them.
func (h *hostPaths) seedOf(p *hostPath) *hostFiles {
	if files := h.files.read(p.source); files != nil && files.matter && !h.workloads.isDatabaseVolume(p.source) {
		return files
	}
	return nil
}

// nameOf returns what to call a path's config or claim: a name with its user's, unless it has several.
func (p *hostPath) nameOf(base string) string {
	first := p.mounts[0].by
	if slices.ContainsFunc(p.mounts, func(m hostMount) bool { return m.by != first }) {
		return base
	}
	return first.nameWith(base)
}

func (p *hostPath) subPath() string {
	below, _ := filepath.Rel(p.claim.source, p.source) // both are absolute
	return filepath.ToSlash(below)
}
