package release_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/release"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

func TestARotationOutlivesAnotherServicesFailure(t *testing.T) {
	t.Parallel()
	for _, live := range []string{"false", "true"} {
		t.Run("live "+live, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			app := func(apiTag, webTag, password string) string {
				return api(apiTag, "envFrom: [{secret: db}]") + "  web: {image: 'web:" + webTag + "', replicas: 1, needs: [api]}\n" +
					"secrets: {db: {live: " + live + ", data: {PW: " + password + "}}}"
			}
			password := func() string {
				name := s.deployment("api").Spec.Template.Spec.Containers[0].EnvFrom[0].SecretRef.Name
				return s.kubectl("get", "secret", name, "-o", "go-template={{.data.PW | base64decode}}")
			}
			s.deploy(app("1", "1", "first-one"))
			s.fail(release.RolledBack, app("1", "2-missing", "second-one"))
			wantEqual(t, []any{password(), s.image("web"), s.history()}, []any{"second-one", "web:1", []string{"1 succeeded", "2 rolled-back", "3 succeeded"}})
			wantEqual(t, must(s.client.Repair(t.Context(), s.app, release.Options{}))(t).State, release.Unchanged)

			s.fail(release.RolledBack, app("2-missing", "1", "third-one"))
			wantEqual(t, password(), "second-one")

			s.client = s.client.WithClusterFlags("--context prod")
			warning := must(s.rollback(release.RollbackOptions{Revision: new(1)}))(t).Plan.Warnings[0]
			wantEqual(t, warning.Remedy.Command, "berth rollback 1 --with-secrets --app shop -n "+s.app.Namespace+" --context prod")
			wantEqual(t, password(), "second-one")
			must(s.rollback(release.RollbackOptions{Revision: new(1), WithSecrets: true}))(t)
			wantEqual(t, password(), "first-one")
		})
	}
}

func TestAnUnhealthyAppIsAdoptedAsAGoodRevision(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const broken = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: old}, spec: {selector: {matchLabels: {app: old}},
		template: {metadata: {labels: {app: old}}, spec: {containers: [{name: c, image: "old:missing"}]}}}}`
	s.create(broken)
	sandboxtest.Eventually(t, "the pull to fail", func() bool { return strings.Contains(s.kubectl("get", "pods"), "Pull") })
	outcome, _ := s.try(api("1")+"objects: ["+strings.ReplaceAll(broken, "\t", " ")+"]", adopt)
	wantEqual(t, []any{outcome.Revision.State, outcome.Unready}, []any{release.Succeeded, []string{"Deployment/old"}})
	wantText(t, dump(s.events(release.EventWarning)), "not ready before")
}

func TestARefusedRollbackNamesEveryService(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(tag, web string) string {
		return "claims: {a: 1Gi, b: 1Gi}\nservices:\n  a: {image: 'a:" + tag + "', port: 80, volumes: {/data: {claim: a}}}\n" +
			"  b: {image: 'b:" + tag + "', port: 80, volumes: {/data: {claim: b}}}\n  web: {image: 'web:" + web + "', port: 80, replicas: 1, needs: [a, b]}"
	}
	s.deploy(app("1", "1"))
	s.fail(release.Failed, app("2", "2-missing"))
	outcome := s.fail(release.Failed, app("3-missing", "1"))
	wantEqual(t, outcome.NotRolledBackCode, diag.NewerImageRan)
	wantText(t, outcome.NotRolledBack, "the new images of a and b have run")
	_, err := s.rollback(release.RollbackOptions{})
	wantText(t, err.Error(), "the new images of a and b have run", "--force")
}

func TestALastingServerErrorEndsAndNamesItsRequest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	config := rest.CopyConfig(s.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.HasPrefix(r.URL.Path, "/apis/down.example.com") {
				return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: io.NopCloser(strings.NewReader("down")), Request: r}, nil
			}
			return next.RoundTrip(r)
		})
	})
	_, err := s.through(config).try("objects: [{apiVersion: down.example.com/v1, kind: Widget, metadata: {name: a}}]")
	wantText(t, err.Error(), "cannot read the API group down.example.com/v1: still failing after 30s")
}

func TestAnUndoDoesNotScaleClaimsAway(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(replicas, web string) string {
		return api("1", "kind: stateful", "port: 80", "replicas: "+replicas, "volumes: {/data: {size: 1Gi}}",
			"patch: {StatefulSet: {spec: {persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}}") + "  web: {image: 'web:" + web + "', replicas: 1, needs: [api]}"
	}
	s.deploy(app("1", "1"))
	s.kubectl("scale", "statefulset/api", "--replicas=2")
	sandboxtest.Eventually(t, "a second claim", func() bool { return len(s.names("PersistentVolumeClaim")) == 2 })
	s.blocked(app("1", "1"), []string{"would delete PersistentVolumeClaim/data-api-1 (1Gi)"})
	s.fail(release.RolledBack, app("3", "2-missing"))
	wantEqual(t, s.kubectl("get", "statefulset/api", "-o", "jsonpath={.spec.replicas}"), "2")
	s.claim("data-api-1")
}

func TestAdoptedObjectsOutliveRollbacks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const old = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: old}, spec: {replicas: 0, selector: {matchLabels: {app: old}}, " +
		"template: {metadata: {labels: {app: old}}, spec: {containers: [{name: c, image: 'old:1'}]}}}}"
	s.deploy(idle("api"))
	s.create(old)
	adopting := idle("api") + "objects: [" + old + "]\n"
	s.fail(release.RolledBack, adopting+"jobs: {migrate: {image: 'm:missing', when: before}}", adopt)
	wantEqual(t, s.deployment("old").Labels, nil)
	s.kubectl("delete", "jobs", "--all", "--cascade=foreground") // until it has stopped, its account is kept too

	s.deploy(adopting, adopt)
	wantEqual(t, refNames(must(s.rollback(release.RollbackOptions{}))(t).Kept), []string{"Deployment/old"})
	s.deployment("old")
}

func TestANewObjectThatQuotesTheWordImmutableIsOnlyRejected(t *testing.T) {
	t.Parallel()
	newSite(t).blocked("objects: [{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}], type: immutable}}]", []string{"the server rejects it"})
}

func TestAnUndoKeepsAPasswordThatWasRotatedByHand(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(tag, password string) string {
		return api(tag, "envFrom: [{secret: db}]") + "secrets: {db: {live: true, data: {PW: " + password + "}}}"
	}
	s.deploy(app("1", "revoked"))
	s.patch("Secret/db", "{stringData: {PW: current}}")
	s.fail(release.RolledBack, app("2-missing", "current"))
	wantEqual(t, s.kubectl("get", "secret/db", "-o", "go-template={{.data.PW | base64decode}}"), "current")
}

func TestAnOldArgumentDoesNotShowADroppedSecret(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1", "replicas: 0", "args: [--password=hunter2-old]") + "secrets: {db: {data: {PW: hunter2-old}}}")
	mended := api("1", "replicas: 0")
	shown := dump([]*release.Plan{s.plan(mended), must(s.client.Compare(t.Context(), s.render(mended), 1))(t)})
	if wantText(t, shown, "--password=***"); strings.Contains(shown, "hunter2") {
		t.Error(shown)
	}
}

func TestAnUndoneAdoptionGivesBackWhatItTook(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	blog := s.named("blog")
	const config = "objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: shared}, data: {a: b}}]\n"
	blog.deploy(config)
	s.deploy(api("1"))
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {PW: as-found}}")
	s.fail(release.RolledBack, api("2-missing")+strings.Replace(config, "a: b", "a: c", 1)+"secrets: {db: {live: true, data: {PW: placeholder}}}", adopt, yes)
	s.deploy(api("1"))
	wantEqual(t, s.kubectl("get", "secret/db", "-o", "go-template={{.data.PW | base64decode}}"), "as-found")
	wantEqual(t, blog.plan(config).Err(), nil)
	wantEqual(t, s.kubectl("get", "configmap/shared", "-o", "jsonpath={.data.a}"), "b")
}

func TestAnImageThatWasSetByHandCountsAsNewer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(tag, web string) string {
		return api(tag, "port: 80", "volumes: {/data: {claim: data}}") + "  web: {image: 'web:" + web + "', replicas: 1}\nclaims: {data: 1Gi}"
	}
	s.deploy(app("15", "1"))
	s.kubectl("set", "image", "deployment/api", "api=ghcr.io/acme/api:16")
	s.kubectl("rollout", "status", "deployment/api")
	wantEqual(t, s.fail(release.Failed, app("16", "2-missing")).NotRolledBackCode, diag.NewerImageRan)
}
