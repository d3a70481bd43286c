// Package history keeps an app's revisions in Secrets, in the format that docs/history.md describes.
//
// A revision has three layers. Its [Summary] is in an annotation, so one list of metadata gives the
// [Index] of all. Its [Ledger] says what is in the cluster and which jobs have run; each revision
// carries it forward, so only the latest need be read. Its [Content] holds the objects and never changes.
package history

import (
	"encoding/json"
	"time"

	"github.com/berth/berth/internal/canary"
	"github.com/berth/berth/internal/hooks"
	"github.com/berth/berth/internal/pods"
	"github.com/berth/berth/render"
)

// Format is the version of the stored format.
const Format = 1

// Keep is how many revisions are kept, beside the last good one.
const Keep = 10

// The states of a revision, and of a job's run.
const (
	Pending     = "pending"
	Paused      = "paused"
	Started     = "started"
	Succeeded   = "succeeded"
	Failed      = "failed"
	RolledBack  = "rolled-back"
	Interrupted = "interrupted"
)

// Summary is the readable part of a revision. It holds no secret.
type Summary struct {
	State   string    `json:"state"`
	Stage   string    `json:"stage,omitempty"`
	Time    time.Time `json:"time"`
	User    string    `json:"user,omitempty"`
	Commit  string    `json:"commit,omitempty"`
	Manager string    `json:"manager,omitempty"`
	Note    string    `json:"note,omitempty"`
	Cause   string    `json:"cause,omitempty"`
	Jobs    []Job     `json:"jobs,omitempty"`
	// SameContent marks a revision that only scales the one before. A rollback passes over it.
	SameContent bool `json:"sameContent,omitempty"`
	// Message is the deployer's. Dirty says that the checkout had edits beyond the Commit.
	Message string  `json:"message,omitempty"`
	Dirty   bool    `json:"dirty,omitempty"`
	Changed Changed `json:"changed,omitzero"`
	// ID is random. It tells the writer's own revision from a rival's, and names the parts.
	ID string `json:"id"`
	// Parts is the number of further Secrets that hold the content, if it is too big for this one.
	Parts int `json:"parts,omitempty"`
}

// Job is a job that a revision started or attached to.
type Job struct {
	Name         string `json:"name"`
	When         string `json:"when,omitempty"`
	Irreversible bool   `json:"irreversible,omitempty"`
	State        string `json:"state"`
}

// Content is what a revision deploys.
type Content struct {
	Objects   []Object          `json:"objects"`
	Workloads []render.Workload `json:"workloads,omitempty"`
	// Groups are the charts and named groups. Hooks are theirs, and those among the other objects.
	Groups []Group  `json:"groups,omitempty"`
	Hooks  []Object `json:"hooks,omitempty"`
	// RuntimeSecrets are declared as made at run time.
	RuntimeSecrets []render.Ref `json:"runtimeSecrets,omitempty"`
	// Adopted holds the objects that this revision took over, as they were before.
	Adopted []Object `json:"adopted,omitempty"`
	// Sensitive are the secret values that stand as plain text in the rest, for readers to mask.
	Sensitive []string `json:"sensitive,omitempty"`
}

// Group is a chart or a named group.
type Group struct {
	render.Group
	// Release is zero unless the group is a chart.
	Release Release `json:"release,omitzero"`
}

// Release is what a chart's templates were told of their release.
type Release struct {
	// Name is namespace/name. A chart with another is installed anew.
	Name string `json:"name"`
	// Inputs sums up the chart's files, values, name and namespace.
	Inputs string `json:"inputs"`
	// Revision rises each time that the Inputs change.
	Revision int `json:"revision"`
	// FromHelm says that Helm has installed the release, and may have left hooks behind.
	FromHelm bool `json:"fromHelm,omitempty"`
}

// Object is an object as it is applied. A generated Secret has no data.
type Object struct {
	Workload string `json:"workload,omitempty"`
	Group    string `json:"group,omitempty"`
	// Base is the name without its suffix, if the object is generated.
	Base     string          `json:"base,omitempty"`
	Manifest json.RawMessage `json:"manifest"`
}

// Ledger is what is known of the cluster as of a revision.
type Ledger struct {
	// Digest sums up the content that the cluster is at, or is being brought to.
	Digest    string         `json:"digest"`
	Inventory []Entry        `json:"inventory"`
	Runs      map[string]Run `json:"runs,omitempty"`
	// Irreversible is the last such job that was started.
	Irreversible *Start `json:"irreversible,omitempty"`
	// Writers are the images that have run on the app's claims. A reader that does not know the field loses only this.
	Writers []Writer `json:"writers,omitempty"`
	// Groups says how each chart, and each group with hooks, stands. Objects in no group have the empty name.
	Groups map[string]GroupState `json:"groups,omitempty"`
	// Canary is set from the start of a revision's canaries to the revision's end.
	Canary *canary.State `json:"canary,omitempty"`
}

// GroupState is how a chart or group stands.
type GroupState struct {
	// Digest sums up its objects and hooks in the last good revision. It is empty if that lacks the group.
	Digest  string  `json:"digest,omitempty"`
	Release Release `json:"release,omitzero"`
	// DeleteHooks says that it has some there.
	DeleteHooks bool `json:"deleteHooks,omitempty"`
	// Begun says that a deploy has set out to run its hooks, and has not ended well.
	Begun bool `json:"begun,omitempty"`
	// Ran holds the events whose hooks have succeeded since then, each with the digest that they ran for.
	Ran map[hooks.Event]string `json:"ran,omitempty"`
}

// Writer says that an image has run with a claim mounted for writing.
type Writer struct {
	Namespace string       `json:"namespace"`
	Claim     pods.Storage `json:"claim"`
	Image     string       `json:"image"`
	// Path is where it had the claim mounted.
	Path string `json:"path,omitempty"`
	// Revision is the last one in which it is known to have run.
	Revision int `json:"revision"`
	// Proven says that it has been part of a good revision.
	Proven bool `json:"proven,omitempty"`
	// LeftBy is a later revision that was allowed to start a workload on an empty volume in the claim's place.
	LeftBy int `json:"leftBy,omitempty"`
}

// RanOn reports whether a claim is the writer's, or one of them.
func (w Writer) RanOn(claim render.Ref) bool {
	return w.Namespace == claim.Namespace && w.Claim.Includes(claim.Name)
}

// Entry is an object that may exist because of some revision.
type Entry struct {
	render.Ref
	Version string `json:"version"`
	// Digest sums up what was last applied, and Fields the set of fields that this gave berth.
	// Both are empty while it is not known whether an apply arrived.
	Digest string `json:"digest,omitempty"`
	Fields string `json:"fields,omitempty"`
	// Good is the last good revision that has the object, if any.
	Good *int `json:"good,omitempty"`
	// Base is as in [Object].
	Base string `json:"base,omitempty"`
	// Retired marks an object that the app no longer has and that was left in place.
	Retired bool `json:"retired,omitempty"`
	// Unproven marks a change whose rollout has had no verdict.
	Unproven bool `json:"unproven,omitempty"`
	// Adopted marks an object that was there before berth.
	Adopted bool `json:"adopted,omitempty"`
	// Scale is set while `berth scale` overrides the workload's replicas.
	Scale *Scale `json:"scale,omitempty"`
}

// Scale is replicas that hold for as long as the description says what it did when they were set.
type Scale struct {
	Replicas int64 `json:"replicas"`
	// Described is -1 if the description said none.
	Described int64 `json:"described"`
}

// Run is the last run of a job.
type Run struct {
	// Job names the Job object. It is recorded before that is made.
	Job         string `json:"job"`
	State       string `json:"state"`
	Fingerprint string `json:"fingerprint"`
	// Digest is that of the content that it ran for.
	Digest string `json:"digest,omitempty"`
	// TTL is how many seconds the Job stays once its outcome is recorded.
	TTL int32 `json:"ttl"`
	// Succeeded is the fingerprint of the last successful run, and Image its image.
	Succeeded string `json:"succeeded,omitempty"`
	Image     string `json:"image,omitempty"`
}

// Start says which revision started a job.
type Start struct {
	Job      string `json:"job"`
	Revision int    `json:"revision"`
}
