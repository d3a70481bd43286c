package release_test

import (
	"encoding/base64"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/release"
)

const marker = "s3cr3t-marker"

func wantNoMarker(t *testing.T, text string) {
	t.Helper()
	for _, form := range []string{marker, base64.StdEncoding.EncodeToString([]byte(marker[:12]))} {
		if i := strings.Index(text, form); i >= 0 {
			t.Errorf("a secret's value shows in: %s", text[max(0, i-200):min(len(text), i+50)])
		}
	}
}

func TestSecretValuesShowNowhere(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	describe := func(tag, suffix string) string {
		return api(tag, "envFrom: [{secret: generated}, {secret: fixed}]") + `
jobs: {leak: {from: api, image: "leak:leak"}}
secrets:
  generated: {data: {A: ` + marker + `-generated` + suffix + `}}
  fixed: {live: true, data: {B: ` + marker + `-fixed` + suffix + `}}
`
	}
	var seen []any
	note := func(result any, err error) {
		s.log.Lock()
		defer s.log.Unlock()
		if seen = append(seen, result, s.log.events); err != nil {
			seen = append(seen, err.Error())
		}
	}
	// The value is first in plain sight, and then moves to the Secret.
	s.deploy(api("1", "env: {A: "+marker+"-generated}"))
	note(s.try(describe("1", "")))
	note(s.try(describe("2", "-rotated")))
	wantText(t, dump(seen), "data.A", "data.B", "(secret)")
	note(s.try(describe("3-leak", "-again"), impatient))
	note(s.client.Run(t.Context(), s.app, "leak", s.options().Options))
	note(s.client.Compare(t.Context(), s.render(describe("4", "")), 3))
	s.patch("Secret/fixed", "{stringData: {B: "+marker+"-edited}}")
	note(s.client.Status(t.Context(), s.app))
	note(s.rollback(release.RollbackOptions{Options: s.options().Options, WithSecrets: true}))
	s.webhook("secrets", describe("4", "-denied"), func(bool) (patch, denial string) { return "", "too weak: " + marker + "-fixed-denied" })
	note(s.try(describe("4", "-denied")))
	note(s.client.History(t.Context(), s.app))
	wantText(t, dump(seen), "A=***", "too weak: ***")
	wantNoMarker(t, dump(seen))

	for name, obj := range s.objects() {
		if strings.HasPrefix(name, "Secret/") {
			delete(obj, "data")
		}
		wantNoMarker(t, dump(obj))
	}
	wantNoMarker(t, dump(s.jobs()))
	revisions := must(s.Client.CoreV1().Secrets(s.app.Namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "berth.dev/history,berth.dev/revision!=1"}))(t)
	for _, revision := range revisions.Items {
		wantNoMarker(t, dump(revision.ObjectMeta))
		content := gunzip(t, revision.Data["content"])
		wantEqual(t, []bool{strings.Contains(content, `"data":{"B":`), strings.Contains(content, `"data":{"A":`)}, []bool{true, false})
	}
}

func TestAPasswordThatMovesIntoASecretIsNotShown(t *testing.T) {
	t.Parallel()
	const secret = "\nsecrets: {db: {data: {DSN: hunter2-new}}}"
	for name, tt := range map[string]struct{ before, after string }{
		"env":              {"", "env: {DSN: {secret: db}, LEVEL: quiet}"},
		"a first envFrom":  {"", "envFrom: [{secret: db}]\n    env: {LEVEL: quiet}"},
		"a further Secret": {"envFrom: [{secret: other}]", "envFrom: [{secret: other}, {secret: vault}]\n    env: {LEVEL: quiet}"},
		"another Secret":   {"envFrom: [{secret: other}]", "envFrom: [{secret: db}]\n    env: {LEVEL: quiet}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.create("{apiVersion: v1, kind: Secret, metadata: {name: other}}")
			s.create("{apiVersion: v1, kind: Secret, metadata: {name: vault}}")
			s.deploy(api("1", "replicas: 0", "env: {DSN: hunter2-old, LEVEL: verbose}", tt.before))
			description := api("1", "replicas: 0", tt.after)
			if !strings.Contains(description, "vault") {
				description += secret
			}
			for _, shown := range []any{
				s.deploy(description).Plan,
				must(s.client.PlanRollback(t.Context(), s.app, release.RollbackOptions{}))(t),
				must(s.client.Diff(t.Context(), s.app, 1, 2))(t),
			} {
				if wantText(t, dump(shown), "env[DSN].value", "verbose"); strings.Contains(dump(shown), "hunter2") {
					t.Error(dump(shown))
				}
			}
		})
	}
}

func TestAValueOfAnotherOnesSecretIsNotShown(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: vault}, stringData: {PW: hunter2-vault}}")
	plain := api("1", "replicas: 0", `env: {URL: "db://u:hunter2-vault@db"}`)
	moved := api("1", "replicas: 0", `env: {PW: {secret: vault}, URL: "db://u:$(PW)@db"}`)
	s.deploy(plain)
	s.deploy(moved)
	for name, shown := range map[string]any{
		"plan":     s.plan(plain),
		"rollback": must(s.client.PlanRollback(t.Context(), s.app, release.RollbackOptions{}))(t),
		"diff":     must(s.client.Diff(t.Context(), s.app, 1, 2))(t),
		"revision": must(s.client.Revision(t.Context(), s.app, 2))(t),
		"compare":  must(s.client.Compare(t.Context(), s.render(moved), 1))(t),
	} {
		if wantText(t, dump(shown), "db://u:"); strings.Contains(dump(shown), "hunter2") {
			t.Errorf("%s: %s", name, dump(shown))
		}
	}
}
