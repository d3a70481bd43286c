package release_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/release"
	"github.com/berth/berth/rollout"
)

func impatient(o *release.DeployOptions) {
	o.Patience = rollout.Patience{Restarts: 1, Crash: time.Second, Pull: time.Second, Probe: time.Second, Schedule: 3 * time.Second}
}

func TestFailureIsExplainedAndUndone(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		description   string
		cause         rollout.Cause
		line          int
		was, evidence string
	}{
		"unknown image": {api("1.4.3-missing", "port: 8080"), rollout.UnknownImage, 3, "1.4.2", "1.4.3-missing"},
		"crash":         {api("1.4.3-crash", "port: 8080"), rollout.Crash, 3, "1.4.2", "fatal: cannot reach the database"},
		"memory":        {api("1.4.3-oom", "port: 8080", "resources: {memory: 64Mi}"), rollout.OutOfMemory, 5, "", "allocating"},
		"root":          {api("1.4.3-root", "port: 8080", "security: {user: image}"), rollout.NeedsRoot, 5, "1000", "runAsNonRoot"},
		"probe":         {api("1.4.3-unready", "port: 8080", "health: {http: /healthz, startup: {failures: 1}}"), rollout.ProbeFailed, 5, "", "starting"},
		"no node":       {api("1.4.2", "port: 8080", "nodes: {disk: none}"), rollout.Unschedulable, 5, "", "node"},
		"init":          {api("1.4.2", "port: 8080", "init:", "  - name: wait", "    image: wait:crash"), rollout.Crash, 7, "", "fatal"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			good := api("1.4.2", "port: 8080")
			s.deploy(good)
			before := s.objects()

			outcome := s.fail(release.RolledBack, c.description+"  added: {image: added:1, replicas: 0, envFrom: [{config: new}]}\nconfigs: {new: {data: {A: b}}}", impatient)
			f := outcome.Failures[0]
			wantEqual(t, []any{f.Workload, f.Diagnosis.Cause, f.Diagnosis.Position.Line, f.Was}, []any{"api", c.cause, c.line, c.was})
			wantText(t, strings.Join(f.Diagnosis.Evidence, "\n"), c.evidence)
			wantEqual(t, []int{outcome.RolledBackTo.Number, len(s.events(release.EventRollingBack))}, []int{1, 1})
			wantEqual(t, s.objects(), before)
			wantEqual(t, s.history(), []string{"1 succeeded", "2 rolled-back"})
			s.settled(good)
		})
	}
}

func TestCrashPointsAtWhatChanged(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1-crash", "replicas: 0", "env:", "  MODE: safe"))
	f := s.fail(release.RolledBack, api("1-crash", "replicas: 1", "env:", "  MODE: fast"), impatient).Failures[0]
	wantEqual(t, []any{f.Diagnosis.Position.Line, f.Was}, []any{6, "safe"})
}

func TestFailedFirstDeployStaysAndTheNextWorks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	broken := api("1-missing") + "  extra: {image: extra:1, replicas: 0}\n"
	outcome, err := s.try(broken)
	if diagnosis, ok := errors.AsType[*rollout.Diagnosis](err); !ok || diagnosis.Cause != rollout.UnknownImage {
		t.Fatalf("want the diagnosis in the error, got %v", err)
	}
	wantText(t, outcome.NotRolledBack, "no good revision")
	wantEqual(t, s.image("api"), "ghcr.io/acme/api:1-missing")

	s.fail(release.Failed, broken)
	wantEqual(t, s.history(), []string{"1 failed"})

	s.deploy(api("2"))
	wantEqual(t, s.names(""), []string{"Deployment/api", "ServiceAccount/api"})
}

func TestRollback(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1"))
	_, err := s.rollback(release.RollbackOptions{})
	wantError(t, err, release.ErrNotFound, "earlier good revision")
	s.deploy(api("2") + "claims: {data: {size: 1Gi}}")
	second := s.objects()

	left := s.fail(release.Failed, api("3-missing")+"  added: {image: added:1, replicas: 0}\nclaims: {data: {size: 1Gi}}", noRollback)
	wantText(t, left.NotRolledBack, "berth rollback --app shop -n "+s.app.Namespace)
	wantEqual(t, must(s.rollback(release.RollbackOptions{}))(t).Revision.Note, "rollback to 2")
	wantEqual(t, s.objects()["Deployment/api"], second["Deployment/api"])
	wantEqual(t, s.names("Deployment"), []string{"Deployment/api"})
	s.settled(api("2") + "claims: {data: {size: 1Gi}}")

	outcome := must(s.rollback(release.RollbackOptions{Revision: new(1)}))(t)
	wantEqual(t, []any{s.image("api"), outcome.Kept[0].Name}, []any{"ghcr.io/acme/api:1", "data"})
	wantEqual(t, s.names("PersistentVolumeClaim"), []string{"PersistentVolumeClaim/data"})
	wantEqual(t, s.history(), []string{"1 succeeded", "2 succeeded", "3 failed", "4 succeeded", "5 succeeded"})

	_, err = s.rollback(release.RollbackOptions{Revision: new(3)})
	wantError(t, err, nil, "revision 3 never succeeded", "--force")
	_, err = s.rollback(release.RollbackOptions{Revision: new(9)})
	wantError(t, err, release.ErrNotFound, "revision 9")
}

func TestRollbackOfAccessNeedsAYes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1", "replicas: 0", "access: {events: true}"))
	s.deploy(api("1", "replicas: 0"))
	_, err := s.rollback(release.RollbackOptions{})
	wantError(t, err, release.ErrNotConfirmed, "RoleBinding/api, which grants access", "--yes")
	must(s.rollback(release.RollbackOptions{Options: release.Options{Yes: true}}))(t)
	must(s.Client.RbacV1().RoleBindings(s.app.Namespace).Get(t.Context(), "api", metav1.GetOptions{}))(t)
}

func TestAutomaticRollbackGrantsOnlyWhatItFound(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	describe := func(tag, verb string) string {
		return api(tag, "access: {rules: [{apiGroups: [''], resources: [pods], verbs: ["+verb+"]}]}")
	}
	verb := func() string {
		return must(s.Client.RbacV1().Roles(s.app.Namespace).Get(t.Context(), "api", metav1.GetOptions{}))(t).Rules[0].Verbs[0]
	}
	s.deploy(describe("1", "get"))
	s.fail(release.RolledBack, describe("2-missing", "list"))
	wantEqual(t, verb(), "get")

	secrets := s.Client.CoreV1().Secrets(s.app.Namespace)
	good := must(secrets.Get(t.Context(), "berth.shop.v1", metav1.GetOptions{}))(t)
	good.Data["content"] = rewrite(t, good.Data["content"], `"verbs":["get"]`, `"verbs":["delete"]`)
	must(secrets.Update(t.Context(), good, metav1.UpdateOptions{}))(t)
	wantText(t, s.fail(release.Failed, describe("2-missing", "list")).NotRolledBack, "Role/api", "berth rollback")
	wantEqual(t, []string{verb(), s.image("api")}, []string{"list", "ghcr.io/acme/api:1"})
}

func TestRollbackKeepsTodaysSecrets(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	describe := func(tag, value string) string {
		return api(tag, "replicas: 0", "envFrom: [{secret: generated}, {secret: fixed}]") +
			"secrets: {generated: {data: {A: " + value + "}}, fixed: {live: true, data: {B: " + value + "}}}"
	}
	inUse := func() (values []string) {
		for _, from := range s.deployment("api").Spec.Template.Spec.Containers[0].EnvFrom {
			for _, value := range must(s.Client.CoreV1().Secrets(s.app.Namespace).Get(t.Context(), from.SecretRef.Name, metav1.GetOptions{}))(t).Data {
				values = append(values, string(value))
			}
		}
		return append(values, s.image("api"))
	}
	s.deploy(describe("1", "revoked"))
	s.deploy(describe("2", "current"))
	must(s.rollback(release.RollbackOptions{}))(t)
	wantEqual(t, inUse(), []string{"current", "current", "ghcr.io/acme/api:1"})
	s.settled(describe("1", "current"))
	must(s.rollback(release.RollbackOptions{Revision: new(1), WithSecrets: true}))(t)
	wantEqual(t, inUse(), []string{"revoked", "revoked", "ghcr.io/acme/api:1"})
}

func stateful(tag string) string {
	return api(tag, "kind: stateful", "port: 5432", "volumes: {/data: {size: 1Gi}}")
}

func TestStuckStatefulSetIsFreed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.fail(release.Failed, stateful("0-missing"))
	s.deploy(stateful("1"))
	s.fail(release.RolledBack, stateful("2-missing"))
	wantEqual(t, s.pods("")[0].Spec.Containers[0].Image, "ghcr.io/acme/api:1")
	s.settled(stateful("1"))
}

func TestNoRollbackOnceANewImageHasRunOnAClaim(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(stateful("1"))
	outcome := s.fail(release.Failed, stateful("2-crash"), impatient)
	wantText(t, outcome.NotRolledBack, "the new image of api has run on a writable claim", "berth rollback --force")
	_, err := s.rollback(release.RollbackOptions{})
	wantError(t, err, nil, "writable claim", "--force")
	must(s.rollback(release.RollbackOptions{Force: true}))(t)
	wantEqual(t, s.pods("")[0].Spec.Containers[0].Image, "ghcr.io/acme/api:1")
}
