package release

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// LongestMessage is how many bytes [DeployOptions.Message] may have.
const LongestMessage = 500

// Changed is what a revision set out to change, in short. [Client.Diff] has all of it.
type Changed struct {
	Images  []ImageChange  `json:"images,omitempty"`
	Objects []ObjectChange `json:"objects,omitempty"`
	// MoreImages and MoreObjects count those that are not listed.
	MoreImages  int `json:"moreImages,omitempty"`
	MoreObjects int `json:"moreObjects,omitempty"`
}

// ImageChange is a container's new image.
type ImageChange struct {
	// Workload is as in an [Event]. Container is empty for the main one.
	Workload  string `json:"workload"`
	Container string `json:"container,omitempty"`
	// Before is empty for a new container.
	Before string `json:"before,omitempty"`
	After  string `json:"after"`
}

// ObjectChange is a change other than of an image.
type ObjectChange struct {
	Action Action `json:"action"`
	// Object names a generated config or secret without its suffix.
	Object render.Ref `json:"object"`
	// Paths names the first few fields that differ, in short. MorePaths counts the others.
	Paths     []string `json:"paths,omitempty"`
	MorePaths int      `json:"morePaths,omitempty"`
}

func changedOf(stored history.Changed) Changed {
	clean := diag.Printable
	changed := Changed{MoreImages: stored.MoreImages, MoreObjects: stored.MoreObjects}
	for _, c := range stored.Images {
		changed.Images = append(changed.Images, ImageChange{clean(c.Workload), clean(c.Container), clean(c.Before), clean(c.After)})
	}
	for _, c := range stored.Objects {
		changed.Objects = append(changed.Objects, ObjectChange{Action(clean(c.Action)), printableRef(c.Object), mapped(c.Paths, clean), c.MorePaths})
	}
	return changed
}

func printableRef(ref render.Ref) render.Ref {
	clean := diag.Printable
	return render.Ref{Group: clean(ref.Group), Kind: clean(ref.Kind), Namespace: clean(ref.Namespace), Name: clean(ref.Name)}
}

func mapped(texts []string, f func(string) string) (result []string) {
	for _, text := range texts {
		result = append(result, f(text))
	}
	return result
}

// summarize says what a plan changes, for its revision's summary.
func (r *reporter) summarize(p *plan.Plan) history.Changed {
	var images []history.ImageChange
	for _, s := range p.Steps {
		images = append(images, r.newImages(p, s)...)
	}
	return history.Summarize(append(images, r.newJobImages(p)...), r.otherChanges(p))
}

func (r *reporter) newImages(p *plan.Plan, s *plan.Step) (changes []history.ImageChange) {
	if !s.Changes() || !s.Has(kinds.HasPods) {
		return nil
	}
	pod := pods.Of(cmp.Or(s.After, s.Manifest))
	if pod == nil {
		return nil
	}
	for i, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		change := history.ImageChange{Workload: p.Desired.NameOf(s.Object), After: r.Printable(c.Image)}
		if i > 0 {
			change.Container = c.Name
		}
		if s.Live != nil {
			change.Before = r.Printable(pods.Image(s.Live, c.Name))
		}
		if change.Before != change.After {
			changes = append(changes, change)
		}
	}
	return changes
}

// newJobImages compares the jobs that are due with their last successful runs.
func (r *reporter) newJobImages(p *plan.Plan) (changes []history.ImageChange) {
	for _, run := range p.Runs {
		if before, after := p.History().Ledger.Runs[run.Workload].Image, pods.Image(run.Manifest, ""); before != after {
			changes = append(changes, history.ImageChange{Workload: run.Workload, Before: r.Printable(before), After: r.Printable(after)})
		}
	}
	return changes
}

// podPath is the way from a workload to its pod or container, which says nothing in a summary.
var podPath = regexp.MustCompile(`^(spec\.jobTemplate\.)?spec\.(template\.(spec\.(containers\[[^]]*\]\.)?)?)?`)

// otherChanges lists updates before what is created. It leaves out what only follows from a new image, config or secret.
func (r *reporter) otherChanges(p *plan.Plan) []history.ObjectChange {
	var updated, created, removed []history.ObjectChange
	generated := map[string]bool{}
	for _, s := range p.Steps {
		if s.Base != "" {
			generated[s.Ref.Name] = true
		}
	}
	renamed := map[string]bool{}
	for _, s := range p.Steps {
		for _, d := range s.Differences {
			renamed[d.After] = renamed[d.After] || generated[d.After] && d.Before != ""
		}
	}
	for _, s := range p.Steps {
		change := history.ObjectChange{Action: string(s.Action), Object: s.Ref}
		change.Object.Name = cmp.Or(s.Base, s.Ref.Name)
		for _, d := range s.Differences {
			if !strings.HasSuffix(d.Path, "].image") && !strings.HasSuffix(d.Path, `labels["app.kubernetes.io/version"]`) && (!generated[d.After] || d.Before == "") {
				change.Paths = append(change.Paths, r.Printable(strings.TrimSuffix(podPath.ReplaceAllString(d.Path, ""), ".value")))
			}
		}
		switch {
		case s.Base != "" && (renamed[s.Ref.Name] || len(change.Paths) > 0): // it may be one that was kept for a rollback
			change.Action = string(plan.Update)
			updated = append(updated, change)
		case !s.Changes(), s.Action == plan.Update && len(change.Paths) == 0:
		case s.Action == plan.Create:
			created = append(created, change)
		default:
			updated = append(updated, change)
		}
	}
	for _, removal := range p.Removals {
		if removal.Base == "" {
			removed = append(removed, history.ObjectChange{Action: string(removal.Action), Object: removal.Ref})
		}
	}
	return slices.Concat(updated, removed, created)
}
