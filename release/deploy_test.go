package release_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/release"
	"github.com/berth/berth/rollout"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

func TestDeployCreatesRepeatsChangesAndPrunes(t *testing.T) {
	t.Parallel()
	c := sandboxtest.Shared(t)
	s := siteIn(t, c, c.Name(t))
	const worker = "  worker: {image: worker:1, replicas: 1}\n"

	first := s.deploy(api("1.4.2", "port: 8080", "host: shop.example.com")+worker, func(o *release.DeployOptions) { o.Commit = "abc123" })
	wantEqual(t, first.Plan.Changes[0].Object.Kind, "Namespace")
	wantEqual(t, []any{first.State, first.Revision.Number, first.Revision.Commit, len(first.Inventory)}, []any{release.Succeeded, 1, "abc123", 6})
	wantText(t, first.Revision.User, "t-deploycreates")
	s.wantOrder("create ServiceAccount/api", "create Service/api", "create Deployment/api", "ready api")
	s.settled(api("1.4.2", "port: 8080", "host: shop.example.com") + worker)

	second := s.deploy(api("1.4.3", "port: 8080"))
	change := changeOf(t, second.Plan.Changes, "Deployment/api")
	wantEqual(t, change.Effects, []string{"restarts 1 pod"})
	if image := (release.FieldChange{Path: "spec.template.spec.containers[api].image", Before: "ghcr.io/acme/api:1.4.2", After: "ghcr.io/acme/api:1.4.3"}); !slices.Contains(change.Fields, image) {
		t.Errorf("want the image among\n%s", dump(change.Fields))
	}
	s.wantOrder("update Deployment/api", "ready api", "delete Deployment/worker", "delete ServiceAccount/worker")
	wantEqual(t, s.names(""), []string{"Deployment/api", "Service/api", "ServiceAccount/api"})
	wantEqual(t, s.history(), []string{"1 succeeded", "2 succeeded"})
	s.settled(api("1.4.3", "port: 8080"))

	s.delete(release.DeleteOptions{})
	wantEqual(t, s.names(""), nil)
	wantEqual(t, len(s.pods("app.kubernetes.io/name=api")), 0)
	_, err := s.client.History(t.Context(), s.app)
	wantError(t, err, release.ErrNotFound, "app shop not found")
	_, err = s.client.Delete(t.Context(), s.app, release.DeleteOptions{})
	wantError(t, err, release.ErrNotFound)
}

func TestTextArrivesAsItIs(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	text := "yes: \\u0085 <&> \U0001F600 \u2028\u2029\ufeff\ufffd\ufffe\uffff "
	for r := range rune(0x100) {
		text += string(r)
	}
	app := s.render("configs: {text: {live: true, data: {all: x}}}")
	app.Objects[0].Object["data"] = map[string]any{"all": text}
	must(s.client.Deploy(t.Context(), app, release.DeployOptions{}))(t)
	wantEqual(t, must(s.Client.CoreV1().ConfigMaps(s.app.Namespace).Get(t.Context(), "text", metav1.GetOptions{}))(t).Data["all"], text)
}

func manyServices(n int, firstTag string) string {
	var b strings.Builder
	b.WriteString("defaults: {port: 8080, health: /healthz, replicas: 0, budget: {maxUnavailable: 1}}\nservices:\n")
	fmt.Fprintf(&b, "  s0: {image: \"app:%s\", replicas: 2}\n", firstTag)
	for i := 1; i < n; i++ {
		fmt.Fprintf(&b, "  s%d: {image: app%d:1}\n", i, i)
	}
	return b.String()
}

func TestRequestsGrowWithKindsAndNotWithObjects(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	unchanged := func(description string) []string {
		user, requests := s.audited()
		wantEqual(t, user.deploy(description).State, release.Unchanged)
		wantEqual(t, writes(requests()), nil)
		wantEqual(t, matching(requests(), func(r sandboxtest.Request) bool {
			return r.Resource == "" || r.Verb == "list" && !strings.Contains(r.URI, "labelSelector=berth.dev")
		}), nil)
		return matching(requests(), func(sandboxtest.Request) bool { return true })
	}
	first, requests := s.audited()
	wantEqual(t, len(first.deploy(manyServices(25, "1")).Inventory), 100)
	// A new object is tried and applied, and never read.
	wantEqual(t, len(matching(requests(), func(r sandboxtest.Request) bool { return r.Name == "s7" })), 2*4)
	t.Logf("the first deploy made %d requests", len(requests()))
	few := unchanged(manyServices(25, "1"))
	wantEqual(t, len(few), 7) // four kinds, the namespace, the index and the latest revision

	user, requests := s.audited()
	user.deploy(manyServices(25, "2"))
	// The lock is renewed by the clock, so how often depends on the machine.
	written := matching(requests(), func(r sandboxtest.Request) bool { return r.IsWrite() && (r.Resource != "leases" || r.Verb != "update") })
	t.Logf("one changed image took %d writes", len(written))
	if len(written) > 15 {
		t.Errorf("one changed image took %d writes:\n%s", len(written), strings.Join(written, "\n"))
	}
	if tried := matching(requests(), func(r sandboxtest.Request) bool { return r.DryRun && r.Resource == "deployments" }); len(tried) != 1 {
		t.Errorf("want the changed Deployment tried first, got %q", tried)
	}

	// How often pods and the lock are looked at depends on the machine, so this changes a service without pods.
	one := func(n int) []string {
		user, requests := s.audited()
		user.deploy(strings.Replace(manyServices(n, "9"), "app1:1", fmt.Sprint("app1:", n), 1), only("s1"))
		return matching(requests(), func(r sandboxtest.Request) bool { return r.Resource != "leases" || r.Verb != "update" })
	}
	oneOfFew := one(25)

	s.deploy(manyServices(250, "2"))
	wantEqual(t, len(unchanged(manyServices(250, "2"))), len(few))
	if oneOfMany := one(250); len(oneOfMany) > len(oneOfFew) {
		t.Errorf("one of 250 took\n%s\nand one of 25\n%s", strings.Join(oneOfMany, "\n"), strings.Join(oneOfFew, "\n"))
	}
	t.Logf("one service took %d requests", len(oneOfFew))
}

func TestUnchangedDeployOfAnUnhealthyAppFails(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: swordfish}}")
	description := api("1", "env: {PASSWORD: {secret: db, key: password}}")
	s.deploy(description)
	s.remove("Secret/db")
	must(0, s.Client.CoreV1().Pods(s.app.Namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))(t)
	sandboxtest.Eventually(t, "the app to be down", func() bool {
		return s.deployment("api").Status.AvailableReplicas == 0 && strings.Contains(dump(s.pods("")), "CreateContainerConfigError")
	})

	user, requests := s.audited()
	failure := user.fail(release.Failed, description).Failures[0]
	wantEqual(t, []any{failure.Unchanged, string(failure.Diagnosis.Cause)}, []any{true, "MissingSecret"})
	wantEqual(t, writes(requests()), nil)

	// Nor does it make a deploy of something else roll back.
	outcome := s.fail(release.Failed, description+"  worker: {image: worker:1, replicas: 1}\n")
	wantText(t, outcome.NotRolledBack, "no workload or job that this deploy changed")
	wantEqual(t, s.deployment("worker").Status.AvailableReplicas, 1)
}

func TestParallelBoundsRollingUpdates(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	describe := func(tag string) string {
		return "images: {tag: " + tag + "}\ndefaults: {replicas: 1}\nservices: {a: {image: a}, b: {image: b, kind: stateful}, c: {image: c, kind: daemon}}"
	}
	s.deploy(describe("v1"))
	s.deploy(describe("v2"), func(o *release.DeployOptions) { o.Parallel = 1 })
	rolling, rolled := 0, 0
	for _, line := range s.story() {
		if slices.Contains([]string{"update Deployment/a", "update StatefulSet/b", "update DaemonSet/c"}, line) {
			rolling++
		} else if strings.HasPrefix(line, "ready") {
			rolling, rolled = rolling-1, rolled+1
		}
		if rolling > 1 {
			t.Fatalf("two roll at once: %q", s.story())
		}
	}
	wantEqual(t, rolled, 3)
}

func TestCancelRecordsThatAndFreesTheLock(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1"))
	ctx, cancel := context.WithCancel(t.Context())
	outcome, err := s.client.Deploy(ctx, s.render(api("2-missing")), s.options(on(release.EventApplied, func(e release.Event) {
		if e.Object.Kind == "Deployment" {
			cancel()
		}
	})))
	cancel()
	wantError(t, err, context.Canceled)
	wantEqual(t, outcome.State, release.Interrupted)
	wantEqual(t, s.history(), []string{"1 succeeded", "2 interrupted"})
	wantEqual(t, s.names("Lease"), nil)

	// The next deploy has nothing to write, and still answers for the rollout.
	s.fail(release.RolledBack, api("2-missing"))
	wantEqual(t, s.image("api"), "ghcr.io/acme/api:1")
}

func TestAServicesOwnTimeoutRollsBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1", "port: 80"))
	outcome := s.fail(release.RolledBack, api("2-unready", "port: 80", "rollout: {timeout: 2s}"), func(o *release.DeployOptions) { o.Timeout = 5 * time.Minute })
	// The Deployment's own deadline is as long, and may pass before its pod has started.
	if d := outcome.Failures[0].Diagnosis; d.Cause != rollout.ProgressDeadline {
		wantText(t, d.Summary, "not ready in time")
	}
}

func TestOneCrashIsNoFailure(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1-flaky", "port: 80"))
	wantEqual(t, s.pods("")[0].Status.ContainerStatuses[0].RestartCount, 1)
}

func TestClaimThatWaitsForItsPodIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1", "volumes: {/data: {claim: used}}") + fmt.Sprintf("claims: {used: {size: 1Gi, class: %s}, spare: {size: 1Gi, class: %[1]s}}", sandboxtest.FirstConsumerClass))
	wantEqual(t, len(s.names("PersistentVolumeClaim")), 2)
}

func widgets(group, scope string) string {
	return fmt.Sprintf(`
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.%s}
    spec:
      group: %[1]s
      scope: %s
      names: {kind: Widget, plural: widgets}
      versions:
        - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
        - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, group, scope)
}

func TestDefinitionsAndTheirResources(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	group := s.app.Namespace + ".example.com"
	widget := func(version, name string) string {
		return fmt.Sprintf("  - {apiVersion: %s/%s, kind: Widget, metadata: {name: %s}, spec: {size: 1}}\n", group, version, name)
	}
	definition := "objects:" + widgets(group, "Cluster")

	plan := s.plan(definition + widget("v1", "one"))
	wantEqual(t, plan.Err(), nil)
	wantText(t, dump(plan.Unchecked), "until its CRD is installed")
	s.deploy(definition + widget("v1", "one"))
	s.wantOrder("create CustomResourceDefinition/widgets."+group, "create Widget/one")
	s.settled(definition + widget("v1", "one"))

	// An object is the same at another version.
	wantEqual(t, s.deploy(definition+widget("v2", "one")).Plan.HasChanges(), false)
	s.settled(definition + widget("v2", "one"))

	// Only the cluster knows that this kind has no namespace.
	other := s.named("other")
	wantEqual(t, other.deploy("objects:\n" + widget("v1", "two")).Inventory[0].Namespace, "")
	other.settled("objects:\n" + widget("v1", "two"))

	outcome := s.delete(release.DeleteOptions{DeleteData: true})
	wantText(t, dump(outcome.Plan.Warnings), "Widget/two still uses it")
	other.delete(release.DeleteOptions{})
	wantEqual(t, changeOf(t, s.delete(release.DeleteOptions{DeleteData: true}).Plan.Changes, "CustomResourceDefinition").Action, release.Delete)
}

func TestWebhookComesAfterItsWorkloadAndGoesFirst(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// It has no rules, so the server never calls it.
	description := api("1", "port: 8443") + fmt.Sprintf(`
objects:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: %s}
    webhooks:
      - {name: api.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: %[1]s, name: api}}}
`, s.app.Namespace)
	s.deploy(description)
	s.wantOrder("create Deployment/api", "create ValidatingWebhookConfiguration/"+s.app.Namespace)
	s.settled(description)
	s.delete(release.DeleteOptions{Options: s.options().Options})
	s.wantOrder("delete ValidatingWebhookConfiguration/"+s.app.Namespace, "delete Deployment/api")
}

func TestSecretThatTheAppProducesIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	group := s.app.Namespace + ".example.com"
	description := api("1", "env: {KEY: {secret: api-tls, key: tls.key}}") + "objects:" + widgets(group, "Namespaced") +
		"  - {apiVersion: " + group + "/v1, kind: Widget, metadata: {name: api}, spec: {secretName: api-tls}}\n"
	app, done := s.render(description), make(chan error)
	wantEqual(t, changeOf(t, s.plan(description).Changes, "Deployment").Effects, []string{"waits for Secret/api-tls"})
	go func() {
		_, err := s.client.Deploy(t.Context(), app, s.options())
		done <- err
	}()
	sandboxtest.Eventually(t, "the pod to miss the Secret", func() bool { return strings.Contains(dump(s.pods("")), "CreateContainerConfigError") })
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: api-tls}, stringData: {tls.key: some-key}}")
	must(0, <-done)(t)
	s.delete(release.DeleteOptions{DeleteData: true})
}

func TestJobUnderObjects(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	job := func(tag string, ttl int) string {
		return fmt.Sprintf(`
objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: seed}
    spec:
      ttlSecondsAfterFinished: %d
      template: {spec: {restartPolicy: Never, containers: [{name: seed, image: "seed:%s"}]}}
`, ttl, tag)
	}
	s.deploy(job("1", 3600))
	s.wantOrder("create Job/seed", "ready Job/seed")
	s.blocked(job("2", 3600), []string{"spec.template cannot change", "--replace Job/seed"})
	s.deploy(job("2", 3600), replace("job/seed"))

	// Once it has run, to expire is not to drift.
	s.deploy(job("2", 2))
	sandboxtest.Eventually(t, "the Job to expire", func() bool { return len(s.jobs()) == 0 })
	s.settled(job("2", 2))
}

func TestDeleteTakesLittleMoreThanOneRequestForEachObject(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	objects := len(s.deploy(manyServices(75, "1")).Inventory)
	user, requests := s.audited()
	user.delete(release.DeleteOptions{})
	wantEqual(t, []any{objects, s.names("")}, []any{300, []string(nil)})

	// The lock is renewed by the clock, so how often depends on the machine.
	all := slices.DeleteFunc(requests(), func(r sandboxtest.Request) bool { return r.Resource == "leases" && r.Verb == "update" })
	t.Logf("deleting %d objects took %d requests", objects, len(all))
	if len(all) > objects*3/2 {
		t.Errorf("deleting %d objects took %d requests:\n%s", objects, len(all), strings.Join(matching(all, func(r sandboxtest.Request) bool { return r.Verb != "delete" }), "\n"))
	}
	is := func(verb, resource string) func(sandboxtest.Request) bool {
		return func(r sandboxtest.Request) bool { return r.Verb == verb && r.Resource == resource }
	}
	// After the workloads are gone, the accounts are read again, and the guard looks for pods that use them.
	first := slices.IndexFunc(all, is("delete", "serviceaccounts"))
	since := all[:first]
	for slices.ContainsFunc(since, is("delete", "deployments")) {
		since = since[1:]
	}
	wantEqual(t, []bool{slices.ContainsFunc(since, is("list", "serviceaccounts")), slices.ContainsFunc(since, is("list", "pods"))}, []bool{true, true})
}

func TestDeleteSeesLateChangesAmongManyOfAKind(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy("configs: {plain: &c {live: true, data: {A: b}}, taken: *c, marked: *c, held: *c}")
	user, requests := s.audited()
	planned, changed, done := make(chan bool), make(chan bool), make(chan error, 1)
	go func() {
		_, err := user.client.Delete(t.Context(), s.app, release.DeleteOptions{Options: release.Options{Confirm: func(context.Context, *release.Plan) (bool, error) {
			close(planned)
			return <-changed, nil
		}}})
		done <- err
	}()
	select {
	case <-planned:
	case err := <-done:
		t.Fatal("nothing was asked:", err)
	}
	s.patch("ConfigMap/taken", "metadata: {labels: {berth.dev/app: other}}")
	s.patch("ConfigMap/marked", "metadata: {annotations: {helm.sh/resource-policy: keep}}")
	s.patch("ConfigMap/held", "metadata: {finalizers: [example.test/hold]}")
	changed <- true

	count := func(verb string) int {
		return len(matching(requests(), func(r sandboxtest.Request) bool { return r.Verb == verb && r.Resource == "configmaps" }))
	}
	sandboxtest.Eventually(t, "two configs are deleted", func() bool { return count("delete") == 2 })
	s.patch("ConfigMap/held", "metadata: {labels: null}")
	reads := count("list") + count("get")
	sandboxtest.Eventually(t, "the delete still waits", func() bool { return count("list")+count("get") > reads+2 })
	s.patch("ConfigMap/held", "metadata: {finalizers: null}")
	wantEqual(t, <-done, nil)
	wantEqual(t, strings.Fields(s.kubectl("get", "configmap", "plain", "taken", "marked", "held", "--ignore-not-found", "-o", "name")),
		[]string{"configmap/taken", "configmap/marked"})
}
