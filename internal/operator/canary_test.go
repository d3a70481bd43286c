package operator_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/release"
	"github.com/berth/berth/rollout"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

// tried is the spec of an app whose service api asks for canaries. The hold is short, since the time to settle grows with it.
func tried(tag, steps string) string {
	return fmt.Sprintf("services: {api: {image: 'registry.test/api:%s', port: 8080, replicas: 1, shutdown: {delay: 0}, rollout: {canary: {steps: %s, hold: 1s}}}}\n", tag, steps)
}

// noEvidence keeps a canary at its step: the App's account may not read this Prometheus.
var noEvidence = metricsAt("nowhere/prometheus:9090", "")

// beginCanary deploys the App shop with the tag 1, and then gives it another.
func (w *world) beginCanary(tag, steps, more string) {
	w.t.Helper()
	w.apply("shop", tried("1", steps)+more)
	w.awaitReady("shop")
	w.apply("shop", tried(tag, steps)+more)
}

// awaitCanary waits until the canary of shop's present generation is at a place where it stays.
func (w *world) awaitCanary(phase release.CanaryPhase, step int32) (a *app) {
	w.t.Helper()
	reason := v1alpha1.ReasonCanary
	if phase == release.PhaseConfirm {
		reason = v1alpha1.ReasonAwaitingDecision
	}
	w.await(fmt.Sprintf("the phase %s at step %d", phase, step), func() bool {
		a = w.app("shop")
		c := a.Status.Canary
		return c != nil && c.Generation == a.Generation && c.Phase == string(phase) && c.Step == step && c.Services[0].Pods > 0 && a.ready().Reason == reason &&
			(phase != release.PhaseStep || c.Services[0].Weight > 0)
	})
	return a
}

func (w *world) annotate(key, value string) {
	w.t.Helper()
	w.patch("shop", fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}}`, key, value))
}

func (w *world) wantNoCanary(a *app, tag string) {
	w.t.Helper()
	services := must(w.Client.CoreV1().Services(w.namespace).List(w.t.Context(), all))(w.t).Items
	if a.Status.Canary != nil || w.deployment("api-canary") != nil || len(services) != 1 || w.tag("api") != tag {
		w.t.Errorf("the status has the canary %+v; there are %d Services, the stable tag %q and the canary's %q", a.Status.Canary, len(services), w.tag("api"), w.tag("api-canary"))
	}
}

func (w *world) stablePods() (uids []types.UID) {
	for _, pod := range must(w.Client.CoreV1().Pods(w.namespace).List(w.t.Context(), metav1.ListOptions{LabelSelector: "berth.dev/track=stable"}))(w.t).Items {
		uids = append(uids, pod.UID)
	}
	return uids
}

func TestACanaryWaitsForEachDecisionAndIsKeptRightMeanwhile(t *testing.T) {
	w := newWorld(t)
	w.beginCanary("2", "[confirm, 50, confirm]", "")
	shop := w.awaitCanary(release.PhaseConfirm, 1)
	id := shop.Status.Canary.ID
	if !meta.IsStatusConditionTrue(shop.Status.Conditions, v1alpha1.ConditionPaused) || shop.kstatus(t) != status.InProgressStatus || *shop.Status.Revision != 1 {
		t.Errorf("kstatus says %s of %+v", shop.kstatus(t), shop.Status)
	}
	w.awaitEvent("shop", "Normal AwaitingDecision: the canary of revision 2 waits at step 1 of 3; annotate the App with berth.dev/promote="+id+"/1 or berth.dev/abort="+id)

	w.annotate(v1alpha1.AnnotationPromote, "true")
	w.await("the mistake to show", func() bool {
		return strings.Contains(w.app("shop").ready().Message, "berth.dev/promote is not of that form")
	})
	w.annotate(v1alpha1.AnnotationPromote, id+"/1")
	w.awaitCanary(release.PhaseConfirm, 3)
	w.awaitEvent("shop", "Normal Canary: the canary of revision 2 is at step 2 of 3: api at 50%")
	table := must(exec.Command(sandboxtest.Tool(t, "kubectl"), "--kubeconfig", w.Kubeconfig, "--cache-dir", t.TempDir(), "get", "apps", "-o", "wide", "-n", w.namespace).Output())(t)
	wantText(t, "kubectl get", strings.Join(strings.Fields(string(table)), " "), "REVISION CANARY STEP WEIGHT", "shop False AwaitingDecision 1 "+id+" 3 50 ")

	// Each version goes back to its own image. A new process neither obeys the annotation again nor writes.
	w.editTag("api", "by-hand")
	w.editTag("api-canary", "by-hand")
	w.awaitTag("api", "1")
	w.awaitTag("api-canary", "2")
	w.await("the lock to be free, and the pods ready", func() bool {
		return len(must(w.Client.CoordinationV1().Leases(w.namespace).List(t.Context(), all))(t).Items) == 0 &&
			must(w.engine.Status(t.Context(), release.App{Name: "shop", Namespace: w.namespace}))(t).Healthy
	})
	check(t, w.operator.Stop())
	w.operator = w.installation.Start(t)
	w.poke("api")
	w.poke("api")
	before := len(w.writes())
	w.poke("api")
	w.poke("api")
	if writes := w.writes()[before:]; len(writes) > 0 {
		t.Errorf("a canary that waits has caused %v", writes)
	}
	w.wantHistory("shop", release.Succeeded, release.Paused)

	w.annotate(v1alpha1.AnnotationPromote, id+"/3")
	shop = w.awaitReady("shop")
	if w.wantNoCanary(shop, "2"); *shop.Status.Revision != 2 || len(shop.Status.Conditions) != 1 {
		t.Errorf("the status is %+v", shop.Status)
	}
	w.wantHistory("shop", release.Succeeded, release.Succeeded)
}

func TestAnAbortedCanaryIsNotTriedAgainAndItsAbortBindsNoOther(t *testing.T) {
	w := newWorld(t)
	w.beginCanary("2", "[50]", noEvidence)
	id, pods := w.awaitCanary(release.PhaseStep, 1).Status.Canary.ID, w.stablePods()
	w.annotate(v1alpha1.AnnotationAbort, id)
	shop := w.awaitReason("shop", string(release.CanaryAborted))
	if w.wantNoCanary(shop, "1"); shop.kstatus(t) != status.FailedStatus || !slices.Equal(pods, w.stablePods()) {
		t.Errorf("kstatus says %s, and the stable pods %v have become %v", shop.kstatus(t), pods, w.stablePods())
	}
	w.poke("api")
	w.poke("api")
	w.wantHistory("shop", release.Succeeded, release.RolledBack)

	w.annotate(v1alpha1.AnnotationRetry, "once")
	w.annotate(v1alpha1.AnnotationPromote, w.awaitCanary(release.PhaseStep, 1).Status.Canary.ID+"/full")
	w.wantNoCanary(w.awaitReady("shop"), "2")
	w.wantHistory("shop", release.Succeeded, release.RolledBack, release.Succeeded)
}

func TestAChangedAppAbortsItsCanaryFirst(t *testing.T) {
	w := newWorld(t)
	w.beginCanary("2", "[50]", noEvidence)
	w.awaitCanary(release.PhaseStep, 1)
	w.apply("shop", tried("3", "[confirm]"))
	if c := w.awaitCanary(release.PhaseConfirm, 1).Status.Canary; c.Revision != 3 || w.tag("api-canary") != "3" || w.tag("api") != "1" {
		t.Errorf("the canary is %+v with the tag %s, and the stable tag %s", c, w.tag("api-canary"), w.tag("api"))
	}
	w.wantHistory("shop", release.Succeeded, release.Interrupted, release.Paused)

	w.apply("shop", tried("1", "[confirm]"))
	w.wantNoCanary(w.awaitReady("shop"), "1")
}

func TestAGenerationThatCannotBeDeployedAbortsTheCanaryToo(t *testing.T) {
	for phase, steps := range map[release.CanaryPhase]string{release.PhaseStep: "[50]", release.PhaseConfirm: "[confirm]"} {
		t.Run(string(phase), func(t *testing.T) {
			w := newWorld(t)
			w.beginCanary("2", steps, noEvidence)
			w.awaitCanary(phase, 1)
			w.apply("shop", "services: {api: {imgae: x}}")
			w.wantNoCanary(w.awaitReason("shop", v1alpha1.ReasonInvalidDescription), "1")
			w.wantHistory("shop", release.Succeeded, release.RolledBack)
		})
	}
}

func TestACanaryWhosePodsFailWhileItWaitsIsAborted(t *testing.T) {
	w := newWorld(t)
	secrets := w.Client.CoreV1().Secrets(w.namespace)
	must(secrets.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}}, create))(t)
	w.apply("shop", tried("1", "[confirm]"))
	w.awaitReady("shop")
	w.patch("shop", `{"spec": {"services": {"api": {"envFrom": [{"secret": "db"}]}}}}`)
	w.awaitCanary(release.PhaseConfirm, 1)
	check(t, secrets.Delete(t.Context(), "db", remove))
	check(t, w.Client.CoreV1().Pods(w.namespace).DeleteCollection(t.Context(), remove, metav1.ListOptions{LabelSelector: "berth.dev/track=canary"}))
	w.wantNoCanary(w.awaitReason("shop", string(rollout.MissingSecret)), "1")
	w.wantHistory("shop", release.Succeeded, release.RolledBack)
}

func TestDeletingAnAppInMidCanaryLeavesNothing(t *testing.T) {
	for phase, steps := range map[release.CanaryPhase]string{release.PhaseStep: "[50]", release.PhaseConfirm: "[confirm]"} {
		t.Run(string(phase), func(t *testing.T) {
			w := newWorld(t)
			w.beginCanary("2", steps, noEvidence)
			w.awaitCanary(phase, 1)
			w.deleteApp("shop")
			deployments := must(w.Client.AppsV1().Deployments(w.namespace).List(t.Context(), all))(t).Items
			services := must(w.Client.CoreV1().Services(w.namespace).List(t.Context(), all))(t).Items
			secrets := must(w.Client.CoreV1().Secrets(w.namespace).List(t.Context(), all))(t).Items
			if len(deployments)+len(services)+len(secrets) > 0 {
				t.Errorf("%d Deployments, %d Services and %d Secrets are left", len(deployments), len(services), len(secrets))
			}
		})
	}
}

func TestTheSameCanaryGoesOnUnderANewLeader(t *testing.T) {
	t.Parallel()
	w, prometheus := newNamespace(t, sandboxtest.Shared(t)), newPrometheus(t, 0)
	standby := w.startWithStandby("-n", w.namespace, "--allow-prometheus", prometheus.URL)
	// Without evidence, the step cannot end under the first leader.
	prometheus.down.Store(true)
	w.beginCanary("2", "[50, confirm]", metricsAt(prometheus.URL, ""))
	id := w.awaitCanary(release.PhaseStep, 1).Status.Canary.ID
	canary := w.deployment("api-canary").UID
	check(t, w.operator.Stop())
	prometheus.down.Store(false)

	c := w.awaitCanary(release.PhaseConfirm, 2).Status.Canary
	if s := c.Services[0]; c.ID != id || w.deployment("api-canary").UID != canary || s.Verdict != "pass" || s.Canary.Requests == 0 || s.Stable.Requests == 0 {
		t.Errorf("the canary %s has become %+v", id, c)
	}
	w.annotate(v1alpha1.AnnotationPromote, id+"/2")
	w.wantNoCanary(w.awaitReady("shop"), "2")
	w.wantHistory("shop", release.Succeeded, release.Succeeded)
	wantText(t, "the standby's log", standby.Log(t), "promoting the canary of revision 2")
}
