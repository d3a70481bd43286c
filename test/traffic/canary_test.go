//go:build traffic

package traffic

import (
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/berth/berth/release"
	"github.com/berth/berth/tools/sandbox"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

// newCanarySite deploys version 1 behind a Gateway, with the keys of a canary and further keys of the app.
func newCanarySite(t *testing.T, canary string, more ...string) *site {
	t.Parallel()
	s := newSite(t, routings["HTTPRoute"], "rollout: {canary: {"+canary+"}}\n"+strings.Join(more, "\n"))
	s.open("1" + serves)
	return s
}

func (s *site) deploying(tag string) *process {
	s.describe(tag, "hello")
	return s.start("deploy")
}

func wantEqual[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestABadCanaryIsAbortedAtTheFirstStep(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct{ tag, keys, failure string }{
		"errors": {"2-errors" + serves, "", "api: CanaryFailed: the canary fails far more often than revision 1"},
		"slow":   {"2-serves-laggy1500ms", "latency: 1200ms", "api: CanaryFailed: the canary takes longer than 1.2s far more often than revision 1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newCanarySite(t, "steps: [10, 50], hold: 15s, "+tt.keys, counted)
			stable, f, began := s.pods(), s.send(sandbox.Load{PerSecond: 100}), time.Now()
			p := s.deploying(tt.tag).wait(1)
			weights, spans := p.weights()
			wantEqual(t, "failures", p.failures(), tt.failure)
			wantEqual(t, "weights", weights, 10)
			wantEqual(t, "stable pods", s.pods(), stable...)
			failed, all := f.count(began, time.Now(), func(a sandbox.Answer) bool { return a.Failed })
			t.Logf("aborted after %s at 10%%; %d of %d requests failed", spans[0][1].Sub(spans[0][0]).Round(time.Second), failed, all)
			if float64(failed) >= 0.025*float64(all) || (failed == 0) != (name == "slow") {
				t.Errorf("%d of %d requests failed", failed, all)
			}
			f.wantShares(p, "2")
			f.endsOn("1")
		})
	}
}

// wantShares allows for Traefik, which starts its round anew whenever another test changes a route.
func (f *flow) wantShares(p *process, v string) {
	f.site.t.Helper()
	weights, spans := p.weights()
	for i, weight := range weights {
		canary, all := f.count(spans[i][0], spans[i][1], version(v))
		share := 100 * float64(canary) / float64(all)
		if f.site.t.Logf("at %d%%, the canary answered %d of %d requests (%.1f%%)", weight, canary, all, share); !(math.Abs(share-float64(weight)) <= 3) {
			f.site.t.Errorf("the share does not match the weight %d", weight)
		}
	}
}

func TestAGoodCanaryIsPromoted(t *testing.T) {
	s := newCanarySite(t, "steps: [10, 50], hold: 10s, latency: 5s", counted)
	f := s.send(sandbox.Load{PerSecond: 100})
	p := s.deploying("2" + serves).wait(0)
	weights, _ := p.weights()
	wantEqual(t, "weights", weights, 10, 50)
	f.wantShares(p, "2")
	f.endsOn("2")
}

func TestBehindAnIngressTheShareIsThatOfThePods(t *testing.T) {
	t.Parallel()
	s := newSite(t, routings["Ingress"], "rollout: {canary: {steps: [10, confirm, 100], hold: 1s}}")
	s.open("1" + serves)
	f := s.send(sandbox.Load{PerSecond: 30})
	s.describe("2"+serves, "hello")
	if output := s.berth(4, "deploy"); !strings.Contains(output, "canary at 33% (1 pod, for a step of 10%)") {
		t.Errorf("the true share is not said:\n%s", output)
	}
	sandboxtest.Eventually(t, "a third of the answers to be the canary's", func() bool {
		canary, all := f.count(time.Now().Add(-5*time.Second), time.Now(), version("2"))
		return all > 50 && math.Abs(float64(canary)/float64(all)-1.0/3) < 0.04
	})
	s.berth(0, "canary", "promote")
	f.endsOn("2")
}

func TestBlueGreen(t *testing.T) {
	s := newCanarySite(t, "steps: [confirm, 100], hold: 1s, test: smoke, header: X-Canary", "jobs: {smoke: {image: 'smoke:1'}}")
	f, began := s.send(sandbox.Load{PerSecond: 30}), time.Now()
	s.deploying("2" + serves).wait(4)
	if url := s.kubectl("get", "jobs", "-o", `jsonpath={..env[?(@.name=="BERTH_CANARY_URL")].value}`); url != "http://api-canary."+s.namespace+".svc:8080" {
		t.Errorf("the test was sent to %q", url)
	}
	s.header = http.Header{"X-Canary": {"true"}}
	sandboxtest.Eventually(t, "the header to reach the canary", func() bool {
		answer, _ := s.request(t.Context(), newClient())
		return strings.HasPrefix(answer, "api:2-")
	})
	if green, _ := f.count(began, time.Now(), version("2")); green > 0 {
		t.Errorf("%d requests reached the canary before the confirmation", green)
	}
	_, spans := s.start("canary", "promote").wait(0).weights()
	if blue, all := f.count(spans[0][0], time.Now(), version("1")); blue > 0 || all == 0 {
		t.Errorf("%d of %d requests reached the old version after the switch", blue, all)
	}
	f.endsOn("2")
}

func TestAnAbortByHandReachesARunningDeploy(t *testing.T) {
	s := newCanarySite(t, "steps: [50], hold: 1m")
	stable, f := s.pods(), s.send(sandbox.Load{PerSecond: 30})
	p := s.deploying("2" + serves)
	p.untilWatched(50)
	abort := s.start("canary", "abort")
	wantEqual(t, "failures", p.wait(1).failures(), "api: CanaryAborted: the canary was aborted on request")
	abort.wait(0)
	wantEqual(t, "stable pods", s.pods(), stable...)
	f.endsOn("1")
}

func TestAnotherDescriptionAbortsTheCanaryFirst(t *testing.T) {
	s := newCanarySite(t, "steps: [50, confirm], hold: 1s")
	f := s.send(sandbox.Load{PerSecond: 30})
	s.deploying("2" + serves).wait(4)
	p := s.deploying("3" + serves)
	p.untilWatched(50)
	since := time.Now()
	p.wait(4)
	s.berth(0, "canary", "promote")
	if second, _ := f.count(since, time.Now(), version("2")); second > 0 {
		t.Errorf("the aborted canary answered %d requests beside the next", second)
	}
	f.endsOn("3")
}

func TestACanaryIsKilledAtEachTask(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		tag, steps, ends string
		status           int
		tasks            []string
	}{
		"promotion":      {"2", "[50]", "2", 0, []string{"start scale", "start route", "start test", "step route", "step watch", "promote unroute", "promote roll", "promote remove"}},
		"from 100%":      {"2", "[100]", "2", 0, []string{"step watch", "promote roll", "promote unroute", "promote remove"}},
		"abort by error": {"2-errors", "[50]", "1", 1, []string{"step watch", "abort unroute", "abort remove"}},
	} {
		t.Run(name, func(t *testing.T) {
			app := "jobs: {smoke: {image: 'smoke:1-slow2s'}}\n"
			if tt.status != 0 {
				app += counted
			}
			s := newCanarySite(t, "hold: 2s, test: smoke, steps: "+tt.steps, app)
			f := s.send(sandbox.Load{PerSecond: 40})
			for _, task := range tt.tasks {
				p := s.deploying(tt.tag + serves)
				if p.until(func(c *release.Canary) bool { return string(c.Phase)+" "+string(c.Task) == task }) == nil {
					t.Fatalf("there was no task %s:\n%s", task, &p.log)
				}
				must(t, p.cmd.Process.Kill())
				p.wait(-1)
				if task != "step watch" { // once is enough to wait for the lock to expire
					s.kubectl("delete", "lease", "--all")
				}
			}
			s.deploying(tt.tag + serves).wait(tt.status)
			if history := s.berth(0, "history", "-o", "json"); strings.Count(history, `"number"`) != 2 {
				t.Errorf("the canary took more than one revision:\n%s", history)
			}
			f.endsOn(tt.ends)
		})
	}
}

func TestASharedOutageAbortsNothing(t *testing.T) {
	s := newCanarySite(t, "steps: [50], hold: 10s", counted)
	var failing atomic.Int64
	f := s.send(sandbox.Load{PerSecond: 100, Path: func() string {
		if failing.Add(-1) >= 0 {
			return "/fail"
		}
		return "/"
	}})
	p := s.deploying("2" + serves)
	p.untilWatched(50)
	failing.Store(600)
	last := p.until(func(c *release.Canary) bool { return c.Phase != release.PhaseStep })
	p.wait(0)
	if seen := last.Services[0]; seen.Canary.Errors < 200 || seen.Stable.Errors < 200 {
		t.Errorf("the outage was not counted: %+v", seen)
	}
	f.endsOn("2")
}

func TestNoTrafficNeverPasses(t *testing.T) {
	s := newCanarySite(t, "steps: [50], hold: 1s", counted)
	s.send(sandbox.Load{PerSecond: 30}).stop()
	s.describe("2"+serves, "hello")
	if output := s.berth(4, "deploy", "--timeout", "45s"); !strings.Contains(output, "the canary has had no requests") {
		t.Errorf("it waits for another reason:\n%s", output)
	}
	s.berth(0, "canary", "abort")
	s.hasNoCanary()
}

func TestTwoServicesStepAndAbortTogether(t *testing.T) {
	t.Parallel()
	s := newSite(t, routings["HTTPRoute"], "")
	describe := func(api, web, worker string) {
		s.write(fmt.Sprintf(`
name: shop
routing: %s
%s
services:
  api: {image: "api:%s", port: 8080, replicas: 1, health: /, host: %s, rollout: {canary: {steps: [20, 50], hold: 15s}}}
  web: {image: "web:%s", port: 8080, replicas: 1, health: /, host: web.%[4]s, rollout: {canary: {steps: [30, 60], hold: 15s}}}
  worker: {image: "worker:%[6]s", port: 8080, replicas: 1, health: /}
`, s.routing, counted, api+serves, s.host, web+serves, worker))
	}
	describe("1", "1", "1")
	s.berth(0, "deploy")
	other := *s
	other.host = "web." + s.host
	s.awaitRoute()
	other.awaitRoute()
	s.replicas = 3
	stable, api, web := s.pods(), s.send(sandbox.Load{PerSecond: 30}), other.send(sandbox.Load{PerSecond: 50})

	describe("2", "2-errors", "2")
	p := s.start("deploy")
	p.untilWatched(20)
	wantEqual(t, "failures", p.wait(1).failures(), "web: CanaryFailed: the canary fails far more often than revision 1")
	weights, spans := p.weights()
	wantEqual(t, "weights", weights, 20)
	if canary, _ := api.count(spans[0][0], spans[0][1], version("2")); canary == 0 {
		t.Error("api's canary had no requests while web's was watched")
	}
	wantEqual(t, "pods", s.pods(), stable...)
	api.endsOn("1")
	web.endsOn("1")
}

func TestACanaryThatCrashesGetsTheUsualDiagnosis(t *testing.T) {
	s := newCanarySite(t, "hold: 1s", counted)
	stable, f := s.pods(), s.send(sandbox.Load{PerSecond: 30})
	s.describe("2-crash"+serves, "hello")
	output := s.berth(1, "deploy")
	for _, want := range []string{"fatal: cannot reach the database", "berth.yaml:8", "(was 1-serves-laggy20ms)", "whose pods the canary did not touch"} {
		if !strings.Contains(output, want) {
			t.Errorf("want %q in:\n%s", want, output)
		}
	}
	wantEqual(t, "stable pods", s.pods(), stable...)
	f.endsOn("1")
}
