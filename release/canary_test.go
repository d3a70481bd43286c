package release_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/release"
	"github.com/berth/berth/render"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

// tried describes a service whose canary waits for a person at 50%.
func tried(tag string, keys ...string) string {
	if !strings.Contains(strings.Join(keys, ""), "rollout:") {
		keys = append([]string{"rollout: {canary: {steps: [50, confirm], hold: 1s}}"}, keys...)
	}
	return api(tag, append([]string{"port: 8080", "shutdown: {delay: 0}"}, keys...)...)
}

func noCanary(o *release.DeployOptions) { o.NoCanary = true }

// pause deploys what must come to wait for a person.
func (s *site) pause(description string, options ...option) *release.Outcome {
	s.t.Helper()
	outcome, err := s.try(description, options...)
	if !errors.Is(err, release.ErrPaused) || outcome.State != release.Paused {
		s.t.Fatalf("want a pause, got %v\n%s", err, dump(outcome))
	}
	return outcome
}

func (s *site) promoteCanary() (*release.Outcome, error) {
	return s.client.PromoteCanary(s.t.Context(), s.app, release.PromoteCanaryOptions{Options: s.options().Options})
}

// interruptPromotion stops one as a task begins.
func (s *site) interruptPromotion(task release.CanaryTask) {
	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	options := s.options(on(release.EventCanary, func(e release.Event) {
		if e.Canary.Task == task {
			stop()
		}
	}))
	_, err := s.client.PromoteCanary(ctx, s.app, release.PromoteCanaryOptions{Options: options.Options})
	wantError(s.t, err, context.Canceled)
}

func (s *site) wantNoCanary() {
	s.t.Helper()
	for name, object := range s.objects() {
		if strings.HasSuffix(name, "-canary") || strings.HasPrefix(name, "Service/") && strings.Contains(dump(object), "berth.dev/track") {
			s.t.Errorf("%s is left of a canary:\n%s", name, dump(object))
		}
	}
}

func TestACanarySharesTheAutoscalerAndTheBudget(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	keys := []string{"replicas: {min: 2, max: 9}", "resources: {cpu: 10m}"}
	s.deploy(tried("1", keys...))
	s.patch("Deployment/api", "spec: {replicas: 3}") // as the autoscaler would
	s.pause(tried("2", keys...))
	wantEqual(t, slices.Concat(s.names("Horizontal"), s.names("PodDisruption")), []string{"HorizontalPodAutoscaler/api", "PodDisruptionBudget/api"})
	wantEqual(t, []int32{*s.deployment("api").Spec.Replicas, *s.deployment("api-canary").Spec.Replicas}, []int32{3, 3})
	sandboxtest.Eventually(t, "the budget to count both sets of pods", func() bool {
		status := must(s.Client.PolicyV1().PodDisruptionBudgets(s.app.Namespace).Get(t.Context(), "api", metav1.GetOptions{}))(t).Status
		return status.ExpectedPods == 6 && status.DisruptionsAllowed > 0
	})

	s.patch("Deployment/api", "spec: {replicas: 4}")
	must(s.promoteCanary())(t)
	wantEqual(t, *s.deployment("api").Spec.Replicas, 4)
	s.wantNoCanary()
	s.settled(tried("2", keys...))
}

func TestIstiosObjectsPassItsCRDs(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ app, key string }{
		"gateway": {"routing: {via: istio, gateway: istio-system/public}\n", "host: shop.example.com"},
		"mesh":    {"mesh: istio\n", "replicas: 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.InstallCRDs(t, sandboxtest.Istio)
			version := func(tag string) string {
				return tt.app + tried(tag, tt.key, "rollout: {canary: {steps: [20, confirm], hold: 1s, header: X-Canary}}")
			}
			routes := func() string {
				return s.run("kubectl", "", "get", "virtualservices", "-o", `jsonpath={range .items[*]}{range .spec.http[*].route[*]}{.destination.host}={.weight} {end}{end}`)
			}
			s.deploy(version("1"))
			before := routes()
			s.pause(version("2"))
			wantEqual(t, routes(), strings.Repeat("api-canary= api=80 api-canary=20 ", max(1, strings.Count(before, "="))+strings.Count(name, "gateway")))
			must(s.promoteCanary())(t)
			wantEqual(t, routes(), before)
			s.wantNoCanary()
			s.settled(version("2"))
		})
	}
}

func TestThePlanRefusesACanaryThatCannotRun(t *testing.T) {
	t.Parallel()
	live := func(tag string) string {
		return "configs: {flags: {live: true, data: {V: v" + tag + "}}}\n" + tried(tag, "envFrom: [{config: flags}]")
	}
	for name, tt := range map[string]struct{ before, other, after, want string }{
		"ports":       {tried("1"), "", strings.Replace(tried("2"), "8080", "9090", 1), "its ports change"},
		"live config": {live("1"), "", live("2"), "ConfigMap/flags changes in place"},
		"name":        {tried("1"), "{apiVersion: v1, kind: Service, metadata: {name: api-canary}, spec: {ports: [{port: 80}]}}", tried("2"), "Service/api-canary exists and is not this app's"},
		"quota":       {tried("1"), "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {pods: '2'}}}", tried("2"), "this deploy needs 2 more"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.deploy(tt.before)
			if tt.other != "" {
				s.create(tt.other)
			}
			sandboxtest.Eventually(t, "the quota to be counted", func() bool {
				return name != "quota" || s.run("kubectl", "", "get", "quota", "few", "-o", "jsonpath={.status.used.pods}") == "1"
			})
			s.blocked(tt.after, []string{tt.want})
			wantEqual(t, s.deploy(tt.after, noCanary).Canary, nil)
		})
	}
}

func TestWhatHasNoStableVersionTakesNoCanary(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(api("1", "port: 8080", "shutdown: {delay: 0}"))
	wantText(t, dump(s.deploy(tried("2")).Plan), "this is the deploy that first asks for one")
	s.deploy(tried("3"), noCanary)
	wantEqual(t, must(s.rollback(release.RollbackOptions{}))(t).Canary, nil)

	s.fail(release.Failed, tried("4-missing"), noCanary, noRollback)
	wantText(t, dump(s.deploy(tried("5")).Plan), "takes no canary")
	wantEqual(t, s.image("api"), "ghcr.io/acme/api:5")
	wantText(t, dump(s.plan(strings.Replace(tried("6"), "api:", "web:", 1))), "takes no canary, since no version of it runs under this name")
}

func TestACanarysSecretIsNotTodaysUntilItIsPromoted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	version := func(tag, token string) string {
		return tried(tag, "envFrom: [{secret: pay}]") + "\nsecrets: {pay: {data: {TOKEN: " + token + "}}}"
	}
	kept := func() string { return must(s.client.KeptSecrets(t.Context(), s.app))(t)["pay"].Data["TOKEN"] }
	s.deploy(version("1", "revoked"))
	s.deploy(version("2", "sound"), noCanary)
	for _, tag := range []string{"2", "1"} {
		s.pause(version("2", "untried"))
		wantEqual(t, kept(), "sound")
		must(s.rollback(release.RollbackOptions{Revision: new(int(tag[0] - '0'))}))(t)
		s.wantNoCanary()
		s.settled(version(tag, "sound"))
	}
	s.pause(version("2", "promoted"))
	s.interruptPromotion(release.TaskRemove)
	wantEqual(t, kept(), "promoted")
}

func TestACanaryThatHasFailedSinceItsRouteWasSetIsNotPromoted(t *testing.T) {
	t.Parallel()
	prometheus := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		number := func(name string) float64 { n, _ := strconv.ParseFloat(r.FormValue(name), 64); return n }
		var series []string
		for counter, rate := range map[string]int{"stable requests": 100, "stable errors": 0, "canary requests": 100, "canary errors": 50} {
			var values []string
			for i, at := 0, number("start"); at <= number("end"); i, at = i+1, at+number("step") {
				values = append(values, fmt.Sprintf(`[%.3f,"%d"]`, at, i*rate))
			}
			series = append(series, fmt.Sprintf(`{"metric":{"berth_counter":%q},"values":[%s]}`, counter, strings.Join(values, ",")))
		}
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":[%s]}}`, strings.Join(series, ","))
	}))
	defer prometheus.Close()
	s := newSite(t)
	version := func(tag string) string {
		return tried(tag, "rollout: {canary: {steps: [50], hold: 1s}}") + fmt.Sprintf(
			`metrics: {prometheus: %q, of: {requests: 'all{track="$track"}', errors: 'failed{track="$track"}'}}`, prometheus.URL)
	}
	s.deploy(version("1"))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	_, err := s.client.Deploy(ctx, s.render(version("2")), s.options(on(release.EventCanary, func(e release.Event) {
		if e.Canary.Phase == release.PhaseStep && e.Canary.Task == release.TaskRoute {
			stop()
		}
	})))
	wantError(t, err, context.Canceled)
	time.Sleep(10 * time.Second) // the route settles, and windows pass

	outcome, _ := s.promoteCanary()
	wantEqual(t, outcome.State, release.RolledBack)
	wantEqual(t, outcome.Failures[0].Diagnosis.Cause, release.CanaryFailed)
	wantEqual(t, s.image("api"), "ghcr.io/acme/api:1")
	s.wantNoCanary()
}

func TestWhatACanaryDoesNotNeedWaitsForItsPromotion(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	version := func(tag string) string {
		return tried(tag, "needs: [db]") + fmt.Sprintf(`
  db: {image: "db:%s", replicas: 1, shutdown: {delay: 0}}
  worker: {image: "worker:%[1]s", replicas: 1, shutdown: {delay: 0}}
jobs:
  migrate: {image: "migrate:%[1]s", when: before}
  announce: {image: "announce:%[1]s", when: after}`, tag)
	}
	images := func() []string { return []string{s.image("db"), s.image("api"), s.image("worker")} }
	s.deploy(version("1"))
	s.pause(version("2"))
	s.wantOrder("start migrate", "create Deployment/api-canary")
	wantEqual(t, images(), []string{"db:2", "ghcr.io/acme/api:1", "worker:1"})
	wantEqual(t, len(s.jobs()), 3)

	_, err := s.client.Run(t.Context(), s.app, "migrate", release.Options{})
	wantError(t, err, nil, "the canary of revision 2 is in progress")

	// The same description finds it waiting still, and runs nothing twice.
	s.pause(version("2"))
	must(s.promoteCanary())(t)
	s.wantOrder("update Deployment/api", "start announce", "delete Deployment/api-canary")
	wantEqual(t, images(), []string{"db:2", "ghcr.io/acme/api:2", "worker:2"})
	wantEqual(t, len(s.jobs()), 4)

	s.pause(version("3"))
	wantEqual(t, must(s.client.AbortCanary(t.Context(), s.app, release.Options{}))(t).State, release.RolledBack)
	wantEqual(t, images(), []string{"db:2", "ghcr.io/acme/api:2", "worker:2"})
	wantEqual(t, s.history(), []string{"1 succeeded", "2 succeeded", "3 rolled-back"})
	s.wantNoCanary()
	_, err = s.promoteCanary()
	wantError(t, err, release.ErrNoCanary)
}

func TestAPromotionDoesNotAskWhatItsDeployHas(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	version := func(tag, db string) string {
		return tried(tag) + "\n  " + db + ": {kind: stateful, replicas: 1, port: 80, image: 'db:1', shutdown: {delay: 0}, volumes: {/data: {size: 1Gi}}}"
	}
	s.deploy(version("1", "db"))
	_, err := s.try(version("2", "postgres"))
	wantError(t, err, release.ErrNotConfirmed, "empty volume")
	s.pause(version("2", "postgres"), yes)
	s.pause(version("2", "postgres"))
	must(s.promoteCanary())(t)
	wantEqual(t, s.names("StatefulSet"), []string{"StatefulSet/postgres"})
}

func TestAFailingTestKeepsAllTrafficFromTheCanary(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	version := func(tag string) string {
		return tried(tag, "rollout: {canary: {test: smoke, hold: 1s}}") + "jobs: {smoke: {image: 'smoke:crash'}}"
	}
	s.deploy(version("1"))
	stable := s.pods("berth.dev/track=stable")[0].UID
	wantEqual(t, s.fail(release.RolledBack, version("2")).Failures[0].Workload, "smoke")
	for _, e := range s.events(release.EventCanary) {
		wantEqual(t, e.Canary.Services[0].Weight, 0)
	}
	wantEqual(t, s.pods("berth.dev/track=stable")[0].UID, stable)
	s.wantNoCanary()
}

func TestACanaryThatHasCrashedDuringTheWaitIsNotPromoted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	keys := []string{"rollout: {canary: {steps: [confirm], hold: 1s}, patience: {restarts: 9}}"}
	s.deploy(tried("1", keys...))
	s.pause(tried("2-dies20s", keys...))
	sandboxtest.Eventually(t, "a restart", func() bool { return s.pods("berth.dev/track=canary")[0].Status.ContainerStatuses[0].RestartCount > 0 })
	_, err := s.promoteCanary()
	wantError(t, err, nil, "restarted", "and none of revision 1")
	s.settled(tried("1", keys...))
}

func TestAFailedPromotionKeepsTheCanaryUntilTheStablePodsAreBack(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.deploy(tried("1"))
	s.pause(tried("2") + "  worker: {image: 'worker:missing'}")
	if outcome, err := s.promoteCanary(); err == nil || outcome.State != release.RolledBack {
		t.Fatalf("got %v\n%s", err, dump(outcome))
	}
	s.wantOrder("delete Deployment/worker", "delete Deployment/api-canary")
	s.wantNoCanary()
	s.settled(tried("1"))
}

func TestOtherVerbsDuringACanary(t *testing.T) {
	t.Parallel()
	for name, check := range map[string]func(*testing.T, *site){
		"repair": func(t *testing.T, s *site) {
			before := s.objects()
			s.remove("Service/api-canary")
			s.patch("Deployment/api-canary", "spec: {replicas: 3}")
			status := must(s.client.Status(t.Context(), s.app))(t)
			wantEqual(t, []any{status.Canary.Phase, len(status.Drift)}, []any{release.PhaseConfirm, 2})
			must(s.client.Repair(t.Context(), s.app, release.Options{}))(t)
			wantEqual(t, s.objects()["Deployment/api-canary"], before["Deployment/api-canary"])
			wantEqual(t, s.objects()["Deployment/api"], before["Deployment/api"])
			wantEqual(t, must(s.client.Status(t.Context(), s.app))(t).Drift, nil)
		},
		"abort after an edit by hand": func(t *testing.T, s *site) {
			s.run("kubectl", "", "set", "image", "deployment/api", "*=registry.test/api:hotfix")
			before := s.deployment("api").Generation
			must(s.client.AbortCanary(t.Context(), s.app, release.Options{}))(t)
			s.wantNoCanary()
			wantEqual(t, s.deployment("api").Generation, before)
		},
		"abort after another has taken the Service": func(t *testing.T, s *site) {
			s.remove("Service/api")
			s.create("{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {ports: [{name: other, port: 80}]}}")
			before := s.run("kubectl", "", "get", "service/api", "-o", "yaml")
			must(s.client.AbortCanary(t.Context(), s.app, release.Options{}))(t)
			s.wantNoCanary()
			wantEqual(t, s.run("kubectl", "", "get", "service/api", "-o", "yaml"), before)
		},
		"the same description, after edits": func(t *testing.T, s *site) {
			s.remove("Service/api-canary")
			s.patch("Deployment/api-canary", "spec: {replicas: 0}")
			s.pause(tried("2"))
			wantEqual(t, must(s.client.Status(t.Context(), s.app))(t).Drift, nil)
			s.pause(tried("2"))
			wantEqual(t, s.story(), nil)
		},
		"scale to none": func(t *testing.T, s *site) {
			_, err := s.client.Scale(t.Context(), s.app, release.ScaleOptions{Replicas: map[string]int{"api": 0}})
			wantError(t, err, nil, "would reach no pod")
		},
		"abort, before a promotion rolls": func(t *testing.T, s *site) {
			stable := s.pods("berth.dev/track=stable")[0].UID
			s.interruptPromotion(release.TaskUnroute)
			must(s.client.AbortCanary(t.Context(), s.app, release.Options{}))(t)
			wantEqual(t, s.pods("berth.dev/track=stable")[0].UID, stable)
			s.settled(tried("1"))
		},
		"an unknown decision": func(t *testing.T, s *site) {
			_, err := s.try(tried("2"), func(o *release.DeployOptions) {
				o.Decide = func(int, int) release.Decision { return "later" }
			})
			wantError(t, err, release.ErrPaused)
			wantText(t, dump(s.events(release.EventWarning)), "is no decision")
		},
		"abort, while a promotion settles": func(t *testing.T, s *site) {
			var decision atomic.Value
			decision.Store(release.DecisionPromote)
			s.fail(release.RolledBack, tried("2"), func(o *release.DeployOptions) {
				o.Decide = func(int, int) release.Decision { return decision.Load().(release.Decision) }
			}, on(release.EventApplied, func(release.Event) { decision.Store(release.DecisionAbort) }))
			wantEqual(t, slices.Contains(s.story(), "update Deployment/api"), false)
			s.settled(tried("1"))
		},
		"another version, after a promotion has rolled": func(t *testing.T, s *site) {
			s.interruptPromotion(release.TaskRemove)
			_, err := s.client.AbortCanary(t.Context(), s.app, release.Options{})
			wantError(t, err, nil, "has begun to replace the stable pods")
			s.remove("Deployment/api-canary") // as if the removal had got that far
			must(s.client.Restart(t.Context(), s.app, nil, release.Options{}))(t)
			wantText(t, dump(s.deploy(tried("3")).Plan), "its pods are not those of the last good revision")
			s.wantNoCanary()
		},
		"rollback": func(t *testing.T, s *site) {
			must(s.rollback(release.RollbackOptions{}))(t)
			s.wantNoCanary()
			s.settled(tried("1"))
		},
		"the stable description": func(_ *testing.T, s *site) {
			s.deploy(tried("1"))
			s.wantNoCanary()
			s.settled(tried("1"))
		},
		"hotfix": func(_ *testing.T, s *site) {
			s.deploy(tried("2"), noCanary)
			s.wantNoCanary()
			s.settled(tried("2"))
		},
		"delete": func(t *testing.T, s *site) {
			s.delete(release.DeleteOptions{})
			wantEqual(t, s.names(""), nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.deploy(tried("1"))
			s.pause(tried("2"))
			check(t, s)
		})
	}
}

func TestAPrometheusThatFailsIsNoEvidence(t *testing.T) {
	t.Parallel()
	const token = "a-token-that-stays-secret"
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
	}))
	defer echo.Close()
	s := newSite(t)
	s.create("{apiVersion: v1, kind: Secret, metadata: {name: prometheus}, stringData: {token: " + token + "}}")
	version := func(tag string) string {
		return tried(tag, "rollout: {canary: {steps: [50], hold: 1s, inconclusive: abort}}") + fmt.Sprintf(
			`metrics: {prometheus: %q, token: {secret: prometheus}, of: {requests: 'all{track="$track"}', errors: 'failed{track="$track"}'}}`, echo.URL)
	}
	s.deploy(version("1"))
	refused := s.plan(version("2"), func(o *release.DeployOptions) {
		o.AllowMetrics = func(render.Metrics) error { return errors.New("not that one") }
	})
	wantEqual(t, refused.Problems[0].Code, diag.AddressNotAllowed)
	outcome := s.fail(release.RolledBack, version("2"), func(o *release.DeployOptions) { o.Timeout = 30 * time.Second })
	wantEqual(t, outcome.Plan.Warnings[0].Code, diag.MetricsUnreachable)
	wantEqual(t, outcome.Failures[0].Diagnosis.Summary, "the canary's counters could not be read")
	wantEqual(t, len(s.events(release.EventWarning)), 1)
	if all := dump(outcome) + dump(s.log.events); strings.Contains(all, token) {
		t.Errorf("the token is in:\n%s", all)
	}
}
