package load_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/load"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

func TestFindingsAreData(t *testing.T) {
	t.Parallel()
	const api = "name: a\nservices:\n  api:\n    image: a:1\n    "
	set := func(key, value string) diag.Remedy { return diag.Remedy{Key: key, Value: value} }
	for _, c := range []struct {
		archive string
		code    diag.Code
		key     string
		remedy  diag.Remedy
	}{
		{api + "replcas: 2", diag.UnknownKey, "services.api.replcas", set("services.api.replicas", "")},
		{api + "memory: 1Gi", diag.UnknownKey, "services.api.memory", set("services.api.resources.memory", "")},
		{api + "kind: statefull", diag.InvalidValue, "services.api.kind", set("services.api.kind", "stateful")},
		{api + "needs: [apj]", diag.UnknownReference, "services.api.needs[0]", set("services.api.needs[0]", "api")},
		{api + "volumes: {/a.b: {empty: true, mode: x}}", diag.InvalidValue, `services.api.volumes["/a.b"].mode`, diag.Remedy{}},
		{api + "image: a:2", diag.DuplicateKey, "services.api.image", diag.Remedy{}},
		{api + "workdir:\n      a: b", diag.WrongType, "services.api.workdir", diag.Remedy{}},
		{api + "health: /up", diag.MissingPort, "services.api.health", set("services.api.port", "")},
		{api + "\n  b: {image: 'b:1'}\ndefaults: {resources: {memory: 512m}}", diag.WrongUnit, "defaults.resources.memory", set("defaults.resources.memory", "512Mi")},
		{"name: a\nx-c: &c {image: 'a:1', kind: statefull}\nservices: {a: *c, b: {<<: *c}}", diag.InvalidValue, "x-c.kind", set("x-c.kind", "stateful")},
		{"name: a\nservices: {api: {}}", diag.MissingKey, "services.api", set("services.api.image", "")},
		{"name: a\nstages: {a: {}, b: {}}", diag.StageRequired, "stages", diag.Remedy{Flag: "--stage"}},
		{api + "workdir: ${{ v }}\nvars: {v: null}", diag.UnsetVariable, "services.api.workdir", diag.Remedy{Flag: "--var", Value: "v="}},
		{"-- berth.star --\napp('a')\nservice('api', image = 'a:1', kind = 'statefull')", diag.InvalidValue, "services.api.kind", set("services.api.kind", "stateful")},
	} {
		app, err := load.File(t.Context(), folder(t, c.archive), load.Options{})
		if err == nil {
			_, err = render.App(app)
		}
		findings, _ := errors.AsType[diag.List](err)
		if len(findings) != 1 || findings[0].Code != c.code || findings[0].Position.Key != c.key || findings[0].Remedy != c.remedy {
			t.Errorf("%s\ngot %#v\nwant %s at %s with %+v", c.archive, findings, c.code, c.key, c.remedy)
		}
	}
}

func TestAnAppBuiltInGoHasKeysForPositions(t *testing.T) {
	t.Parallel()
	err := (&spec.App{Name: "a", Services: map[string]*spec.Service{"api": {}}}).Validate()
	findings, _ := errors.AsType[diag.List](err)
	if len(findings) != 1 || findings[0].Position != (diag.Position{Key: "services.api.image"}) {
		t.Fatalf("got %#v", findings)
	}
	wantError(t, err, "services.api.image: api has no image")
}

func wantNoSecret(t *testing.T, archive string, findings diag.List) {
	t.Helper()
	if shown := fmt.Sprintf("%#v", findings); strings.Contains(shown, "hunter2") {
		t.Errorf("%s\nshows the value: %s", archive, shown)
	}
}

func TestAMistypedLineShowsNoSecretValue(t *testing.T) {
	t.Parallel()
	const object = "objects:\n  - apiVersion: v1\n    kind: Secret\n    metadata: {name: z}\n    "
	for _, text := range []string{
		object + "stringdata: {k: hunter2}",
		object + "values: {k: hunter2}",
		object + "password: hunter2",
		object + "stringData:\n  password: hunter2",
		"objects: [{apiVersion: v1, kind: Secrt, metadata: {name: z}, values: {k: hunter2}}]",
		"secret: {db: {dta: {password: hunter2}}}",
		"passwords: {db: hunter2}",
		"var: {password: hunter2}",
		"vars:\n  password: 'hunter2",
		"secrets: [password=hunter2]",
		"secrets: hunter2",
		"secrets: {db: {generate: {PW: hunter2}}}",
		"secrets: {password=hunter2}",
		"secrets: {db: {data: {a: b}, hunter2}}",
		"secrets: {db: {data: {a: b,hunter2}}}",
		"secrets:\n  db:\n    dta:\n      password: 'hunter2",
		"secrets:\n  db:\n    data:\nuser: hunter2",
		"secrets: {db: {data: {a: \"my\n  hunter2\"}, tpye: x}}",
		"services: {api: {image: [x], envv: {}, dbPassword: hunter2}}",
	} {
		_, findings := load.Check(t.Context(), folder(t, "name: a\n"+text), load.Options{})
		if findings.Err() == nil {
			t.Errorf("%s\nhas no mistake", text)
		}
		wantNoSecret(t, text, findings)
	}
	for _, script := range []string{"secret('db', data = {'a': hunter2})", "secret('db', dta = {'a': 'hunter2'})"} {
		_, findings := load.Check(t.Context(), folder(t, "-- berth.star --\napp('a')\n"+script), load.Options{})
		wantError(t, findings, "berth.star:2")
		wantNoSecret(t, script, findings)
	}
}

func TestAVariableThatFeedsASecretIsMasked(t *testing.T) {
	t.Parallel()
	dir := folder(t, `name: a
secrets: {db: {data: {password: "${{ pw }}"}}}
services:
  api: {image: "a:1", port: "${{ pw }}", replicas: "${{ other }}"}`)
	for _, value := range []string{"hunter2", "zq"} {
		_, findings := load.Check(t.Context(), dir, load.Options{Vars: map[string]string{"pw": value, "other": "many"}})
		wantError(t, findings, `port cannot be "***"`)
		wantError(t, findings, `cannot be "many"`)
	}
}

// A slip replaces up to two characters with others, anywhere outside the value. Naming a secret takes a slow hash,
// so the secrets are live, and only every sixth slip is tried.
func TestNoSlipShowsASecretValue(t *testing.T) {
	t.Parallel()
	for _, description := range []string{
		"name: a\nsecrets:\n  db:\n    live: true\n    data:\n      k: §\nservices: {}\n",
		"name: a\nsecrets: {db: {data: {u: x, k: \"§\"}, live: true}}\n",
		"name: a\nvars:\n  k: §\nsecrets:\n  db:\n    live: true\n    data: {a: '${{ k }}'}\n",
		"name: a\nobjects:\n- apiVersion: v1\n  kind: Secret\n  metadata:\n    name: z\n  stringData:\n    k: §\n",
		"name: a\nobjects: [{apiVersion: v1, kind: Secret, metadata: {name: z}, stringData: {k: §}}]\n",
	} {
		text := []rune(description)
		for i := range text {
			for lost := range min(3, len(text)-i) {
				for j, typed := range []string{"", "x", " ", "  ", ":", "=", ",", "\t", "\n", "{", "}", "'", "- "} {
					if (i+j+lost)%6 != 0 {
						continue
					}
					slipped := strings.ReplaceAll(string(text[:i])+typed+string(text[i+lost:]), "§", "hunter2")
					_, err := load.Bytes(t.Context(), "berth.yaml", []byte(slipped), load.Options{})
					findings, _ := errors.AsType[diag.List](err)
					wantNoSecret(t, slipped, findings)
				}
			}
		}
	}
}
