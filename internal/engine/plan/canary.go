package plan

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/canary"
	"github.com/berth/berth/internal/canary/objects"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/fields"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// Canary is a service whose new pods are tried beside the old ones first.
type Canary struct {
	// Step is that of its Deployment, which is carried out at the promotion.
	Step  *Step
	Rules *render.Canary
	// Stable and Next are the service's objects in the last good revision, and in this one.
	Stable, Next []*unstructured.Unstructured
	// Replicas is how many stable pods there were at the start.
	Replicas int32
}

// Versions returns what the canary's objects are made from.
func (c *Canary) Versions() objects.Versions {
	return objects.Versions{Canary: c.Rules, Stable: c.Stable, Next: c.Next}
}

// CanaryRules returns the rules of the plan's canaries, without their times.
func (p *Plan) CanaryRules() canary.Rules {
	rules := canary.Rules{Services: map[string]*render.Canary{}}
	for _, c := range p.Canaries {
		rules.Services[c.Step.Workload] = c.Rules
	}
	return rules
}

// Revision returns the number under which the plan is recorded. A canary goes on in its own.
func (p *Plan) Revision() int {
	if p.ResumesCanary {
		return p.History().Latest.Number
	}
	return p.History().Next()
}

// TestOf returns a new run of a canary's test, or nil if it has none.
func (p *Plan) TestOf(c *Canary) *Run {
	w := p.Desired.Workload(c.Rules.Test)
	if w.Job == nil {
		return nil
	}
	job := *w.Job
	job.Template, w.Job = objects.Test(c.Rules, c.Step.Ref.Namespace, job.Template), &job
	return NewRun(p, w, "canary-", "it tests the canary")
}

// CanaryPodsToCome returns how many more pods a step's canary gets by its last step.
func (p *Plan) CanaryPodsToCome(s *Step) int64 {
	i := slices.IndexFunc(p.Canaries, func(c *Canary) bool { return c.Step == s })
	if i < 0 {
		return 0
	}
	var most, present int32
	for _, step := range p.Canaries[i].Rules.Steps {
		most = max(most, objects.Replicas(p.Canaries[i].Rules, p.Canaries[i].Replicas, step.Weight))
	}
	switch state := p.History().Ledger.Canary; {
	case !state.IsActive():
	case p.ResumesCanary && !state.IsOpen():
		return 0
	default: // those of a canary that is aborted first make room
		for _, service := range state.Services {
			if service.Name == s.Workload {
				present = service.Pods
			}
		}
	}
	return int64(most - present)
}

// meetCanary decides what becomes of a canary that the history has. It comes before the steps are examined.
func meetCanary(p *Plan) error {
	h := p.History()
	state := h.Ledger.Canary
	if state == nil {
		return nil
	}
	same := p.Policy.Canary == engine.CanaryIfAsked && h.Ledger.Digest == p.Desired.Digest && h.Latest.State != history.Failed
	switch {
	case same || p.Policy.Canary == engine.CanaryResume:
		if err := p.ResumeCanary(); err != nil {
			return err
		}
		for _, c := range p.Canaries {
			if state.IsOpen() {
				p.Findings.Add(c.Step.Finding(engine.Effect, diag.Restarts, "after its canary, which is at step %d of %d", state.Step+1, p.CanaryRules().Steps()))
			}
		}
	case !state.IsActive() && !state.Rolled && p.Policy.Prune == engine.PruneCreated:
		// An abort must not restart the stable pods, even to undo an edit by hand.
		for _, service := range state.Services {
			if ref := p.Desired.Workload(service.Name).Ref; p.Step(ref) != nil && p.Snapshot.Live.Objects[ref] != nil {
				p.Step(ref).Skipped = true
			}
		}
	case !state.IsActive():
	case p.Policy.NewRevision || p.Policy.KeepObjects:
		p.AbortsCanary = true
		f := engine.Warning.Of(diag.CanaryAborted, "the canary of revision %d is aborted first", h.Latest.Number)
		if state.Rolled && !p.Policy.FromHistory {
			f.Message += "; its promotion has begun to replace the stable pods, and that is not undone"
		}
		p.Findings.Add(f)
		if stable, err := p.ReadStable(); err == nil { // the abort reports an error
			p.skipSteered(stable)
		}
	case p.Policy.Prune == engine.PruneCreated:
		for _, s := range p.Steps {
			s.Skipped = slices.Contains(state.Traffic, s.Ref)
		}
	}
	return nil
}

// ResumeCanary takes the plan's canaries from the history. The desired state must be the latest revision's.
func (p *Plan) ResumeCanary() (err error) {
	h := p.History()
	state := h.Ledger.Canary
	if p.Stable, err = p.ReadStable(); err != nil {
		return err
	}
	for _, service := range state.Services {
		w := p.Desired.Workload(service.Name)
		if w.Canary == nil || p.Step(w.Ref) == nil {
			return h.Latest.Damaged("its canary is of a service that has none")
		}
		p.addCanary(p.Step(w.Ref), service.Replicas)
	}
	p.skipSteered(p.Stable)
	p.ResumesCanary = true
	return nil
}

// skipSteered leaves out the Services and routes that differ only by a canary's weights. It takes those out itself.
func (p *Plan) skipSteered(stable *desired.State) {
	state, was := p.History().Ledger.Canary, stable.ByRef()
	for _, ref := range state.Traffic {
		if s := p.Step(ref); s != nil && state.IsActive() && was[ref] != nil && was[ref].Digest == s.Digest && !s.replace {
			s.Skipped = true
		}
	}
}

func (p *Plan) addCanary(s *Step, replicas int32) *Canary {
	c := &Canary{Step: s, Rules: p.Desired.Workload(s.Workload).Canary, Replicas: replicas}
	for _, o := range p.Stable.Objects {
		if o.Workload == s.Workload {
			c.Stable = append(c.Stable, o.Manifest)
		}
	}
	for _, other := range p.Steps {
		if other.Workload == s.Workload {
			c.Next = append(c.Next, other.Manifest)
		}
	}
	p.Canaries = append(p.Canaries, c)
	return c
}

// planCanaries finds the services that ask for a canary and get new pods.
func planCanaries(p *Plan) (err error) {
	if p.Policy.Canary != engine.CanaryIfAsked || p.ResumesCanary || p.History().LastGood() == nil {
		return nil
	}
	for _, w := range p.Desired.Workloads {
		s := p.Step(w.Ref)
		if w.Canary == nil || s == nil || !s.Is(kinds.Deployment) || !s.Writes() || s.Action != Create && s.Restarts() == 0 {
			continue
		}
		if p.Stable == nil {
			if p.Stable, err = p.ReadStable(); err != nil {
				return err
			}
		}
		if why := whyNoCanary(p.Stable, s); why != "" {
			p.Findings.Add(s.Finding(engine.Effect, diag.NoCanary, "takes no canary, since %s", why))
			continue
		}
		c := p.addCanary(s, int32(fields.Number(s.Live, "spec", "replicas")))
		p.Findings.Add(s.Finding(engine.Effect, diag.Restarts, "after a canary (%s)", stepsOf(c.Rules)))
		if c.Rules.Metrics == nil {
			p.Findings.Add(s.Finding(engine.Warning, diag.CanaryUnjudged, "its canary has no request counters, so its pods and its test alone decide").
				About(s.Ref, p.Desired.Locate(s.Object, "", "rollout", "canary")).Cured("name a Prometheus under metrics, to compare errors too"))
		}
	}
	return nil
}

// whyNoCanary returns why a service has no stable version to compare with, if so. A few pods that
// are not ready are no reason: an autoscaler may just have added them.
func whyNoCanary(stable *desired.State, s *Step) string {
	replicas, was := fields.Number(s.Live, "spec", "replicas"), stable.ByRef()[s.Ref]
	switch {
	case s.Action == Create:
		return "no version of it runs under this name"
	case s.Action != Update:
		return "it is not updated in place"
	case was == nil || stable.Workload(s.Workload).Canary == nil ||
		fields.Text(s.Live, "spec", "template", "metadata", "labels", render.LabelTrack) != render.TrackStable:
		return "this is the deploy that first asks for one"
	case was.Digest == s.Digest:
		return "it returns to the last good revision"
	case s.Entry.Digest != was.Digest && (s.Entry.Digest != "" || !sameImages(s.Live, was.Manifest)):
		return "its pods are not those of the last good revision"
	case replicas == 0 || fields.Number(s.After, "spec", "replicas") == 0:
		return "it has no replicas"
	case fields.Number(s.Live, "status", "updatedReplicas") < fields.Number(s.Live, "status", "replicas"):
		return "an earlier rollout has not finished"
	case 2*fields.Number(s.Live, "status", "readyReplicas") < replicas:
		return "its pods are not healthy"
	}
	return ""
}

func sameImages(a, b *unstructured.Unstructured) bool {
	return slices.EqualFunc(pods.Containers(pods.Of(a)), pods.Containers(pods.Of(b)), func(a, b corev1.Container) bool { return a.Image == b.Image })
}

func stepsOf(c *render.Canary) string {
	words := make([]string, len(c.Steps))
	for i, step := range c.Steps {
		if words[i] = fmt.Sprintf("%d%%", step.Weight); step.Confirm {
			words[i] = "confirm"
		}
	}
	return strings.Join(words, ", ")
}

// isCanarys reports whether an object is one that a canary removes itself.
func isCanarys(p *Plan, ref render.Ref) bool {
	state := p.History().Ledger.Canary
	return state.IsActive() && slices.Contains(state.Temporary, ref) && (p.Policy.Prune != engine.PruneAll || p.AbortsCanary)
}

// DuringCanary returns what the cluster is to hold in the recorded phase, for the verbs that work on
// what runs. The plan must resume the canary.
func (p *Plan) DuringCanary() (*desired.State, error) {
	h := p.History()
	state, stable := h.Ledger.Canary, p.Stable.ByRef()
	shown := desired.New(p.Stable.Stage, p.Stable.Workloads)
	shown.Groups, shown.Hooks, shown.RuntimeSecrets = p.Stable.Groups, p.Stable.Hooks, p.Stable.RuntimeSecrets
	seen := map[render.Ref]bool{}
	add := func(o *desired.Object) {
		if !seen[o.Ref] {
			seen[o.Ref], shown.Objects = true, append(shown.Objects, o)
		}
	}
	for i, c := range p.Canaries {
		set, err := c.Versions().At(state.Services[i].Position())
		if err != nil {
			return nil, err
		}
		for _, manifest := range slices.Concat(set.Traffic, set.Canary) {
			ref := engine.RefOf(manifest)
			if leaving := state.Task == canary.Remove && slices.Contains(state.Temporary, ref); !leaving && h.Entries[ref].Ref == ref {
				add(&desired.Object{Manifest: manifest, Ref: ref, Workload: c.Step.Workload})
			}
		}
	}
	for _, o := range p.Desired.Objects {
		if entry, known := h.Entries[o.Ref]; entry.Digest == o.Digest || known && entry.Digest == "" && state.Rolled {
			add(o)
		} else if stable[o.Ref] != nil {
			add(stable[o.Ref])
		}
	}
	for _, o := range p.Stable.Objects {
		add(o)
	}
	return shown, nil
}
