package release_test

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/release"
)

// generating has a service for each of two generated keys.
func generating(tag string) string {
	return api(tag, "env: {PASSWORD: {secret: db}}") + `  other: {image: "other:1", replicas: 1, env: {SALT: {secret: db}}}
secrets: {db: {generate: {PASSWORD: 32, SALT: 16}}}
`
}

func (s *site) password() string { return string(s.secretData("db")["PASSWORD"]) }

func TestAGeneratedValueIsMadeOnceAndShowsNowhere(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	seen := []any{s.deploy(generating("1"))}
	password := s.password()
	if !regexp.MustCompile(`^[A-Za-z0-9]{32}$`).MatchString(password) {
		t.Fatalf("the value is %q", password)
	}
	s.settled(generating("1"))
	seen = append(seen, s.deploy(generating("2")), s.fail(release.RolledBack, generating("3-leak"), impatient), s.status())
	wantText(t, dump(seen), "PASSWORD=***")
	seen = append(seen, must(s.rollback(release.RollbackOptions{Revision: new(1), WithSecrets: true}))(t))
	wantEqual(t, s.password(), password)

	for _, revision := range must(s.Client.CoreV1().Secrets(s.app.Namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "berth.dev/revision"}))(t).Items {
		seen = append(seen, gunzip(t, revision.Data["content"]))
	}
	if text := dump(seen); strings.Contains(text, password) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(password))) {
		t.Error("the value is in an outcome or in the history")
	}

	s.delete(release.DeleteOptions{})
	s.deploy(generating("1"))
	wantEqual(t, s.password(), password)
	s.delete(release.DeleteOptions{DeleteData: true})
	wantEqual(t, s.names("Secret"), nil)
}

func TestTwoFirstDeploysMakeOneValue(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	values := make([]string, 2)
	var planned, done sync.WaitGroup
	planned.Add(len(values))
	for i := range values {
		done.Go(func() {
			other, meet := s.through(s.Config), sync.OnceFunc(func() { planned.Done(); planned.Wait() })
			_, err := other.try(generating("1"), on(release.EventPlanned, func(release.Event) { meet() }))
			if meet(); err != nil {
				t.Error(err)
			}
			values[i] = other.password()
		})
	}
	done.Wait()
	wantEqual(t, values, []string{s.password(), s.password()})
}

func TestRotationRestartsTheUsersOfAKey(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(generating("1"))
	before := s.secretData("db")
	must(s.client.RotateSecret(t.Context(), s.app, "db", "PASSWORD", s.options().Options))(t)
	rotated := s.password()
	wantEqual(t, rotated != string(before["PASSWORD"]) && len(rotated) == 32, true)
	wantEqual(t, s.secretData("db")["SALT"], before["SALT"])
	wantEqual(t, []int{len(s.deployment("api").Spec.Template.Annotations), len(s.deployment("other").Spec.Template.Annotations)}, []int{1, 0})
	s.settled(generating("1"))
	s.deploy(generating("2"))
	must(s.rollback(release.RollbackOptions{WithSecrets: true}))(t)
	wantEqual(t, s.password(), rotated)

	_, err := s.client.RotateSecret(t.Context(), s.app, "db", "PASWORD", release.Options{})
	wantError(t, err, release.ErrNotFound, `"PASSWORD"`)
	_, err = s.client.RotateSecret(t.Context(), s.app, "none", "", release.Options{})
	wantError(t, err, release.ErrNotFound)
}

func TestAGeneratedValueIsNotLostUnasked(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	describe := func(secret string) string {
		return api("1", "envFrom: [{secret: db}]") + "secrets: {db: " + secret + "}"
	}
	s.deploy(describe("{data: {PASSWORD: written}}"))
	s.deploy(describe("{generate: {PASSWORD: 32, SALT: 16}}"))
	wantEqual(t, s.password(), "written") // a database knows that one

	_, err := s.try(describe("{generate: {SALT: 16}, data: {PASSWORD: another}}"))
	wantError(t, err, release.ErrNotConfirmed, "loses the generated PASSWORD")
	s.remove("Secret/db")
	_, err = s.try(describe("{generate: {PASSWORD: 32, SALT: 16}}"))
	wantError(t, err, release.ErrNotConfirmed, "whose value was deleted")
}

func TestADroppedKeyStaysUntilNothingCanNeedIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	without := func(tag string) string {
		return strings.NewReplacer(", env: {SALT: {secret: db}}", "", ", SALT: 16", "").Replace(generating(tag))
	}
	s.deploy(generating("1"))
	values := s.secretData("db")
	s.fail(release.RolledBack, without("2-missing"), yes, deleteData, impatient)
	wantText(t, dump(s.deploy(without("2"), only("api")).Plan.Warnings), "the value of SALT is kept")
	s.deploy(without("2"), only("api"), yes, deleteData)
	s.deploy(without("2"), yes, deleteData)
	s.settled(without("2"))
	wantEqual(t, s.secretData("db"), values)

	_, err := s.try(without("2"), deleteData)
	wantError(t, err, release.ErrNotConfirmed, "loses the generated SALT")
	s.deploy(without("2"), yes, deleteData)
	wantEqual(t, s.secretData("db"), map[string][]byte{"PASSWORD": values["PASSWORD"]})
	_, err = s.rollback(release.RollbackOptions{Revision: new(1)})
	wantError(t, err, release.ErrNotConfirmed, "makes a new SALT")
}

func TestARollbackBringsBackNoRotatedPassword(t *testing.T) {
	t.Parallel()
	for name, written := range map[string]string{"named after its content": "{data: {PASSWORD: written}}", "live": "{live: true, data: {PASSWORD: written}}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.deploy(api("1", "envFrom: [{secret: db}]") + "secrets: {db: " + written + "}")
			s.deploy(api("2", "envFrom: [{secret: db}]") + "secrets: {db: {generate: {PASSWORD: 32}}}")
			must(s.client.RotateSecret(t.Context(), s.app, "db", "", s.options().Options))(t)
			rotated := s.password()
			must(s.rollback(release.RollbackOptions{}))(t)
			pod := s.deployment("api").Spec.Template.Spec.Containers[0]
			wantEqual(t, []string{pod.Image, pod.EnvFrom[0].SecretRef.Name, s.password()}, []string{"ghcr.io/acme/api:1", "db", rotated})
			stored := must(s.Client.CoreV1().Secrets(s.app.Namespace).Get(t.Context(), "berth."+s.app.Name+".v3", metav1.GetOptions{}))(t)
			if strings.Contains(dump(gunzip(t, stored.Data["content"])), base64.StdEncoding.EncodeToString([]byte(rotated))) {
				t.Error("the value is in the history")
			}
		})
	}
}

func TestAFailedRotationSaysThatTheValueIsNew(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(generating("1"))
	s.fail(release.Failed, generating("2-missing"), func(o *release.DeployOptions) { o.NoRollback = true })
	var warnings []string
	options := s.options(on(release.EventWarning, func(e release.Event) { warnings = append(warnings, e.Message) })).Options
	if _, err := s.client.RotateSecret(t.Context(), s.app, "db", "PASSWORD", options); err == nil {
		t.Error("the restart has succeeded")
	}
	wantText(t, dump(warnings), "the secret db has its new value")
}

func TestARenamedSecretDoesNotGiveADatabaseANewPassword(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(password, secrets string) string {
		return api("1", "kind: stateful", "port: 5432", "volumes: {/data: {size: 1Gi}}", "env: {PASSWORD: "+password+"}") + "\nsecrets: {" + secrets + "}"
	}
	wantRisk := func(description, former string, options ...option) {
		t.Helper()
		_, err := s.try(description, options...)
		wantError(t, err, release.ErrNotConfirmed, "gives api the generated", "may expect "+former)
	}
	first, renamed := app("{secret: db, key: A}", "db: {generate: {A: 32}}"), app("{secret: pg, key: B}", "pg: {generate: {B: 32}}")
	s.deploy(app("{secret: db, key: A}", "db: {data: {A: written}}"))
	wantRisk(renamed, "the value that PASSWORD has now")
	s.deploy(first)

	wantRisk(renamed, "A of Secret/db")
	wantRisk(renamed, "A of Secret/db", only("api"))
	wantRisk(app("{secret: pg, key: A}", "pg: {generate: {A: 32}}"), "A of Secret/db")
	wantRisk(app("{secret: db, key: B}", "db: {generate: {B: 32}}"), "A of Secret/db")
	wantRisk(app("{secret: db, key: B}", "db: {generate: {A: 32, B: 32}}"), "A of Secret/db")

	s.delete(release.DeleteOptions{})
	wantEqual(t, s.plan(first).Risks, nil)
	wantRisk(renamed, "A of Secret/db")
	s.deploy(renamed, yes)
	s.settled(renamed)
}

func TestAGeneratedValueDoesNotQuietlyReplaceADatabasesPassword(t *testing.T) {
	t.Parallel()
	const named, all = "env: {A: {secret: made}}", "envFrom: [{secret: made}]"
	for before, afters := range map[string]map[string]bool{
		"envFrom: [{secret: own}]":                    {named: true, all: true, "envFrom: [{secret: made}, {secret: own}]": false},
		"envFrom: [{secret: made}, {secret: own}]":    {named: true, all: true, "envFrom: [{secret: own}, {secret: made}]": true},
		"envFrom: [{secret: theirs}]":                 {named: true, all: true, "envFrom: [{secret: theirs}, {secret: made}]": true, "envFrom: [{secret: theirs, prefix: X}], " + named: true, "env: {C: {secret: made, key: A}}": false},
		"envFrom: [{secret: made}, {secret: theirs}]": {all: true},
		"envFrom: [{config: settings}]":               {named: false, all: false},
		"env: {A: {secret: own}}":                     {all: true, "envFrom: [{secret: made, prefix: NEW_}]": false},
		"env: {A: plain}, " + all:                     {named: true, all: true},
		named:                                         {all: false},
		all:                                           {named: false},
	} {
		t.Run(before, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.create("{apiVersion: v1, kind: Secret, metadata: {name: theirs}, stringData: {A: hunter33}}")
			app := func(reading string) string {
				return fmt.Sprintf(`services: {api: {image: "api:1", kind: stateful, port: 5432, replicas: 1, volumes: {/data: {size: 1Gi}}, %s}}
configs: {settings: {data: {B: plain}}}
secrets: {made: {generate: {A: 32}}, own: {data: {A: hunter22}}}`, reading)
			}
			s.deploy(app(before))
			wantEqual(t, s.plan(strings.NewReplacer("api:1", "api:2", "hunter22", "hunter44", "B: plain", "B: other").Replace(app(before))).Risks, nil)
			for after, asks := range afters {
				if risks := dump(s.plan(app(after)).Risks); strings.Contains(risks, "gives api the generated A of Secret/made") != asks {
					t.Errorf("to %s: %s", after, risks)
				}
			}
		})
	}
}

func TestAKeptKeyCountsWhereEnvFromReadsIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(tag, from, generated string) string {
		return api(tag, "kind: stateful", "port: 5432", "volumes: {/data: {size: 1Gi}}", "envFrom: ["+from+"]") +
			"secrets: {made: {generate: {" + generated + "}}, own: {data: {A: hunter22}}}"
	}
	const own, both = "{secret: own}", "{secret: own}, {secret: made}"
	s.deploy(app("1", own, "A: 32, B: 32"))
	s.deploy(app("1", own, "B: 32"))
	_, err := s.try(app("1", both, "B: 32"))
	wantError(t, err, release.ErrNotConfirmed, "gives api the generated A of Secret/made")
	s.deploy(app("1", both, "B: 32"), yes)
	wantEqual(t, s.plan(app("2", both, "B: 32")).Risks, nil)
}

func TestAValueOfOnesOwnDoesNotQuietlyReplaceADatabasesPassword(t *testing.T) {
	t.Parallel()
	for how, reading := range map[string]string{"env": "env: {A: {secret: NAME}}", "envFrom": "envFrom: [{secret: NAME}]"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			app := func(reading, secrets string) string {
				return api("1", "kind: stateful", "port: 5432", "volumes: {/data: {size: 1Gi}}", reading) + "\nsecrets: {" + secrets + "}"
			}
			first := app(strings.Replace(reading, "NAME", "db", 1), "db: {generate: {A: 32}}")
			s.deploy(first)
			s.create("{apiVersion: v1, kind: Secret, metadata: {name: vault}, stringData: {A: hunter22}}")
			for _, description := range []string{
				app("env: {A: {secret: own}}", "own: {data: {A: hunter22}}"),
				app("envFrom: [{secret: own}]", "own: {data: {A: hunter22}}"),
				app("env: {A: plain}", "db: {generate: {A: 32}}"),
				app("envFrom: [{secret: vault}]", ""),
				app("envFrom: [{config: c}]", "") + "\nconfigs: {c: {data: {A: plain}}}",
			} {
				_, err := s.try(description, deleteData)
				wantError(t, err, release.ErrNotConfirmed, "gives api its A from another source", "the generated A of Secret/db")
			}
			wantEqual(t, s.plan(app("env: {A: {secret: db}, B: plain}", "db: {generate: {A: 32}}")).Risks, nil)
			wantEqual(t, s.plan(app("envFrom: [{secret: db}, {secret: own}]", "db: {generate: {A: 32}}, own: {data: {B: hunter22}}")).Risks, nil)
			wantEqual(t, s.plan(app("env: {B: plain}", "")).Risks, nil)
			wantEqual(t, s.plan(app("env: {B: {secret: db, key: A}, A: $(B)}", "db: {generate: {A: 32}}")).Risks, nil)

			overridden := app("envFrom: [{secret: db}, {secret: own}]", "db: {generate: {A: 32}}, own: {data: {A: hunter22}}")
			s.deploy(overridden, yes)
			wantEqual(t, s.plan(strings.Replace(overridden, "api:1", "api:2", 1)).Risks, nil)

			s.delete(release.DeleteOptions{})
			for _, description := range []string{
				app("env: {A: {secret: own}}", "own: {data: {A: hunter22}}"), app("env: {A: {secret: vault}}", ""), app("env: {A: plain}", ""), app("envFrom: [{secret: vault}]", ""),
			} {
				_, err := s.try(description)
				wantError(t, err, release.ErrNotConfirmed, "gives api its A from another source")
			}
			s.remove("Secret/db")
			_, err := s.try(first)
			wantError(t, err, release.ErrNotConfirmed, "makes a new A of Secret/db, while the data that api has kept")
			s.deploy(first, yes)
			s.settled(first)
		})
	}
}

func TestAKeyKeepsItsValueBetweenGenerateAndData(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(secret string) string {
		return api("1", "replicas: 0", "envFrom: [{secret: db}]") + "\nsecrets: {db: " + secret + "}"
	}
	generated, written := app("{generate: {A: 32}}"), app("{data: {A: hunter22}}")
	s.deploy(generated)
	_, err := s.try(written)
	wantError(t, err, release.ErrNotConfirmed, "replaces the generated A of Secret/db with a written value")
	s.deploy(written, yes)
	s.deploy(app("{data: {A: another}}"))
	s.deploy(written)

	_, err = s.try(generated)
	wantError(t, err, release.ErrNotConfirmed, "replaces the written A with the value that Secret/db has kept")
	s.remove("Secret/db")
	s.deploy(generated)
	wantEqual(t, s.plan(written).Risks, nil)
}

func TestADatabaseMayGetAFurtherGeneratedValue(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	app := func(env, keys string) string {
		return api("1", "kind: stateful", "port: 5432", "volumes: {/data: {size: 1Gi}}", "env: {"+env+"}") + "\nsecrets: {db: {generate: {" + keys + "}}}"
	}
	s.deploy(app("A: {secret: db, key: A}", "A: 32, UNREAD: 32"))
	wantEqual(t, s.plan(app("A: {secret: db, key: A}, B: {secret: db, key: B}", "A: 32, B: 32")).Risks, nil)
	sidecar := "sidecars: {exporter: {image: 'exporter:1', env: {A: {secret: db, key: UNREAD}}}}\n    port: 5432"
	wantEqual(t, s.plan(strings.Replace(app("A: {secret: db, key: A}", "A: 32, UNREAD: 32"), "port: 5432", sidecar, 1)).Risks, nil)
	wantText(t, dump(s.plan(app("A: {secret: db, key: UNREAD}", "A: 32, UNREAD: 32")).Risks), "may expect A of Secret/db")

	whole := func(keys string) string {
		return strings.Replace(app("", keys), "env: {}", "envFrom: [{secret: db}]", 1)
	}
	s.deploy(whole("A: 32, UNREAD: 32"))
	wantEqual(t, s.plan(whole("A: 32, B: 32, UNREAD: 32")).Risks, nil)
	wantText(t, dump(s.plan(whole("B: 32, UNREAD: 32")).Risks), "may expect A of Secret/db")
}
