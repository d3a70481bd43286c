package release

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/engine/apply"
	"github.com/berth/berth/internal/engine/desired"
	"github.com/berth/berth/internal/engine/history"
	"github.com/berth/berth/internal/engine/plan"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/render"
	"github.com/berth/berth/rollout"
)

// reporter turns the engine's progress into events, one at a time and without secret values. It is an [apply.Reporter].
type reporter struct {
	app          engine.App
	onEvent      func(Event)
	clusterFlags string
	secrets      redact.Secrets

	mu     sync.Mutex // held while an event is delivered
	warned map[string]bool
}

func (r *reporter) emit(e Event) {
	if r.onEvent == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	e.Time = time.Now()
	r.onEvent(e)
}

// isNews reports whether a warning has not been given yet, and counts it as given.
func (r *reporter) isNews(name, message string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := name + "\n" + message
	known := r.warned[key]
	r.warned[key] = true
	return !known
}

func (r *reporter) Warning(name string, ref render.Ref, message string) {
	if message = r.Printable(message); r.isNews(name, message) {
		r.emit(Event{Type: EventWarning, Workload: name, Object: ref, Message: message})
	}
}

func (r *reporter) Applied(workload string, ref render.Ref, action plan.Action) {
	r.emit(Event{Type: EventApplied, Workload: workload, Object: ref, Action: Action(action)})
}

func (r *reporter) Progress(name string, ref render.Ref, status rollout.Status) {
	r.emit(Event{Type: EventProgress, Workload: name, Object: ref, Status: &status})
}

func (r *reporter) Log(name string, ref render.Ref, line string) {
	r.emit(Event{Type: EventLog, Workload: name, Object: ref, Message: line})
}

func (r *reporter) Failed(f apply.Failure) {
	r.emit(Event{Type: EventFailed, Workload: f.Workload, Object: f.Object, Failure: new(Failure(f))})
}

func (r *reporter) Printable(text string) string { return diag.Printable(r.secrets.Mask(text)) }

func (r *reporter) Command(command string) string {
	return diag.Printable(strings.TrimSpace(command + " " + r.clusterFlags))
}

// cureOf returns the cure of a revision that cannot be read, with the cluster named in its command.
func (r *reporter) cureOf(damage *history.Error) string {
	if damage.Command == "" {
		return damage.Cure
	}
	return r.Command(damage.Cure)
}

// learn notes a state's secret values, to mask them.
func (r *reporter) learn(state *desired.State) {
	r.secrets.Sensitive(state.Sensitive...)
	for _, o := range slices.Concat(state.Objects, state.Hooks) {
		r.secrets.Learn(o.Manifest)
	}
}

// disclose names what the app shows anyway, such as its images, so that it is not masked.
func (r *reporter) disclose(state *desired.State) {
	var bodies [][]byte
	for _, o := range state.Objects {
		if !o.Is(kinds.Secret) {
			bodies = append(bodies, o.Stored().Manifest)
		}
	}
	r.secrets.Disclose(bodies)
}

// suggest returns a berth command for this app and cluster.
func (r *reporter) suggest(words ...string) string {
	return r.Command(appCommand(r.app, words...))
}

func (r *reporter) refuse(problem engine.Finding) error {
	return &BlockedError{Problems: []Problem{r.problem(problem)}}
}
