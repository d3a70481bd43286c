package render_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/berth/berth/render"
)

func TestAskingForCanariesAddsOnlyAPodLabel(t *testing.T) {
	t.Parallel()
	const description = `
name: shop
routing: {via: gateway, gateway: infra/public}
metrics: {prometheus: "monitoring/prometheus:9090", of: traefik}
jobs:
  migrate: {from: api, when: before}
services:
  api:
    image: api:1
    port: 8080
    host: example.com
    allow: [{namespace: infra}]
`
	without := mustRender(t, description)
	with := mustRender(t, description+"    rollout: {canary: true}\n")
	// No selector has the label, so the pods from before go on serving while the first with it start.
	const label = "        berth.dev/track: stable\n"
	got := yamlOf(t, with.Objects)
	if diff := cmp.Diff(yamlOf(t, without.Objects), strings.Replace(got, label, "", 1)); diff != "" || !strings.Contains(got, label) {
		t.Errorf("want the label on the pods, and no other change:\n%s", diff)
	}
	want := &render.Canary{
		Steps: []render.CanaryStep{{Weight: 10}, {Weight: 50}}, Hold: 2 * time.Minute, Ceiling: 5, Inconclusive: "confirm",
		Name: "api-canary", StableService: "api", Service: "api-canary", Port: 8080, Weighted: true,
		Metrics: &render.Metrics{Prometheus: "monitoring/prometheus:9090", Proxy: "traefik"},
	}
	if diff := cmp.Diff(want, with.Workloads[0].Canary); diff != "" || without.Workloads[0].Canary != nil {
		t.Errorf("the defaults differ, or a service has them unasked:\n%s", diff)
	}
}

func TestHowACanaryGetsItsShare(t *testing.T) {
	t.Parallel()
	const gateway, istio = "routing: {via: gateway, gateway: public}\n", "routing: {via: istio, gateway: public}\n"
	for name, c := range map[string]struct {
		app, service   string
		weighted, mesh bool
	}{
		"no route":                    {gateway, "", false, false},
		"an Ingress":                  {"", "host: a.test", false, false},
		"an Ingress in the mesh":      {"mesh: istio\n", "host: a.test", false, false},
		"a Gateway":                   {gateway, "host: a.test", true, false},
		"a Gateway and the mesh":      {gateway + "mesh: istio\n", "host: a.test", true, true},
		"Istio":                       {istio, "host: a.test", true, true},
		"the mesh alone":              {"mesh: istio\n", "", true, true},
		"traffic alone":               {"", "traffic: {timeout: 1s}", true, true},
		"a load balancer in the mesh": {"mesh: istio\n", "expose: loadbalancer", false, false},
	} {
		result := mustRender(t, "name: shop\n"+c.app+"services: {api: {image: api:1, port: 8080, rollout: {canary: true}, "+c.service+"}}")
		if got := result.Workloads[0].Canary; got.Weighted != c.weighted || got.Mesh != c.mesh {
			t.Errorf("%s: weighted %v, in the mesh %v", name, got.Weighted, got.Mesh)
		}
	}
}

func TestACanaryInTheDefaultsSkipsWhatCannotHaveOne(t *testing.T) {
	t.Parallel()
	result := mustRender(t, `
name: shop
defaults: {image: api:1, rollout: {canary: [confirm, 50]}}
services:
  api: {rollout: {canary: {hold: 5s}}}
  db: {kind: stateful}
  agent: {kind: daemon}
  single: {rollout: {strategy: recreate}}
  plain: {rollout: {canary: false}}
jobs:
  once: {from: api}
`)
	for _, w := range result.Workloads {
		if (w.Canary != nil) != (w.Name == "api") {
			t.Errorf("%s has the canary %+v", w.Name, w.Canary)
		} else if w.Canary != nil && (!w.Canary.Steps[0].Confirm || w.Canary.Hold != 5*time.Second) {
			t.Errorf("the keys were not merged: %+v", w.Canary)
		}
	}
}

func TestWhatACanaryCannotDoIsSaid(t *testing.T) {
	t.Parallel()
	const gateway = "routing: {via: gateway, gateway: public}\n"
	for _, c := range []struct{ app, service, want string }{
		{"metrics: {prometheus: 'm/p:9090', of: traefik}\n", "host: a.test, rollout: {canary: true}", "Traefik counts by Service"},
		{"", "host: a.test, rollout: {canary: {header: X-Canary}}", "no header can reach it"},
		{"", "rollout: {canary: [75]}", "so 75% is 50%"},
		{"", "rollout: {canary: {latency: 1s}}", "no request is held to latency"},
		{"jobs: {smoke: {image: smoke:1}}\n", "allow: [api], rollout: {canary: {test: smoke}}", "allow shuts out smoke"},
		{"", "selector: {berth.dev/track: a}, rollout: {canary: true}", "needs the label berth.dev/track"},
		{gateway, "routes: [/a, /b, /c, /d, /e, /f, /g, /h, /i], rollout: {canary: {header: X-Canary}}", "at most 8 paths"},
		{"metrics: {prometheus: 'm/p:9090', of: istio, token: {env: T}}\n", "", "passes no token on"},
		{"metrics: {prometheus: 'm/p:9090'}\n", "", "whose counters"},
		{"metrics: {prometheus: 'https://me:hunter2@p.test', of: istio}\n", "", "takes no login"},
		{"metrics: {prometheus: 'm/../p:9090', of: istio}\n", "", "neither a Service"},
	} {
		result, err := tryRender(t, "name: shop\n"+c.app+"services: {api: {image: api:1, port: 8080, "+c.service+"}}")
		var said string
		if err != nil {
			said = err.Error()
		} else if len(result.Warnings) == 1 && result.Workloads[0].Canary.Metrics == nil {
			said = result.Warnings[0].Message
		}
		if !strings.Contains(said, c.want) || strings.Contains(said, "hunter2") {
			t.Errorf("%s%s: got %q, want %q", c.app, c.service, said, c.want)
		}
	}
}
