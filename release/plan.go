package release

import (
	"slices"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/render"
)

// Plan is what an operation would do, and what would stop it.
type Plan struct {
	App       string `json:"app"`
	Namespace string `json:"namespace"`
	Stage     string `json:"stage,omitempty"`
	// Revision is the one that the cluster is at, or the one given to [Client.Compare]. It is nil
	// for an app without history.
	Revision *Revision `json:"revision,omitempty"`
	// Goal is the revision that [Client.PlanRollback] would return to.
	Goal *Revision `json:"goal,omitempty"`
	// Changes are in the order in which they would be made, deletions last.
	Changes []Change `json:"changes"`
	// Unchanged counts the objects that stay as they are.
	Unchanged int `json:"unchanged"`
	// Jobs are the `before` and `after` jobs and the hooks that would run.
	Jobs []JobRun `json:"jobs,omitempty"`
	// Canaries names the services that take a canary.
	Canaries []string `json:"canaries,omitempty"`
	// Problems stop the operation before its first write.
	Problems []Problem `json:"problems,omitempty"`
	// Warnings stop nothing.
	Warnings []Problem `json:"warnings,omitempty"`
	// Unchecked says what could not be found out beforehand.
	Unchecked []Problem `json:"unchecked,omitempty"`
	// Risks are reasons why the plan needs an explicit yes, such as "removes 4 of the app's 5 workloads".
	Risks []string `json:"risks,omitempty"`
	// RiskDetails has each of the Risks with its code, and its position and cure where there are any.
	RiskDetails []Problem `json:"riskDetails,omitempty"`
}

// HasChanges reports whether the plan changes an object or runs a job.
func (p *Plan) HasChanges() bool { return len(p.Changes) > 0 || len(p.Jobs) > 0 }

// Err returns a *[BlockedError] if the plan has problems, and otherwise nil.
func (p *Plan) Err() error {
	if len(p.Problems) == 0 {
		return nil
	}
	return &BlockedError{Problems: slices.Clone(p.Problems)}
}

// Action is what happens to an object.
type Action string

// The actions of a plan.
const (
	Create  Action = "create"
	Update  Action = "update"
	Adopt   Action = "adopt"   // take over an object that was not this app's, and update it
	Replace Action = "replace" // delete the object and create it anew
	Delete  Action = "delete"
	Disown  Action = "disown" // remove the app's ownership labels and leave the object in place
)

// Change is one object's part of a plan.
type Change struct {
	Action Action     `json:"action"`
	Object render.Ref `json:"object"`
	// Workload names the service or job that the object belongs to, if any.
	Workload string `json:"workload,omitempty"`
	// Part names its chart or named group, if any.
	Part     string        `json:"part,omitempty"`
	Position diag.Position `json:"position,omitzero"`
	// Fields are the differences. A new object has none, except that a generated config or secret
	// is compared with the one that it succeeds.
	Fields []FieldChange `json:"fields,omitempty"`
	// Steps are patches that must come first, such as "hands over its 5 replicas, without scaling".
	Steps []string `json:"steps,omitempty"`
	// Effects say what follows, such as "restarts 3 pods".
	Effects []string `json:"effects,omitempty"`
	// Generated marks a ConfigMap or Secret that is named after its content.
	Generated bool `json:"generated,omitempty"`
}

// FieldChange is one difference within an object.
type FieldChange struct {
	// Path is such as spec.template.spec.containers[api].image.
	Path string `json:"path"`
	// Before and After are the values: text as it is, perhaps of several lines, and anything else
	// as JSON. Empty means that the field is absent; an empty text is `""`. A Secret's value is
	// "(secret)". They are not escaped for a terminal.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
	// Drift marks a field that was edited or removed by hand, and Editor names the field manager
	// that did it, such as "kubectl-edit", where that is known.
	Drift  bool   `json:"drift,omitempty"`
	Editor string `json:"editor,omitempty"`
}

// JobRun is a run of a job, planned or past.
type JobRun struct {
	Name string `json:"name"`
	// When is "before", "during" or "after".
	When         string `json:"when,omitempty"`
	Irreversible bool   `json:"irreversible,omitempty"`
	// Hook is the event, such as "pre-upgrade", if this is a Helm hook. Its Name is then Kind/name,
	// and Part names its chart or group, if it has one.
	Hook string `json:"hook,omitempty"`
	Part string `json:"part,omitempty"`
	// Reason says why a planned job runs, such as "it has not run yet".
	Reason string `json:"reason,omitempty"`
	// State is empty in a plan, and otherwise "started", "succeeded" or "failed".
	State string `json:"state,omitempty"`
}

// Problem is something that a plan found.
type Problem struct {
	// Code names its kind, and never changes. The Message may be reworded.
	Code diag.Code `json:"code,omitempty"`
	// Object is zero for what concerns the app as a whole.
	Object   render.Ref    `json:"object,omitzero"`
	Position diag.Position `json:"position,omitzero"`
	Message  string        `json:"message"`
	// Cure says what to do. It may be empty, or end in lines to copy.
	Cure string `json:"cure,omitempty"`
	// Remedy is the cure as a value, where it is a flag, a key or a command.
	Remedy diag.Remedy `json:"remedy,omitzero"`
}

// String returns "file:line:column: Kind/name: message; cure", and below that any lines to copy.
func (p Problem) String() string {
	cure, lines, _ := strings.Cut(p.Cure, "\n")
	finding := diag.Finding{Position: p.Position, Message: p.Message, Cure: cure}
	if p.Object.Kind != "" {
		finding.Message = p.Object.String() + ": " + p.Message
	}
	text := finding.Error()
	for line := range strings.Lines(lines) {
		text += "\n    " + diag.Printable(strings.TrimSuffix(line, "\n"))
	}
	return text
}
