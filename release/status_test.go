package release_test

import (
	"testing"

	"k8s.io/client-go/rest"

	"github.com/berth/berth/release"
	"github.com/berth/berth/rollout"
	"github.com/berth/berth/tools/sandbox/port"
)

func TestStatus(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, err := s.client.Status(t.Context(), s.app)
	wantError(t, err, release.ErrNotFound)
	describe := func(tag string) string {
		return api(tag, "port: 8080", "routes: [{host: shop.example.com, path: /api, tls: true}]")
	}
	status := func() *release.Status { return must(s.client.Status(t.Context(), s.app))(t) }

	s.deploy(describe("1"))
	s.fail(release.RolledBack, describe("2-missing"))
	got := status()
	wantEqual(t, []any{got.Healthy, got.Revision.Number, got.Latest.Number, len(got.Drift), len(got.Inventory)}, []any{true, 1, 2, 0, 4})
	row := got.Workloads[0]
	wantEqual(t, []any{row.Name, row.Ready, row.Images, row.Addresses[0], row.Selector},
		[]any{"api", int32(1), []string{"ghcr.io/acme/api:1"}, "https://shop.example.com/api", "app.kubernetes.io/instance=shop,app.kubernetes.io/name=api"})
	wantText(t, dump(row.Addresses), "api."+s.app.Namespace+":8080")

	s.fail(release.Failed, describe("3-missing"), noRollback)
	got = status()
	wantEqual(t, []any{got.Healthy, got.Revision.State, got.Workloads[0].Diagnosis.Cause}, []any{false, release.Failed, rollout.UnknownImage})

	s.remove("Deployment/api")
	got = status()
	wantEqual(t, []any{got.Workloads[0].Diagnosis.Cause, got.Drift[0].Action}, []any{rollout.Deleted, release.Create})
}

func TestUnreachableClusterAndBadCredentialsGetOneLine(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	closed := must(port.Reserve())(t)
	defer closed.Release()
	_, err := s.through(&rest.Config{Host: "https://" + closed.String()}).try(api("1"))
	wantError(t, err, nil, "cannot reach the cluster at https://"+closed.String(), "refused")

	expired := rest.AnonymousClientConfig(s.Config)
	expired.BearerToken = "expired"
	_, err = s.through(expired).try(api("1"))
	wantError(t, err, nil, "does not accept your credentials")
}

func TestWrongArgumentsAreErrors(t *testing.T) {
	t.Parallel()
	_, err := release.New(nil)
	wantError(t, err, nil)
	client := must(release.New(&rest.Config{Host: "https://127.0.0.1:1"}))(t)
	_, err = client.Deploy(t.Context(), nil, release.DeployOptions{})
	wantError(t, err, nil, "no rendered app")
	_, err = client.Delete(t.Context(), release.App{Name: "a,b", Namespace: "shop"}, release.DeleteOptions{})
	wantError(t, err, release.ErrNotFound, `"a,b"`)
	_, err = client.History(t.Context(), release.App{Name: "shop"})
	wantError(t, err, release.ErrNotFound)
}

func TestARemedyHasTheWholePathInAStatusToo(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	outcome := s.fail(release.Failed, api("1-missing"))
	wantEqual(t, outcome.Failures[0].Diagnosis.Remedy.Key, "services.api.image")
	wantEqual(t, s.status().Workloads[0].Diagnosis.Remedy.Key, "services.api.image")
}
