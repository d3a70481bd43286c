package release_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/release"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

func (s *site) historySecrets() int {
	return len(must(s.Client.CoreV1().Secrets(s.app.Namespace).List(s.t.Context(), metav1.ListOptions{LabelSelector: "berth.dev/history"}))(s.t).Items)
}

func TestTenAreKeptWithTheirConfigs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	describe := func(n int) string {
		return api("1", "replicas: 0", "envFrom: [{config: settings}]") + fmt.Sprintf("configs: {settings: {data: {N: %d}}}", n)
	}
	s.deploy(describe(1))
	// A pod of the app that still runs with the first config holds it.
	first := strings.TrimPrefix(s.names("ConfigMap")[0], "ConfigMap/")
	sandboxtest.Eventually(t, "pods to be admitted", func() bool { return s.plan(api("1")).Err() == nil })
	s.create(`{apiVersion: v1, kind: Pod, metadata: {name: straggler, labels: {app.kubernetes.io/instance: shop}},
		spec: {containers: [{name: a, image: "a:1", envFrom: [{configMapRef: {name: ` + first + `}}]}]}}`)
	for n := 2; n <= 12; n++ {
		s.deploy(describe(n))
	}
	wantEqual(t, []any{s.history()[0], len(s.history()), len(s.names("ConfigMap"))}, []any{"3 succeeded", 10, 11})
	s.settled(describe(12))

	must(0, s.Client.CoreV1().Pods(s.app.Namespace).Delete(t.Context(), "straggler", metav1.DeleteOptions{}))(t)
	sandboxtest.Eventually(t, "the pod to go", func() bool {
		return len(must(s.Client.CoreV1().Pods(s.app.Namespace).List(t.Context(), metav1.ListOptions{}))(t).Items) == 0
	})
	s.settled(describe(12))
	s.deploy(describe(13))
	wantEqual(t, len(s.names("ConfigMap")), 10)

	user, requests := s.audited()
	user.history()
	wantEqual(t, len(requests()), 1)
}

func TestTheLastGoodRevisionIsAlwaysKept(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1", "replicas: 0"))
	s.webhook("services", api("1", "port: 80"), func(dryRun bool) (patch, denial string) {
		if dryRun {
			return "", ""
		}
		return "", "no"
	})
	for range 11 {
		s.fail(release.RolledBack, api("1", "replicas: 0", "port: 80"))
	}
	revisions := must(s.client.History(t.Context(), s.app))(t)
	wantEqual(t, []any{len(revisions), revisions[0].Number, revisions[0].Current, revisions[1].Number}, []any{11, 1, true, 3})
	wantText(t, revisions[10].Cause, "Service/api: the cluster refused")
}

func TestRevisionOverAMebibyte(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	noise, configs := rand.NewChaCha8([32]byte{}), "configs:\n"
	for i := range 3 {
		data := make([]byte, 500<<10)
		_, _ = noise.Read(data)
		configs += fmt.Sprintf("  big%d: {data: {blob: %q}}\n", i, base64.StdEncoding.EncodeToString(data))
	}
	s.deploy(api("1") + configs)
	wantEqual(t, s.historySecrets(), 3)
	s.settled(api("1") + configs)
	s.fail(release.RolledBack, api("2-missing"))
	wantEqual(t, []any{s.image("api"), len(s.names("ConfigMap"))}, []any{"ghcr.io/acme/api:1", 3})

	// A part without its index is what an interruption leaves.
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: berth.shop.v3.abcdefgh.1, labels: {berth.dev/history: shop, berth.dev/part-of: '3'}}}")
	s.deploy(api("3"))
	wantEqual(t, s.historySecrets(), 5)
	s.delete(release.DeleteOptions{})
	wantEqual(t, s.historySecrets(), 0)
}

func TestUnreadableRevisionIsNeverOverwritten(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ patch, want string }{
		"newer format": {`{metadata: {annotations: {berth.dev/format: "2"}}}`, "has format 2, and this berth knows only format 1; upgrade berth"},
		"summary":      {`{metadata: {annotations: {berth.dev/summary: "{"}}}`, "is damaged: its summary cannot be read"},
		"ledger":       {`{stringData: {ledger: rubbish}}`, "is damaged: its ledger cannot be read"},
		"content":      {`{stringData: {content: rubbish}}`, "kubectl delete secret"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.deploy(idle("a"))
			s.deploy(idle("a", "b"))
			s.patch("Secret/berth.shop.v2", c.patch)
			user, requests := s.audited()
			_, deployErr := user.try(idle("a", "c"))
			_, rollbackErr := user.rollback(release.RollbackOptions{})
			_, deleteErr := user.client.Delete(t.Context(), s.app, release.DeleteOptions{})
			for _, err := range []error{deployErr, rollbackErr, deleteErr} {
				if damage, ok := errors.AsType[*release.HistoryError](err); !ok || damage.Revision != 2 {
					t.Fatalf("want a HistoryError, got %v", err)
				}
				wantText(t, err.Error(), c.want)
			}
			wantEqual(t, []any{len(writes(requests())), len(s.history())}, []any{0, 2})

			// Without it berth goes on, and still knows what that revision had made.
			s.remove("Secret/berth.shop.v2")
			s.deploy(idle("a", "c"))
			wantEqual(t, s.names("Deployment"), []string{"Deployment/a", "Deployment/c"})
		})
	}
}

// The fixture was written by the first release, and is never regenerated.
func TestRevisionOfFormat1IsStillRead(t *testing.T) {
	t.Parallel()
	const description = `
services:
  api: {image: "ghcr.io/acme/api:1.4.2", port: 8080, replicas: 1, envFrom: [{config: settings}]}
jobs:
  migrate: {from: api, args: [migrate], when: before}
configs:
  settings: {data: {LEVEL: info}}
`
	s := newSite(t)
	var secret corev1.Secret
	must(0, yaml.UnmarshalStrict(must(os.ReadFile("testdata/revision-format-1.yaml"))(t), &secret))(t)
	for key, packed := range secret.Data {
		secret.Data[key] = rewrite(t, packed, "format-1", s.app.Namespace)
	}
	s.create(dump(secret))

	revision := must(s.client.History(t.Context(), s.app))(t)[0]
	wantEqual(t, revision, release.Revision{
		App: "shop", Namespace: s.app.Namespace, Number: 1, State: release.Succeeded, Time: revision.Time, User: "ci", Commit: "0123abc",
		Jobs: []release.JobRun{{Name: "migrate", When: "before", State: "succeeded"}}, Current: true,
	})
	wantEqual(t, len(must(s.client.Status(t.Context(), s.app))(t).Drift), 4)
	must(s.rollback(release.RollbackOptions{Revision: new(1)}))(t)
	wantEqual(t, []any{s.image("api"), len(s.names(""))}, []any{"ghcr.io/acme/api:1.4.2", 4})
	wantEqual(t, s.plan(description).Jobs, nil)
	must(s.client.Run(t.Context(), s.app, "migrate", release.Options{}))(t)
}

// The second release wrote this fixture: a chart with a hook, a group, a generated secret, a failed deploy, a scale and a
// canary that waits. It is never regenerated.
func TestHistoryOfTheSecondReleaseIsStillRead(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var secrets corev1.SecretList
	must(0, yaml.UnmarshalStrict(must(os.ReadFile("testdata/history-of-second-release.yaml"))(t), &secrets))(t)
	for _, secret := range secrets.Items {
		for key, packed := range secret.Data {
			secret.Data[key] = rewrite(t, packed, "second-release", s.app.Namespace)
		}
		s.create(dump(secret))
	}

	wantEqual(t, s.history(), []string{"1 succeeded", "2 rolled-back", "3 succeeded", "4 paused"})
	failed := must(s.client.Revision(t.Context(), s.app, 2))(t)
	wantEqual(t, []string{failed.Message, failed.Failures[0].Workload}, []string{"Try a tag that is not there", "worker"})
	wantEqual(t, failed.Images["worker"], map[string]string{"worker": "ghcr.io/acme/worker:2-missing"})
	scaled := must(s.client.Revision(t.Context(), s.app, 3))(t).Changed.Objects[0]
	wantEqual(t, []any{scaled.Object.Group, scaled.Object.String(), scaled.Paths}, []any{"apps", "Deployment/worker", []string{"replicas"}})
	trial := must(s.client.Status(t.Context(), s.app))(t).Canary
	wantEqual(t, []any{trial.Phase, trial.Services[0].Weight}, []any{release.PhaseConfirm, 50})

	migrate := must(s.client.Job(t.Context(), s.app, "migrate"))(t)
	wantEqual(t, migrate.Template.Spec.Template.Spec.Containers[0].Image, "ghcr.io/acme/api:1")

	must(s.client.AbortCanary(t.Context(), s.app, release.Options{Yes: true}))(t)
	wantEqual(t, []any{s.image("api"), *s.deployment("worker").Spec.Replicas}, []any{"ghcr.io/acme/api:1", int32(2)})
	wantEqual(t, s.names("StatefulSet"), []string{"StatefulSet/db"})
	s.wantNoCanary()
}

func gunzip(t *testing.T, packed []byte) string {
	t.Helper()
	return string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed)))(t)))(t))
}

// rewrite replaces text in a packed value of a revision.
func rewrite(t *testing.T, packed []byte, old, replacement string) []byte {
	t.Helper()
	var repacked bytes.Buffer
	w := gzip.NewWriter(&repacked)
	must(w.Write([]byte(strings.ReplaceAll(gunzip(t, packed), old, replacement))))(t)
	must(0, w.Close())(t)
	return repacked.Bytes()
}
