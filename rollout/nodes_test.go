package rollout_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/rollout"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

func TestTroublesOfNodesOnACluster(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	w := newWatcher(t, s.Cluster, rollout.Patience{})
	// passes wants a warning, and then a success.
	passes := func(t *testing.T, o rollout.Object, warning string) {
		var warnings []string
		status := verdict(t, w, rollout.Target{Object: o, OnStatus: func(s rollout.Status) { warnings = append(warnings, s.Warnings...) }})
		if status.State != rollout.Ready || !strings.Contains(strings.Join(warnings, "\n"), warning) {
			t.Errorf("want the warning %q and a success; got %q and %+v", warning, warnings, status)
		}
	}
	fails := func(t *testing.T, o rollout.Object, patience rollout.Patience, cause rollout.Cause, key, says string) {
		checkDiagnosis(t, verdict(t, w, rollout.Target{Object: o, Patience: patience}), cause, key, says)
	}
	together(t, map[string]func(*testing.T){
		"a pull that fails once": func(t *testing.T) { passes(t, s.deployment(t, "hiccup", "hiccup"), "cannot be pulled") },
		"a node that comes late": func(t *testing.T) {
			passes(t, s.deployment(t, "late", "latenode", func(p *corev1.PodSpec) {
				p.NodeSelector = map[string]string{"pool": s.namespace} // or it may fit on another test's late node
			}), "no node takes")
		},
		"a pod that is rejected once": func(t *testing.T) { awaitReady(t, w, s.deployment(t, "once", "rejected-once")) },
		"pods that are always rejected": func(t *testing.T) {
			fails(t, s.deployment(t, "rejected", "rejected"), hasty, rollout.NodeRejected, "resources", "OutOfpods")
		},
		"pods that are always evicted": func(t *testing.T) {
			fails(t, s.deployment(t, "evicted", "evicted1s-unready", probed), rollout.Patience{Crash: time.Second}, rollout.Evicted, "resources.requests.memory", "")
		},
		"a gate that stays shut": func(t *testing.T) {
			fails(t, s.deployment(t, "gated", "1", func(p *corev1.PodSpec) {
				p.ReadinessGates = []corev1.PodReadinessGate{{ConditionType: "example.com/registered"}}
			}), rollout.Patience{Gate: time.Second}, rollout.ReadinessGate, "", "example.com/registered")
		},
		"a worker that dies leaves the old pod alone": func(t *testing.T) {
			awaitReady(t, w, s.deployment(t, "worker", "1"))
			old := s.podsOf(t, "worker")[0]
			patch := strings.Replace(tagPatch("dies"), `{"template"`, `{"minReadySeconds":10,"template"`, 1)
			fails(t, s.patch(t, "deployments", "worker", patch), hasty, rollout.Crash, "image", "")
			if !slices.ContainsFunc(s.podsOf(t, "worker"), func(p corev1.Pod) bool { return p.UID == old.UID && p.DeletionTimestamp == nil }) {
				t.Error("the old pod was replaced")
			}
		},
		"a drained job": func(t *testing.T) {
			fails(t, s.job(t, "drained", "hang-drained2s"), hasty, rollout.Evicted, "retries", "evicted")
		},
		"a drained job with a retry": func(t *testing.T) {
			meta, _, pod := s.parts("again", "slow5s-drained1s-once", nil)
			pod.Spec.RestartPolicy = corev1.RestartPolicyNever
			job := &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{BackoffLimit: new(int32(1)), Template: pod}}
			job, err := s.Client.BatchV1().Jobs(s.namespace).Create(t.Context(), job, metav1.CreateOptions{})
			must(t, err)
			passes(t, job, "the job's pod was evicted")
		},
		"old pods that are stopping": func(t *testing.T) { testStopping(t, s, w) },
		"a local clock that is off":  func(t *testing.T) { testServerClock(t, s) },
	})
}

func (s site) podsOf(t *testing.T, name string) []corev1.Pod {
	t.Helper()
	pods, err := s.Client.CoreV1().Pods(s.namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "name=" + name})
	must(t, err)
	return pods.Items
}

func testStopping(t *testing.T, s site, w *rollout.Watcher) {
	awaitReady(t, w, s.deployment(t, "stopping", "lingers", func(p *corev1.PodSpec) { p.TerminationGracePeriodSeconds = new(int64(3600)) }))
	old := s.podsOf(t, "stopping")[0]
	if status := awaitReady(t, w, s.patch(t, "deployments", "stopping", tagPatch("2"))); status.Stopping != 1 {
		t.Errorf("a plain wait: %+v", status)
	}

	// Nothing in this state of the Deployment shows the old pod.
	d, err := s.Client.AppsV1().Deployments(s.namespace).Get(t.Context(), "stopping", metav1.GetOptions{})
	must(t, err)
	ended := false
	status := verdict(t, w, rollout.Target{Object: d, UntilStopped: true, OnStatus: func(status rollout.Status) {
		if status.State == rollout.Progressing && status.Stopping == 1 && !ended {
			must(t, s.Client.CoreV1().Pods(s.namespace).Delete(t.Context(), old.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
			ended = true
		}
	}})
	if !ended || status.State != rollout.Ready || status.Stopping != 0 || len(status.Warnings) > 0 {
		t.Errorf("a wait until they have stopped (waited: %v): %+v", ended, status)
	}
}

// The local clock cannot be set, so the server's answers claim another time.
func testServerClock(t *testing.T, s site) {
	d := s.deployment(t, "clock", "offline")
	stateAt := func(ahead time.Duration) rollout.Status {
		config := rest.CopyConfig(s.Config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(r *http.Request) (*http.Response, error) {
				response, err := next.RoundTrip(r)
				if err == nil {
					response.Header.Set("Date", time.Now().Add(ahead).UTC().Format(http.TimeFormat))
				}
				return response, err
			})
		})
		opts := rollout.Options{Patience: rollout.Patience{Pull: time.Hour}}
		statuses, err := rollout.Check(t.Context(), kubernetes.NewForConfigOrDie(config), []rollout.Object{d}, opts)
		must(t, err)
		return statuses[0]
	}
	sandboxtest.Eventually(t, "a failed pull", func() bool {
		var err error
		d, err = s.Client.AppsV1().Deployments(s.namespace).Get(t.Context(), "clock", metav1.GetOptions{})
		return err == nil && len(stateAt(0).Warnings) > 0
	})
	sandboxtest.Eventually(t, "a failure by the server's clock", func() bool { return stateAt(2*time.Hour).State == rollout.Failed })
}
