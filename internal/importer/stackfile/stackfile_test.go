package stackfile_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/importtest"
)

func TestStack(t *testing.T) {
	t.Parallel()
	got := importtest.Golden(t, "testdata/stack.txtar")
	for name, want := range map[string]map[string]string{
		"thumbs": {"fprocess": "node index.js", "write_timeout": "1m", "region": "eu", "retries": "3", "api_token": "hunter2", "price": "$5"},
		"hash":   {"fprocess": "sha512sum", "region": "eu", "retries": "0"},
	} {
		if _, env := got.Container(name); !cmp.Equal(want, env) {
			t.Errorf("%s gets %v", name, env)
		}
	}
}

func TestResources(t *testing.T) {
	t.Parallel()
	importtest.Golden(t, "testdata/resources.txtar")
}

func TestFunctionsTakeTheirAutoscalers(t *testing.T) {
	t.Parallel()
	const files = `-- functions.yaml --
{apiVersion: openfaas.com/v1, kind: Function, metadata: {name: echo}, spec: {name: echo, image: "echo:1", requests: {cpu: 100m}}}
---
{apiVersion: openfaas.com/v1, kind: Function, metadata: {name: hash}, spec: {name: hash, image: "hash:1"}}
-- autoscalers.yaml --
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: echo, namespace: openfaas-fn}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: echo}, maxReplicas: 5, targetCPUUtilizationPercentage: 60}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: hash}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: hash}
  maxReplicas: 5
  metrics: [{type: Pods, pods: {metric: {name: queue}, target: {type: AverageValue, averageValue: "5"}}}]
`
	for _, paths := range [][]string{{"."}, {"autoscalers.yaml", "functions.yaml"}} {
		p := importtest.New(t, files)
		p.Paths = paths
		got := p.Import()
		for _, want := range []string{"replicas: {max: 5, cpu: 60}", "replicas: external", "HorizontalPodAutoscaler/hash stays whole"} {
			if !strings.Contains(got.YAML+got.Notes, want) || strings.Contains(got.Notes, "gateway") {
				t.Errorf("%v: want %q, and no note on the gateway, in:\n%s%s", paths, want, got.YAML, got.Notes)
			}
		}
	}
}

func TestHarden(t *testing.T) {
	t.Parallel()
	importtest.Golden(t, "testdata/harden.txtar")
}

const stack = "-- stack.yml --\nprovider: {name: openfaas}\nfunctions:\n  hash:\n    image: hash:1\n"

func TestSubstitution(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"${V} $V $$V $${V} ${UNSET}.":             "a/b.tar.gz $V $V ${V} .",
		"${UNSET:-x}${EMPTY:=y}${EMPTY=z}${W:-x}": "xyzWord",
		"${UNSET:?x}${UNSET:+y}${W:+z}":           "xyWord",
		"${UNSET:-${EMPTY:-${W}}}":                "Word",
		"${#W} ${W^^} ${W,} ${W,,} ${V^}":         "4 WORD word word A/b.tar.gz",
		"${W:1} ${W:1:2} ${W:9}.":                 "ord or .",
		"${V#*.} ${V##*.} ${V%.*} ${V%%.*}":       "tar.gz gz a/b.tar a/b",
		`${V/./-} ${V//./-} ${V/\//_}`:            "a/b-tar.gz a/b-tar-gz a_b.tar.gz",
		"${W/#W/C} ${W/%d/m} ${W/o}":              "Cord Worm Wrd",
		"Bearer ${API_TOKEN}":                     "Bearer hunter2",
	} {
		p := importtest.New(t, stack+"    environment: {text: '"+text+"'}")
		p.Env = map[string]string{"V": "a/b.tar.gz", "W": "Word", "EMPTY": "", "API_TOKEN": "hunter2"}
		got := p.Import()
		if _, env := got.Container("hash"); env["text"] != want || strings.Contains(got.YAML, "hunter2") {
			t.Errorf("%s gives %q, want %q, in\n%s", text, env["text"], want, got.YAML)
		}
	}
}

func TestEnvironmentFilesAreNotSubstituted(t *testing.T) {
	t.Parallel()
	p := importtest.New(t, stack+"    environment_file: [env.yml]\n-- env.yml --\nenvironment:\n  text: ${V} ${{ stage }}\n  version: 1.10")
	p.Env = map[string]string{"V": "x"}
	if _, env := p.Import().Container("hash"); env["text"] != "${V} ${{ stage }}" || env["version"] != "1.10" {
		t.Error(env)
	}
}

func TestScaleMin(t *testing.T) {
	t.Parallel()
	for text, valid := range map[string]bool{
		"": true, "0": true, "03": true, "2147483647": true,
		"-1": false, "+3": false, "-0": false, " 3": false, "1.5": false, "2147483648": false,
	} {
		_, err := importtest.New(t, stack+"    labels: {com.openfaas.scale.min: '"+text+"'}").Draft()
		findings, _ := errors.AsType[diag.List](err)
		if valid && err != nil || !valid && (len(findings) != 1 || !strings.Contains(findings[0].Cure, "from 0 to 2147483647")) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestMistakes(t *testing.T) {
	t.Parallel()
	const profile = "-- profile.yaml --\napiVersion: openfaas.com/v1\nkind: Profile\nmetadata: {name: a}\nspec:\n"
	for archive, want := range map[string]string{
		stack + "    fprocess: ${V-x}":                            "stack.yml:5: faas-cli has no such form",
		stack + "    fprocess: ${V":                               "stack.yml:5: a ${ is not closed",
		stack + "    environment_file: [absent.yml]":              "stack.yml:5:24: the environment file absent.yml does not exist",
		stack + "    environment: [A=1]":                          "stack.yml:5:5: environment is a list",
		stack + "    environment: {write_timeout: soon}":          `stack.yml:5:34: write_timeout cannot be "soon"`,
		stack + "    limits: {cpu: lots}":                         `stack.yml:5:19: "lots" is not a valid quantity`,
		stack + "    constraints: [a != b]":                       "stack.yml:5:19: the constraint",
		stack + "    readonly_root_filesystem: maybe":             "write true or false",
		stack + "  Bad_Name: {image: a}":                          `stack.yml:5:3: "Bad_Name" is not a valid name`,
		stack + "version: 2":                                      "there is no version 2",
		strings.Replace(stack, "name: openfaas", "name: faas", 1): `stack.yml:1:18: the provider is "faas"`,
		stack + profile + "  runtimeClass: gvisor":                "profile.yaml:5:3: the Profile's runtimeClass is not valid",
		profile + "  runtimeClassName: gvisor":                    "there is no function to import",
	} {
		p := importtest.New(t, archive)
		if _, err := p.Draft(); err == nil || !strings.Contains(p.Local(err.Error()), want) {
			t.Errorf("%s\ngot %v\nwant %s", archive, err, want)
		}
	}
}
