package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/guard"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
)

// findEmptyVolumes finds the workloads that would leave their data behind and start on an empty volume.
func findEmptyVolumes(ctx context.Context, g *guard.Guard, p *Plan) error {
	undesired := slices.Concat(undesiredWorkloads(p), droppedWorkloads(p))
	mountsOf := map[*unstructured.Unstructured][]pods.Mount{}
	for _, old := range undesired {
		mountsOf[old] = pods.Mounts(old)
	}
	for _, s := range p.Steps {
		if !s.Changes() || !s.Has(kinds.HasPods) {
			continue
		}
		before, now := pods.Mounts(s.Live), pods.Mounts(s.Manifest)
		for _, old := range undesired {
			if s.Live == nil && s.Ref.Namespace == old.GetNamespace() && (s.Ref.Name == old.GetName() || looksRenamed(mountsOf[old], now)) {
				before = append(before, mountsOf[old]...)
			}
		}
		if err := findMovedData(ctx, g, p, s, undesired); err != nil {
			return err
		}
		if s.Live == nil && len(before) == 0 {
			var err error
			if before, err = keptVolumes(ctx, g, p, s, now); err != nil {
				return err
			}
		}
		for _, was := range before {
			if err := compareVolume(ctx, g, p, s, was, now); err != nil {
				return err
			}
		}
	}
	return nil
}

// findMovedData finds a workload that goes to another namespace, where its claims cannot follow.
func findMovedData(ctx context.Context, g *guard.Guard, p *Plan, s *Step, undesired []*unstructured.Unstructured) error {
	for _, old := range undesired {
		if s.Live != nil || old.GetNamespace() == s.Ref.Namespace || old.GetName() != s.Ref.Name {
			continue
		}
		for _, was := range pods.Mounts(old) {
			if was.Storage == (pods.Storage{}) {
				continue
			}
			left, err := claimsOf(ctx, g, old.GetNamespace(), was.Storage)
			if err != nil {
				return err
			} else if len(left) > 0 {
				p.Findings.Add(s.Finding(engine.Risk, diag.EmptyVolume, "would start %s on an empty volume at %s, while its data is in %s in namespace %s",
					s.Ref, was.Path, withSize(left[0]), old.GetNamespace()).Cured("keep the namespace, or copy the data"))
			}
		}
	}
	return nil
}

// looksRenamed guesses from their mounts whether a new workload is an old one under another name.
func looksRenamed(before, now []pods.Mount) bool {
	return slices.ContainsFunc(before, func(was pods.Mount) bool {
		return was.Storage != pods.Storage{} && slices.ContainsFunc(now, func(m pods.Mount) bool {
			return m.Path == was.Path || repository(m.Image) == repository(was.Image)
		})
	})
}

func repository(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if i := strings.LastIndex(image, ":"); i > strings.LastIndex(image, "/") {
		return image[:i]
	}
	return image
}

// compareVolume adds a risk if a step's mounts lack the data of an earlier one, and have an empty volume.
func compareVolume(ctx context.Context, g *guard.Guard, p *Plan, s *Step, was pods.Mount, now []pods.Mount) error {
	// A mount of the same folder, or of one above it, still reaches the data.
	reaches := func(m pods.Mount) bool {
		return m.Storage.Overlaps(was.Storage) && (m.SubPath == was.SubPath || m.Path != was.Path && strings.HasPrefix(was.SubPath, m.SubPath))
	}
	if was.Storage == (pods.Storage{}) || slices.ContainsFunc(now, reaches) {
		return nil
	}
	left, err := claimsOf(ctx, g, s.Ref.Namespace, was.Storage)
	if len(left) == 0 {
		return err
	}
	empty := slices.DeleteFunc(slices.Clone(now), func(m pods.Mount) bool {
		if m.Storage == (pods.Storage{}) || m.Storage.Overlaps(was.Storage) {
			return m.Path != was.Path || m.Storage == pods.Storage{} && !m.Scratch
		}
		existing, _ := claimsOf(ctx, g, s.Ref.Namespace, m.Storage) // the list has been read
		return slices.ContainsFunc(existing, func(claim *unstructured.Unstructured) bool { return !isFromFailedAttempt(p, claim, left[0]) })
	})
	if len(empty) == 0 {
		warnOfUnmountedData(p, s, was, now, left[0])
		return warnOfOlderData(ctx, g, p, s, was, now, left[0])
	}
	i := slices.IndexFunc(empty, func(m pods.Mount) bool { return m.Path == was.Path })
	p.Findings.Add(startsEmpty(p, s, was, empty[max(i, 0)], left))
	for _, claim := range left {
		p.leftBehind = append(p.leftBehind, engine.RefOf(claim))
	}
	return nil
}

// warnOfUnmountedData warns of a workload that loses a volume, and gets none in its place.
func warnOfUnmountedData(p *Plan, s *Step, was pods.Mount, now []pods.Mount, claim *unstructured.Unstructured) {
	replaced := slices.ContainsFunc(now, func(m pods.Mount) bool { return m.Path == was.Path })
	// Without an image, the mount is of a workload that went earlier.
	if !replaced && was.Image != "" && !isMountedByApp(p, engine.RefOf(claim)) {
		p.Findings.Add(s.Finding(engine.Warning, diag.DataKept, "it no longer mounts %s at %s, and so runs without that data", withSize(claim), was.Path))
	}
}

// warnOfOlderData warns of a workload that goes back to a kept claim, as when a rename is undone.
func warnOfOlderData(ctx context.Context, g *guard.Guard, p *Plan, s *Step, was pods.Mount, now []pods.Mount, newer *unstructured.Unstructured) error {
	i := slices.IndexFunc(now, func(m pods.Mount) bool { return m.Path == was.Path && m.Storage != pods.Storage{} })
	// Without an image, the mount is of a workload that went earlier.
	if i < 0 || was.Image == "" {
		return nil
	}
	older, err := claimsOf(ctx, g, s.Ref.Namespace, now[i].Storage)
	if len(older) > 0 && p.History().Entries[engine.RefOf(older[0])].Retired {
		p.Findings.Add(s.Finding(engine.Warning, diag.DataKept, "it goes back to %s, and what was written since stays in %s", withSize(older[0]), withSize(newer)))
	}
	return err
}

// isFromFailedAttempt reports whether a claim is what an earlier try at the same move has left: no
// good revision has it, and it is newer than the one with the data.
func isFromFailedAttempt(p *Plan, claim, withData *unstructured.Unstructured) bool {
	ref := engine.RefOf(claim)
	entry := p.History().Entries[ref]
	proven := slices.ContainsFunc(p.History().Ledger.Writers, func(w history.Writer) bool { return w.Proven && w.RanOn(ref) })
	return !p.Policy.FromHistory && entry.Retired && entry.Good == nil && !proven && !claim.GetCreationTimestamp().Time.Before(withData.GetCreationTimestamp().Time)
}

func startsEmpty(p *Plan, s *Step, was, now pods.Mount, left []*unstructured.Unstructured) engine.Finding {
	names := make([]string, len(left))
	for i, claim := range left {
		names[i] = withSize(claim)
	}
	place := strings.Join(names, ", ")
	if now.Storage.Overlaps(was.Storage) && was.SubPath != "" {
		place += ", under " + was.SubPath
	}
	risk := engine.Risk.Of(diag.EmptyVolume, "would start %s on an empty volume at %s, while its data is in %s", p.Desired.NameOf(s.Object), now.Path, place).
		About(s.Ref, p.Desired.Locate(s.Object, now.Container, "volumes", now.Path))
	key, value := "claim", left[0].GetName()
	switch {
	case p.Policy.FromHistory || s.Workload == "":
		return risk
	case now.Scratch:
		return risk.Cured("to keep the data, make that volume a claim again, as it was")
	case now.Storage.Overlaps(was.Storage):
		key, value = "subPath", cmp.Or(was.SubPath, "null")
	case s.Is(kinds.StatefulSet) && was.Storage == pods.TemplateStorage(s.Ref.Name, was.Volume):
		key, value = "name", was.Volume
	case len(left) > 1:
		return risk.Cured("no key keeps them, since each pod's claim is named after its StatefulSet; keep the service's name and kind, or copy the data")
	}
	return risk.CuredBy(diag.Remedy{Key: p.Desired.Key(s.Object, fmt.Sprintf("volumes[%q].%s", now.Path, key)), Value: value},
		fmt.Sprintf("to keep the data, give that volume `%s: %s`", key, value))
}
