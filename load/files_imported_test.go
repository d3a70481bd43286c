package load_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/load"
)

func TestAFreshCloneIsToldWhereAnImportsVariablesAre(t *testing.T) {
	t.Parallel()
	_, err := load.File(t.Context(), folder(t, "-- berth.yaml --\nname: shop\ninclude: [secrets/vars.yaml]\n"), load.Options{})
	wantError(t, err, "berth import keeps this file out of git")
}

func TestTheVariablesThatImportKeepsOutOfGitAreMasked(t *testing.T) {
	t.Parallel()
	path := folder(t, `-- berth.yaml --
name: shop
include: [secrets/vars.yaml]
vars: {level: verbose}
services:
  api:
    image: api:1
    env: {DB: "postgres://app:${{ DB_PASSWORD }}@db", LEVEL: "${{ level }}"}
-- secrets/vars.yaml --
vars: {DB_PASSWORD: hunter22, UNUSED: spare-one}
`)
	for want, vars := range map[string]map[string]string{"hunter22 spare-one": nil, "given-instead hunter22 spare-one": {"DB_PASSWORD": "given-instead"}} {
		app, err := load.File(t.Context(), path, load.Options{Vars: vars})
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(app.Sensitive, strings.Fields(want)) {
			t.Errorf("masked: %q, want %q", app.Sensitive, want)
		}
	}
	_, findings := load.Check(t.Context(), path, load.Options{})
	if !slices.ContainsFunc(findings, func(f diag.Finding) bool {
		return f.Code == diag.SecretShared && f.Position.Line == 7 && strings.Contains(f.Message, `"DB_PASSWORD" of secrets/vars.yaml`)
	}) {
		t.Errorf("check does not say where it stands: %v", findings)
	}
}

func TestTheVariablesThatImportKeepsOutOfGitAreNotQuoted(t *testing.T) {
	t.Parallel()
	const description = "-- berth.yaml --\nname: shop\ninclude: [secrets/vars.yaml]\nservices: {api: {image: api:1, args: ['${{ TOKEN }}']}}\n-- secrets/vars.yaml --\n"
	settings, err := load.Explain(t.Context(), folder(t, description+"vars: {TOKEN: hunter22}\n"), load.Options{}, "vars")
	if err != nil || len(settings) != 1 || strings.Contains(settings[0].Value+settings[0].Position.Text, "hunter22") {
		t.Errorf("explain: %+v, %v", settings, err)
	}
	for _, vars := range []string{"vars:\n  TOKEN: a\n  TOKEN: hunter22\n", "TOKEN: hunter22\n", "vars:\n  TOKEN: 'hunter22\n"} {
		_, findings := load.Check(t.Context(), folder(t, description+vars), load.Options{})
		if findings.Err() == nil || slices.ContainsFunc(findings, func(f diag.Finding) bool { return strings.Contains(f.Error()+f.Position.Text, "hunter22") }) {
			t.Errorf("%q: %+v", vars, []diag.Finding(findings))
		}
	}
}
