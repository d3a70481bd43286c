package release_test

import (
	"errors"
	"testing"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/release"
)

func (s *site) scale(replicas int) (*release.Outcome, error) {
	return s.client.Scale(s.t.Context(), s.app, release.ScaleOptions{Options: s.options().Options, Replicas: map[string]int{"api": replicas}})
}

func (s *site) wantReplicas(want int32) {
	s.t.Helper()
	wantEqual(s.t, *s.deployment("api").Spec.Replicas, want)
}

func TestAScaleHoldsUntilTheDescriptionsNumberChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1"))
	wantEqual(t, must(s.scale(3))(t).Revision.Note, "scale api=3")
	wantEqual(t, len(s.pods("")), 3)
	wantEqual(t, must(s.scale(3))(t).State, release.Unchanged)
	s.settled(api("1"))
	wantText(t, dump(s.plan(api("1")).Warnings), "stays at 3 replicas")
	wantEqual(t, s.status().Workloads[0].ScaledTo, new(int32(3)))

	s.deploy(api("2"))
	s.wantReplicas(3)
	s.fail(release.RolledBack, api("3-missing", "replicas: 2"), impatient)
	s.wantReplicas(3)
	must(s.rollback(release.RollbackOptions{Revision: new(1)}))(t)
	s.wantReplicas(3)

	s.deploy(api("4", "replicas: 2"))
	s.wantReplicas(2)
	s.deploy(api("4"))
	s.wantReplicas(1)
}

func TestAScaleIsReset(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1"))
	must(s.scale(0))(t)
	s.wantReplicas(0)
	s.deploy(api("1"), func(o *release.DeployOptions) { o.Reset = true })
	s.wantReplicas(1)
	must(s.scale(2))(t)
	must(s.client.Scale(t.Context(), s.app, release.ScaleOptions{ResetAll: true}))(t)
	s.wantReplicas(1)
	wantEqual(t, s.status().Workloads[0].ScaledTo, nil)
	s.settled(api("1"))
}

func TestARollbackPassesOverScales(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1"))
	s.deploy(api("2"))
	must(s.scale(2))(t)
	must(s.rollback(release.RollbackOptions{}))(t)
	wantEqual(t, s.image("api"), "ghcr.io/acme/api:1")
	s.wantReplicas(2)
}

func TestAScaleChangesNothingElse(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1"))
	s.patch("Deployment/api", "{spec: {template: {spec: {containers: [{name: api, image: 'api:hotfix'}]}}}}")
	must(s.scale(2))(t)
	wantEqual(t, s.image("api"), "api:hotfix")
	s.wantReplicas(2)
	wantEqual(t, must(s.scale(2))(t).State, release.Unchanged)
	wantText(t, dump(s.status()), "api:hotfix")

	s.deploy(api("1"))
	wantEqual(t, s.image("api"), "ghcr.io/acme/api:1")
	s.wantReplicas(2)
	s.settled(api("1"))
}

func TestAScaleSaysWhatToDoInstead(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1", "replicas: {min: 1, max: 3}", "resources: {cpu: 250m}"))
	_, err := s.scale(2)
	wantError(t, err, nil, "autoscaled", "replicas.min")
	blocked, _ := errors.AsType[*release.BlockedError](err)
	wantEqual(t, blocked.Problems[0].Code, diag.NotScalable)

	s = newSite(t)
	s.deploy(api("1"), func(o *release.DeployOptions) { o.Manager = "operator" })
	_, err = s.scale(2)
	managed, _ := errors.AsType[*release.ManagedError](err)
	wantEqual(t, managed, &release.ManagedError{App: s.app, Manager: "operator"})
}
