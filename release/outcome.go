package release

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/engine/apply"
	"github.com/berth/berth/render"
	"github.com/berth/berth/rollout"
)

// State is how an operation, and so its revision, has ended.
type State string

// The states of revisions and outcomes.
const (
	// Pending is a revision that is being deployed, or whose process was killed.
	Pending State = "pending"
	// Paused is a revision whose canaries keep their weight until a person decides.
	Paused State = "paused"
	// Succeeded is an operation that reached its end, and a good revision.
	Succeeded State = "succeeded"
	// Failed means that whatever was changed is still in place.
	Failed State = "failed"
	// RolledBack means that a deploy failed and the last good revision is back, and healthy.
	RolledBack State = "rolled-back"
	// Interrupted means that the operation was stopped on its way.
	Interrupted State = "interrupted"
	// Unchanged is an outcome only: there was nothing to do, and nothing was written.
	Unchanged State = "unchanged"
)

// Revision is one entry of an app's history. Number 0 holds what was there before an adoption.
type Revision struct {
	App       string    `json:"app"`
	Namespace string    `json:"namespace"`
	Number    int       `json:"number"`
	State     State     `json:"state,omitempty"`
	Stage     string    `json:"stage,omitempty"`
	Time      time.Time `json:"time,omitzero"`
	User      string    `json:"user,omitempty"`
	Commit    string    `json:"commit,omitempty"`
	Manager   string    `json:"manager,omitempty"`
	// Dirty says that the checkout had edits that are not in the Commit.
	Dirty bool `json:"dirty,omitempty"`
	// Message is the deployer's.
	Message string `json:"message,omitempty"`
	// Changed is zero in a revision from before berth recorded it.
	Changed Changed `json:"changed,omitzero"`
	// Note says how the revision came about if not by a plain deploy, such as "rollback to 7".
	Note string `json:"note,omitempty"`
	// Cause says why it did not succeed.
	Cause string `json:"cause,omitempty"`
	// Jobs are those that it started or attached to.
	Jobs []JobRun `json:"jobs,omitempty"`
	// Current marks the revision that the cluster is at.
	Current bool `json:"current,omitempty"`
	// Unreadable says why nothing more is known of a damaged revision, or one of a newer format.
	Unreadable string `json:"unreadable,omitempty"`
}

// Outcome is what an operation did. It is returned beside a [FailedError] and after an
// interruption, and is nil if the operation stopped at its plan or its lock.
type Outcome struct {
	App       string `json:"app"`
	Namespace string `json:"namespace"`
	State     State  `json:"state"`
	// Revision is the one that the operation recorded or, if it recorded none, the current one.
	Revision *Revision `json:"revision,omitempty"`
	// Plan is the one that was carried out. A run of a job has none.
	Plan     *Plan     `json:"plan,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
	// Jobs are those that were started or attached to. A rollback does not undo them.
	Jobs []JobRun `json:"jobs,omitempty"`
	// Canary is how the canaries stood last, if the revision has any.
	Canary *Canary `json:"canary,omitempty"`
	// RolledBackTo is the revision that is back, if the State is RolledBack.
	RolledBackTo *Revision `json:"rolledBackTo,omitempty"`
	// NotRolledBack says why a failed deploy is still in place, and the command to undo it if there is one.
	NotRolledBack string `json:"notRolledBack,omitempty"`
	// NotRolledBackCode is that reason as a code, and Remedy holds the command.
	NotRolledBackCode diag.Code   `json:"notRolledBackCode,omitempty"`
	Remedy            diag.Remedy `json:"remedy,omitzero"`
	// Unready names, as the Workload of an [Event] does, what was not ready before and was not
	// changed. It was not waited for. What has failed outright is among the Failures too.
	Unready []string `json:"unready,omitempty"`
	// Kept lists what the app no longer has and is still there: data, and what is in use or annotated to be kept.
	Kept []render.Ref `json:"kept,omitempty"`
	// Inventory lists the objects that the app has now. Each bears the label [render.LabelApp].
	Inventory []Item    `json:"inventory,omitempty"`
	Started   time.Time `json:"started"`
	Finished  time.Time `json:"finished"`
}

// Item is an object of an app, with what it takes to watch it.
type Item struct {
	render.Ref
	Version  string `json:"version"`
	Resource string `json:"resource"`
}

// GroupVersionResource returns where the API serves the object.
func (i Item) GroupVersionResource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: i.Group, Version: i.Version, Resource: i.Resource}
}

// Failure is a workload or job that did not become ready, or a write that the cluster refused.
type Failure struct {
	// Workload is as in an [Event].
	Workload string     `json:"workload,omitempty"`
	Object   render.Ref `json:"object,omitzero"`
	// Diagnosis is never nil. Its Position is filled where the description is known. For a
	// refused write its Cause is [ApplyFailed].
	Diagnosis *rollout.Diagnosis `json:"diagnosis"`
	// Was is what the key at fault held before this deploy, such as "1.4.2", if it changed.
	Was string `json:"was,omitempty"`
	// Unchanged marks a workload that this operation did not touch.
	Unchanged bool `json:"unchanged,omitempty"`
}

// ApplyFailed is the cause of a [Failure] in which the cluster refused a request after the plan had passed.
const ApplyFailed = apply.ApplyFailed

// Status is how an app is doing.
type Status struct {
	App       string `json:"app"`
	Namespace string `json:"namespace"`
	// Only is the name that [Client.StatusOf] was given. All else is then about that workload alone.
	Only string `json:"only,omitempty"`
	// Healthy means that all of Workloads are ready. Custom resources are among them.
	Healthy bool `json:"healthy"`
	// Health also tells a rollout that is under way from one in trouble.
	Health Health `json:"health"`
	// Revision is the current one, and Latest a later one that failed and was rolled back, if any.
	Revision  *Revision        `json:"revision"`
	Latest    *Revision        `json:"latest,omitempty"`
	Workloads []WorkloadStatus `json:"workloads"`
	// Canary is set while one is in progress. The Workloads are then the stable ones, and the canaries.
	Canary *Canary `json:"canary,omitempty"`
	// Drift lists the objects that were edited (Update) or deleted (Create) by hand, as the changes
	// that would put them back.
	Drift []Change `json:"drift,omitempty"`
	// Additions are what people have added to pod templates. [DeployOptions.RevertEdits] removes them.
	Additions []Addition `json:"additions,omitempty"`
	Inventory []Item     `json:"inventory,omitempty"`
}

// Addition is a field or list item of a pod template that the description does not have.
type Addition struct {
	Object render.Ref `json:"object"`
	// Path is as in a [FieldChange], and Editor is the field manager, such as "kubectl-set".
	Path   string `json:"path"`
	Editor string `json:"editor"`
}

// WorkloadStatus is how a service, a scheduled job or a workload under `objects` is doing.
type WorkloadStatus struct {
	// Name is as the Workload of an [Event].
	Name   string     `json:"name"`
	Object render.Ref `json:"object"`
	rollout.Status
	Images []string `json:"images,omitempty"`
	// Addresses are its routes' URLs, then its Services' host:port pairs.
	Addresses []string `json:"addresses,omitempty"`
	// ScaledTo is the replicas that [Client.Scale] has set, if it has.
	ScaledTo *int32 `json:"scaledTo,omitempty"`
	// Selector selects its pods, in the form of a label selector. A CronJob has none.
	Selector string `json:"selector,omitempty"`
	// OldServing counts the available pods of earlier revisions, which Ready leaves out.
	OldServing int32 `json:"oldServing,omitempty"`
	// Schedule is set for a CronJob that exists. Its State is then Failed if its last run has failed, or one cannot start.
	Schedule *Schedule `json:"schedule,omitempty"`
	// Pods and Events are set only by [Client.StatusOf]. The Events are the latest few, oldest first.
	Pods   []PodStatus    `json:"pods,omitempty"`
	Events []WarningEvent `json:"events,omitempty"`
}
