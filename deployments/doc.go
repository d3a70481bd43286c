// Package deployments is a typed client for programs, such as operators, that manage Deployments
// of their own. It needs no description and keeps no history; for those, see package release.
//
// A [Client] changes a Deployment in three ways. All leave other writers' fields alone, are retried
// on conflict, skip a write that they can tell is idle, and say whether anything changed:
//
//   - Update merges what you want into what is there, and removes nothing that you leave out.
//   - Patch also takes what you wanted before, and removes what you have dropped since.
//   - The Func forms hand you the live object to work from.
//
// The Rolling forms and [Client.CreateOrRoll] also run [Migrations], and return when the new pods
// are ready. If they fail, or the context's deadline passes first, the error is a
// *[rollout.Diagnosis]. Nothing is rolled back. These calls outlast a restart of the API server.
//
// No call changes its arguments. Errors of the API server are wrapped, so apierrors.IsNotFound and
// its kin work on them.
package deployments
