// Package release puts a rendered app on a cluster and keeps its history there.
//
// Make a [Client] with [New]. [Client.Plan] says what a deploy would change and what would stop it.
// [Client.Deploy] plans, takes the app's lock, records a revision, applies the objects in order,
// follows them and prunes; if a workload or job that it changed fails, it puts the last good revision
// back. The other methods need no description, only an [App]: they work from the stored history.
//
// Nothing here prints. Progress is one stream of [Event] values, given to [Options.OnEvent]. What
// happened is returned as an [Outcome], also beside an error. Errors that a caller may act on have
// types: [BlockedError], [FailedError], [ManagedError] and [HistoryError]. No plan, event, outcome or
// error holds a value of the app's Secrets.
//
// Cancelling the context stops an operation cleanly: that is recorded, the lock is freed and nothing
// is rolled back. A process that is killed leaves a lock that expires by itself. Either way the next
// deploy goes on from there, and attaches to a job that is still running.
package release
