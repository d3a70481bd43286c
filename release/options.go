package release

import (
	"context"
	"time"

	"github.com/berth/berth/render"
	"github.com/berth/berth/rollout"
)

// App names a deployed app.
type App struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// String returns namespace/name.
func (a App) String() string { return a.Namespace + "/" + a.Name }

// Options are what all operations that write have in common. The zero value is ready to use.
type Options struct {
	// Timeout bounds the plan, the wait for the lock, the rollout and an automatic rollback, each on
	// its own; the last gets a minute at least. Zero means ten minutes, plus the longest timeout that
	// a service or job sets.
	Timeout time.Duration
	// Parallel bounds how many existing workloads roll at once. Zero means 10.
	Parallel int
	// Patience says how long a rollout's troubles may last.
	Patience rollout.Patience

	// OnEvent receives progress. Calls never overlap and none comes after the method has returned.
	// The operation waits for each, so it should be quick.
	OnEvent func(Event)
	// Confirm is asked, after the [EventPlanned], about a plan that deletes or replaces something or
	// has [Plan.Risks]. Without it such a plan goes ahead, unless it has Risks.
	Confirm func(context.Context, *Plan) (bool, error)
	// Yes accepts any plan, Risks included, without asking.
	Yes bool

	// AllowMetrics, if set, is asked before a canary reads a Prometheus or its token. An error is a
	// problem of the plan, with the code address-not-allowed.
	AllowMetrics func(render.Metrics) error
	// Decide, if set, is asked every few seconds what to do with a revision's canaries at a [Canary.Step], until
	// they are promoted or aborted. Its answer holds for that step alone. Empty leaves it to the steps,
	// and so does an unknown answer, with a warning.
	Decide func(revision, step int) Decision

	// Manager names who manages the app, in words that complete "it is managed by", such as "the
	// operator". Empty stands for people, by the command line or a program. It is recorded, and an
	// app whose history names another manager is refused with a [ManagedError].
	Manager string
	// TakeOver makes Manager the app's manager, whoever was before.
	TakeOver bool
	// User is recorded in the history and shown to those who wait for the lock. Empty means the
	// name under which the cluster knows the caller.
	User string
}

// DeployOptions adjust [Client.Plan] and [Client.Deploy].
type DeployOptions struct {
	Options
	// Adopt takes over objects that exist and are not this app's, or are another stage's.
	Adopt bool
	// Replace lists objects, as KIND/NAME, to delete and create anew.
	Replace []string
	// DeleteData lets pruning and Replace delete the claims that no workload mounts, and the
	// namespaces and CRDs that berth created and nothing else uses.
	DeleteData bool
	// RevertEdits removes what people have added to pod templates, which a deploy otherwise reports and leaves.
	RevertEdits bool
	// Only names the services, jobs, charts and groups to deploy, each with the configs, secrets and claims
	// that it uses and the jobs that come from it. All else stays as the current revision has it.
	Only []string
	// Reset ends what [Client.Scale] has set.
	Reset bool
	// NoCanary rolls all services at once, as for a hotfix. A canary in progress is aborted first.
	NoCanary bool
	// NoRollback leaves a failed deploy in place, for inspection. A canary that fails is removed all the same.
	NoRollback bool
	// Commit is the git commit of the description, for the history.
	Commit string
	// Dirty says that the checkout has edits that are not in the Commit.
	Dirty bool
	// Message says why, for the history, in at most [LongestMessage] bytes. A deploy that changes nothing records none.
	Message string
}

// RollbackOptions adjust [Client.Rollback].
type RollbackOptions struct {
	Options
	// Revision is the one to return to. Nil means the last good one if a failed or interrupted
	// deploy is still in place, and otherwise the good one before the current.
	Revision *int
	// Force rolls back past an irreversible job or a new image that has written to a claim, or to
	// a revision that never succeeded.
	Force bool
	// Only is as in [DeployOptions]. Without a Revision, it goes to the last good one in which that part was different.
	Only []string
	// WithSecrets brings back that revision's secret values too, in place of today's.
	WithSecrets bool
	// Replace lists objects, as KIND/NAME, to delete and create anew.
	Replace []string
}

// DeleteOptions adjust [Client.Delete].
type DeleteOptions struct {
	Options
	// KeepObjects lets go of the app and leaves it running: only its ownership labels and history are removed.
	KeepObjects bool
	// NoHooks runs no delete hook.
	NoHooks bool
	// DeleteData also deletes the claims that no other workload mounts, and the namespaces and CRDs
	// that berth created and nothing else uses.
	DeleteData bool
}
