package operator_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/internal/operator"
	"github.com/berth/berth/internal/operator/operatortest"
	"github.com/berth/berth/load"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

// An operator for the whole cluster would serve the other tests' Apps, hence a sandbox of its own.
func TestAnOperatorForTheWholeCluster(t *testing.T) {
	t.Parallel()
	c := sandboxtest.Private(t)
	berth := operatortest.Program(t)
	early := exec.Command(berth, "operator", "run", "--kubeconfig", c.Kubeconfig, "--metrics-address", "none", "--health-address", "none")
	if output, err := early.CombinedOutput(); err == nil || !strings.Contains(string(output), "does not serve Apps") {
		t.Errorf("without its manifests, the operator ends with %v:\n%s", err, output)
	}

	manifests := must(exec.Command(berth, "operator", "manifests", "--image", "registry.test/berth:v1").Output())(t)
	for range 2 {
		apply := exec.Command(sandboxtest.Tool(t, "kubectl"), "--kubeconfig", c.Kubeconfig, "--cache-dir", t.TempDir(), "apply", "--warnings-as-errors", "-f", "-")
		apply.Stdin = bytes.NewReader(manifests)
		if output, err := apply.CombinedOutput(); err != nil {
			t.Fatalf("kubectl apply: %v\n%s", err, output)
		}
	}
	own := &world{Cluster: c, t: t, namespace: "berth-system"}
	own.await("the operator's simulated pods", func() bool { return own.deployment("berth-operator").Status.AvailableReplicas == 2 })

	w := newNamespace(t, c)
	w.installation = &operatortest.Installation{
		Namespace: own.namespace, Account: c.ServiceAccount(t, own.namespace, "berth-operator"),
		Args: own.deployment("berth-operator").Spec.Template.Spec.Containers[0].Args, LeaderElection: true,
	}
	w.operator = w.installation.Start(t)

	// Whoever may edit a namespace may write its Apps.
	editor := *w
	editor.Cluster = c.ServiceAccount(t, w.namespace, "deployer")
	w.await("the role edit to include Apps", func() bool {
		_, err := editor.apps().List(t.Context(), all)
		return err == nil
	})
	editor.apply("shop", service("api", "1", 0))
	w.awaitReady("shop")

	w.editTag("api", "by-hand")
	w.awaitTag("api", "1")
}

const everything = `
name: shop
namespace: NAMESPACE
context: somewhere
images: {registry: registry.test, tag: 1.10}
vars: {greeting: hello}
defaults: {replicas: 0, env: {GREETING: "${{ greeting }}", LITERAL: "$${{ as typed }}", NO: no}}
services:
  api:
    image: api
    port: 8080
    health: /healthz
    env: {PASSWORD: {secret: db}}
    volumes: {/etc/shop: {config: settings, mode: 0440}}
    patch: {Deployment: {spec: {revisionHistoryLimit: null}}}
jobs:
  report: {from: api, schedule: "0 6 * * *", env: {PASSWORD: null}}
configs: {settings: {files: [settings.toml, logo.bin]}}
secrets: {db: {fromEnv: {PASSWORD: DB_PASSWORD}}}
objects:
  _: [extra.yaml]
  named:
    from: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${{ app.name }}-named"}, data: {kept: a, gone: b}}
    patch: {ConfigMap: {data: {gone: null}}}
stages:
  prod: {services: {api: {host: shop.example.com}}}
`

func TestAnAppFromAFileDeploysTheSameObjects(t *testing.T) {
	w := newWorld(t)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"berth.yaml":    strings.Replace(everything, "NAMESPACE", w.namespace, 1),
		"settings.toml": "title = \"${{ not a variable }} \u0085 é\"\r\n",
		"logo.bin":      "\xff\x00\x01",
		"extra.yaml":    "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {mode: '0644'}}",
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	described := must(load.File(t.Context(), dir, load.Options{Stage: "prod", LookupEnv: func(string) (string, bool) { return "hunter2", true }}))(t)
	resource := must(operator.AsApp(described, ""))(t)
	check(t, unstructured.SetNestedField(resource.Object, "deployer", "spec", "serviceAccountName"))
	must(w.apps().Create(t.Context(), resource, metav1.CreateOptions{FieldValidation: "Strict"}))(t)
	w.awaitReady("shop")

	rendered := must(render.App(described))(t)
	plan := must(w.engine.Plan(t.Context(), rendered, release.DeployOptions{Options: release.Options{TakeOver: true}}))(t)
	if plan.HasChanges() || plan.Err() != nil || plan.Unchanged != len(rendered.Objects) || plan.Revision.Stage != "prod" {
		t.Errorf("the file differs from what the App has deployed: %+v", plan)
	}
	settings := must(w.Client.CoreV1().ConfigMaps(w.namespace).Get(t.Context(), described.ConfigName("settings"), get))(t)
	if got, want := settings.Data["settings.toml"], described.Configs["settings"].Data["settings.toml"]; got != want {
		t.Errorf("the file arrives as %q, want %q", got, want)
	}
}

func TestTheServerKeepsMistakesForTheOperatorToExplain(t *testing.T) {
	w := newWorld(t)
	w.apply("shop", `{servises: {}, services: {api: {image: "a:1", rollout: {surg: 1}}}, configs: {a: {files: [/etc/passwd]}}}`)
	shop := w.awaitReason("shop", v1alpha1.ReasonInvalidDescription)
	var keys []string
	for _, finding := range shop.Status.Diagnosis {
		keys = append(keys, finding.Key)
	}
	if diff := cmp.Diff([]string{"spec.configs.a.files", "spec.services.api.rollout.surg", "spec.servises"}, keys); diff != "" {
		t.Error(diff)
	}
	w.awaitEvent("shop", "Warning InvalidDescription: spec.configs.a.files: ")
	w.deleteApp("shop")
}

func TestManifestsHandTheirFlagsOn(t *testing.T) {
	t.Parallel()
	run := func(flags ...string) (stdout, stderr string, status int) {
		var out, log strings.Builder
		cmd := exec.Command(operatortest.Program(t), append([]string{"operator", "manifests"}, flags...)...)
		cmd.Stdout, cmd.Stderr = &out, &log
		_ = cmd.Run() // the status tells
		return out.String(), log.String(), cmd.ProcessState.ExitCode()
	}
	stdout, stderr, _ := run("-n", "b, a", "-n", "b", "--operator-namespace", "ops", "--verbose", "--image", "registry.test/berth:v1")
	wantText(t, "the manifests", stdout, "- --namespace=b,a\n", "- --operator-namespace=ops\n", "- --verbose\n", "image: registry.test/berth:v1\n")
	if stderr != "" || strings.Contains(stdout, "ClusterRoleBinding") || strings.Contains(stdout, "berth-system") {
		t.Errorf("an operator for two namespaces has rights beyond them, or a warning: %s", stderr)
	}
	_, stderr, _ = run()
	wantText(t, "standard error", stderr, "no registry holds the image")
	for _, wrong := range [][]string{{"-n", ""}, {"-n", "a,"}, {"-n", "A"}, {"--image", "not an image"}, {"--image", ""}, {"--openfaas-nonroot"}} {
		if stdout, stderr, status := run(wrong...); status != 2 || stdout != "" {
			t.Errorf("%q: exit status %d, want 2 and no output:\n%s", wrong, status, stderr)
		}
	}
}
