package operator_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/internal/operator/operatortest"
	"github.com/berth/berth/release"
	"github.com/berth/berth/rollout"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

func TestAnAppIsDeployedUpdatedAndPruned(t *testing.T) {
	w := newWorld(t)
	w.apply("shop", `
		jobs: {migrate: {from: api, when: before}}
		services: {api: {image: "registry.test/api:1", port: 8080, replicas: 1}, worker: {image: "registry.test/api:1", replicas: 0}}`)
	shop := w.awaitReady("shop")
	if got := shop.kstatus(t); got != status.CurrentStatus || shop.Status.ObservedGeneration != 1 || *shop.Status.Revision != 1 || len(shop.Status.Conditions) != 1 {
		t.Errorf("kstatus says %s of %+v", got, shop.Status)
	}
	if jobs := must(w.Client.BatchV1().Jobs(w.namespace).List(t.Context(), all))(t).Items; len(jobs) != 1 || jobs[0].Status.Succeeded != 1 {
		t.Errorf("the jobs are %v, want one that has succeeded", jobs)
	}
	w.awaitEvent("shop", "Normal Deploying: deploying generation 1 as revision 1")
	w.awaitEvent("shop", "Normal Deployed: revision 1 is ready")

	w.apply("shop", service("api", "2", 1))
	if shop = w.awaitReady("shop"); *shop.Status.Revision != 2 || w.tag("api") != "2" || w.deployment("worker") != nil {
		t.Errorf("after the update: revision %d, tag %s, worker %v", *shop.Status.Revision, w.tag("api"), w.deployment("worker"))
	}
	w.wantHistory("shop", release.Succeeded, release.Succeeded)
	if seen := must(w.engine.Status(t.Context(), release.App{Name: "shop", Namespace: w.namespace}))(t); !seen.Healthy ||
		seen.Revision.User != "system:serviceaccount:"+w.namespace+":deployer" {
		t.Errorf("the command line would see %+v of revision %+v", seen, seen.Revision)
	}

	table := must(exec.Command(sandboxtest.Tool(t, "kubectl"), "--kubeconfig", w.Kubeconfig, "--cache-dir", t.TempDir(), "get", "apps", "-n", w.namespace).Output())(t)
	wantText(t, "kubectl get", strings.Join(strings.Fields(string(table)), " "), "NAME READY REASON REVISION AGE MESSAGE shop True Deployed 2 ", "revision 2 is ready")
	metrics, _ := operatortest.Get(w.operator.Metrics + "/metrics")
	wantText(t, "/metrics", metrics, `berth_app_ready{name="shop",namespace="`+w.namespace+`"} 1`, `berth_deploy_duration_seconds_count{state="succeeded"} 2`)
	if answer, ok := operatortest.Get(w.operator.Health + "/healthz"); !ok {
		t.Errorf("/healthz: %s", answer)
	}
	if err := w.operator.Stop(); err != nil {
		t.Errorf("the operator stopped with: %v", err)
	}
	for line := range strings.Lines(w.operator.Log(t)) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a line of the log is no JSON: %s", line)
		}
	}
}

func TestAFailedGenerationIsExplainedUndoneAndNotRetried(t *testing.T) {
	w := newWorld(t)
	w.apply("shop", service("api", "1", 1))
	w.awaitReady("shop")
	w.apply("shop", service("api", "2-missing", 1))
	shop := w.awaitReason("shop", string(rollout.UnknownImage))
	if got := shop.kstatus(t); got != status.FailedStatus || *shop.Status.Revision != 1 || w.tag("api") != "1" {
		t.Errorf("kstatus says %s, the revision is %d and the tag %s", got, *shop.Status.Revision, w.tag("api"))
	}
	if d := shop.Status.Diagnosis; len(d) != 1 || d[0].Key != "spec.services.api.image" || d[0].Workload != "api" || d[0].Cure == "" || len(d[0].Evidence) == 0 {
		t.Errorf("the diagnosis is %+v", d)
	}
	wantText(t, "the message", shop.ready().Message, "spec.services.api.image: api: ", "Revision 1 is back.")
	w.awaitEvent("shop", "Warning UnknownImage")

	// Neither drift nor a new process causes another attempt, and the good revision is still repaired.
	check(t, w.operator.Stop())
	w.editTag("api", "by-hand")
	w.operator = w.installation.Start(t)
	w.awaitTag("api", "1")
	w.poke("api")
	w.wantHistory("shop", release.Succeeded, release.RolledBack)
	if now := w.app("shop"); now.ready() != shop.ready() || len(now.Status.Diagnosis) != 1 {
		t.Errorf("the failure is forgotten: %+v", now.Status)
	}

	w.patch("shop", `{"metadata": {"annotations": {"berth.dev/retry": "once"}}}`)
	w.await("the retry to end", func() bool { return w.app("shop").Status.LastDeploy.Retry == "once" })
	w.wantHistory("shop", release.Succeeded, release.RolledBack, release.RolledBack)

	w.apply("shop", service("api", "3", 1))
	if shop = w.awaitReady("shop"); len(shop.Status.Diagnosis) > 0 || shop.kstatus(t) != status.CurrentStatus {
		t.Errorf("the mended app has the status %+v", shop.Status)
	}
}

func TestSlowRolloutsDelayNeitherOtherAppsNorANewerGeneration(t *testing.T) {
	w := newWorld(t)
	// There are more of them than may work at once, and their jobs never end.
	const stuck = 8
	for i := range stuck {
		name := "stuck-" + string(rune('a'+i))
		w.apply(name, "jobs: {"+name+": {image: 'registry.test/api:hang', when: before}}")
	}
	w.apply("doomed", `services: {doomed: {image: "registry.test/api:unready", port: 80, replicas: 1, health: {http: /, startup: {failures: 900}}}}`)
	w.await("all rollouts to be under way", func() bool {
		return len(must(w.Client.BatchV1().Jobs(w.namespace).List(t.Context(), all))(t).Items) == stuck && w.tag("doomed") == "unready"
	})
	w.apply("quick", service("quick", "1", 0))
	w.awaitReady("quick")
	w.await("the progress to show", func() bool {
		return strings.Contains(w.app("doomed").ready().Message, "deploying revision 1; doomed: ")
	})
	if got := w.app("doomed").kstatus(t); got != status.InProgressStatus {
		t.Errorf("kstatus says %s of a rollout that is under way", got)
	}

	w.apply("doomed", service("doomed", "2", 1))
	w.awaitReady("doomed")
	w.wantHistory("doomed", release.Interrupted, release.Succeeded)

	for i := range stuck {
		check(t, w.apps().Delete(t.Context(), "stuck-"+string(rune('a'+i)), remove))
	}
	w.await("the stuck Apps to go", func() bool { return len(must(w.apps().List(t.Context(), all))(t).Items) == 2 })
}

func TestAGenerationThatCannotBeDeployedStopsNoRollout(t *testing.T) {
	w := newWorld(t)
	w.apply("shop", service("api", "slow", 1))
	w.awaitTag("api", "slow")
	w.apply("shop", "services: {api: {imgae: x}}")
	w.awaitReason("shop", v1alpha1.ReasonInvalidDescription)
	w.wantHistory("shop", release.Succeeded)

	w.editTag("api", "by-hand")
	w.awaitTag("api", "slow")
}

func TestABlockedAppGoesOnOnceItCan(t *testing.T) {
	w := newWorld(t)
	w.apply("shop", `services: {api: {image: "registry.test/api:1", replicas: 0, env: {PASSWORD: {secret: db}}}}`)
	if d := w.awaitReason("shop", v1alpha1.ReasonBlocked).Status.Diagnosis; !strings.HasPrefix(d[0].Key, "spec.services.api") || w.deployment("api") != nil {
		t.Errorf("the diagnosis is %+v, and the Deployment %v", d, w.deployment("api"))
	}
	must(w.Client.CoreV1().Secrets(w.namespace).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"PASSWORD": "hunter2"},
	}, create))(t)
	w.awaitReady("shop")
}

func TestAFailedFirstDeployIsFinishedOnceItsPodsRecover(t *testing.T) {
	w := newWorld(t)
	// The mount fails although the plan passes: the Secret goes while the job runs.
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"PASSWORD": "hunter2"}}
	secrets := w.Client.CoreV1().Secrets(w.namespace)
	must(secrets.Create(t.Context(), secret, create))(t)
	w.apply("shop", `
		services:
		  api: {image: "registry.test/api:1", replicas: 1, env: {PASSWORD: {secret: db}}}
		  web: {image: "registry.test/web:1", replicas: 0, needs: [api]}
		jobs: {migrate: {image: "registry.test/api:slow", when: before}}`)
	w.await("the job", func() bool {
		return len(must(w.Client.BatchV1().Jobs(w.namespace).List(t.Context(), all))(t).Items) > 0
	})
	check(t, secrets.Delete(t.Context(), "db", remove))
	wantText(t, "the message", w.awaitReason("shop", string(rollout.MissingSecret)).ready().Message, "Not rolled back")

	must(secrets.Create(t.Context(), secret, create))(t)
	if last := w.awaitReady("shop").Status.LastDeploy; !last.Resumed {
		t.Errorf("the last deploy is %+v", last)
	}
	w.wantHistory("shop", release.Failed, release.Succeeded)
}

func TestSecretValuesStayOutOfStatusEventsAndLog(t *testing.T) {
	const value = "correct-horse-battery"
	t.Parallel()
	w := newNamespace(t, sandboxtest.Shared(t))
	w.start("-n", w.namespace, "--verbose")
	w.apply("leaky", `
		secrets: {db: {data: {PASSWORD: `+value+`}}}
		jobs: {migrate: {image: "registry.test/api:leak", when: before, env: {PASSWORD: {secret: db}}}}`)
	w.apply("malformed", `
		secrets: {a: {base64: {KEY: "`+value+`!"}}, b: {data: `+`{KEY: [`+value+`]}}}
		objects: [{apiVersion: v1, kind: Secret, metadata: {name: c}, data: {KEY: "`+value+`!"}}]`)
	w.apply("refused", `secrets: {pull: {type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: `+value+`}}}`)

	var told string
	for _, name := range []string{"leaky", "malformed", "refused"} {
		w.await(name+" to stall", func() bool { return w.app(name).kstatus(t) == status.FailedStatus })
		w.awaitEvent(name, "Warning "+w.app(name).ready().Reason)
		told += string(must(json.Marshal(w.app(name).Status))(t)) + w.events(name)
	}
	wantText(t, "the evidence", told, "PASSWORD=")
	if told += w.operator.Log(t); strings.Contains(told, value) {
		t.Errorf("the value is told:\n%s", told)
	}
}

func TestTheStandbyFinishesWhatAKilledLeaderBegan(t *testing.T) {
	t.Parallel()
	w := newNamespace(t, sandboxtest.Shared(t))
	jobs := func() int { return len(must(w.Client.BatchV1().Jobs(w.namespace).List(t.Context(), all))(t).Items) }
	standby := w.startWithStandby("-n", w.namespace)
	w.apply("shop", service("api", "1", 1)+`jobs: {
		first: {image: "registry.test/api:1", when: before, always: true},
		migrate: {image: "registry.test/api:slow", when: before, needs: [first]},
		announce: {image: "registry.test/api:1", when: after}}`)
	w.await("the second job to start", func() bool { return jobs() >= 2 })
	check(t, w.operator.Kill())
	if w.deployment("api") != nil || strings.Contains(standby.Log(t), "shop") {
		t.Fatalf("the leader had got too far, or the standby did not stand by:\n%s", standby.Log(t))
	}

	w.awaitReady("shop")
	w.wantHistory("shop", release.Interrupted, release.Succeeded)
	created := 0
	for _, r := range w.writes() {
		if r.Resource == "jobs" && r.Verb == "create" && r.IsChange() && r.Succeeded() {
			created++
		}
	}
	if created != 3 || jobs() != 3 {
		t.Errorf("%d Jobs were created and %d exist, want one for each of the three jobs", created, jobs())
	}
}
