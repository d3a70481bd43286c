//go:build traffic

package traffic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/berth/berth/internal/canary/evidence"
	"github.com/berth/berth/internal/canary/metrics"
	"github.com/berth/berth/render"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

func TestPrometheusHasTraefiksCounters(t *testing.T) {
	t.Parallel()
	for name, routing := range routings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// With one pod, exactly every fifth request fails.
			s := newSite(t, routing, "")
			s.replicas = 1
			s.open("1-serves-errors-laggy150ms")
			client, lost, began := newClient(), 0, time.Now()
			for range 19 {
				if _, err := s.request(t.Context(), client); err != nil {
					lost++
				}
			}
			if took := time.Since(began); lost != 4 || took < 19*150*time.Millisecond {
				t.Errorf("%d of 20 requests failed, and they took %s", lost, took)
			}
			for selector, want := range map[string]string{
				`traefik_service_requests_total{code="200",%s}`:                 "16",
				`traefik_service_requests_total{code="500",%s}`:                 "4",
				`traefik_service_request_duration_seconds_bucket{le="0.1",%s}`:  "0",
				`traefik_service_request_duration_seconds_bucket{le="+Inf",%s}`: "20",
			} {
				query := fmt.Sprintf("sum("+selector+")", `code=~"200|500",service=~".*`+s.namespace+`.*"`)
				sandboxtest.Eventually(t, query+" to be "+want, func() bool { return s.query(query) == want })
			}
		})
	}
}

// query returns the one number that Prometheus answers with; "" if there is none.
func (s *site) query(query string) string {
	response, err := http.PostForm(s.urls.Prometheus+"/api/v1/query", url.Values{"query": {query}})
	must(s.t, err)
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Value [2]json.Number }
		}
	}
	must(s.t, json.NewDecoder(response.Body).Decode(&answer))
	if answer.Error != "" {
		s.t.Fatalf("%s: %s", query, answer.Error)
	}
	if len(answer.Data.Result) != 1 {
		return ""
	}
	return answer.Data.Result[0].Value[1].String()
}

// The two services stand for two tracks, each with a route of its own.
func TestTheCountersOfACanaryAreReadExactly(t *testing.T) {
	t.Parallel()
	s := newSite(t, routings["HTTPRoute"], "")
	s.write(fmt.Sprintf(`
name: shop
routing: %s
services:
  api: {image: "api:1-serves", port: 8080, replicas: 1, host: %s}
  api-canary: {image: "api:2-serves-errors-laggy400ms", port: 8080, replicas: 1, host: canary.%[2]s}
`, s.routing, s.host))
	s.berth(0, "deploy")
	other := *s
	other.host = "canary." + s.host
	for _, s := range []*site{s, &other} {
		s.awaitRoute()
	}
	all := `traefik_service_requests_total{service=~"$namespace-$service-http-.*"}`
	sandboxtest.Eventually(t, "the first scrape", func() bool {
		return s.query(`sum(traefik_service_requests_total{service=~"`+s.namespace+`-api-.*"})`) == "2"
	})
	from := time.Now()
	for range 10 {
		for _, s := range []*site{s, s, &other} {
			_, _ = s.request(t.Context(), newClient()) // the counters say how it went
		}
	}

	// This account may do nothing but ask Prometheus through the API server.
	account := s.ServiceAccount(t, s.namespace, "reader")
	httpClient, err := rest.HTTPClientFor(account.Config)
	must(t, err)
	reader := func(m render.Metrics, latency time.Duration) *metrics.Reader {
		m.Prometheus = cmp.Or(m.Prometheus, s.urls.Prometheus)
		return metrics.New(metrics.Access{Config: account.Config, HTTP: httpClient}, s.namespace, "api", &render.Canary{
			Name: "api-canary", StableService: "api", Service: "api-canary", Weighted: true, Latency: latency, Metrics: &m,
		})
	}
	proxied := render.Metrics{Prometheus: inCluster, Proxy: "traefik"}
	own := render.Metrics{
		Requests: all + " # a comment",
		Errors:   strings.Replace(all, "{", `{code="500",`, 1) + " or 0 * " + all,
		Slow: `traefik_service_request_duration_seconds_count{service=~"$namespace-$service-http-.*"} - ignoring(le)
			traefik_service_request_duration_seconds_bucket{le="$latency"}`,
	}
	for _, c := range []struct {
		render.Metrics
		latency time.Duration
		want    string
	}{
		{render.Metrics{Proxy: "traefik"}, 5 * time.Second, ""},
		{own, 300 * time.Millisecond, ""},
		{render.Metrics{Proxy: "traefik"}, 250 * time.Millisecond, "no-such-bucket.* one of 100ms, 300ms, 1.2s, 5s,"},
		{render.Metrics{Proxy: "istio"}, 250 * time.Millisecond, "^query-empty.* for requests .*scrapes istio$"},
		{render.Metrics{Requests: all, Errors: `no_such_counter{track="$track"}`}, 0, "^query-empty.* for errors "},
		{render.Metrics{Requests: all, Errors: all + "}"}, 0, "^query-rejected.* for errors: .*parse error"},
		{proxied, 0, `^metrics-unreachable.* cannot get resource "services/proxy"`},
	} {
		var got []string
		for _, f := range reader(c.Metrics, c.latency).Check(t.Context(), time.Now()) {
			got = append(got, fmt.Sprint(f.Code, ": ", f.Message, "; ", f.Cure))
		}
		if len(got) != min(len(c.want), 1) || !regexp.MustCompile(c.want).MatchString(strings.Join(got, "")) {
			t.Errorf("%+v: got %q, want %q", c.Metrics, got, c.want)
		}
	}
	_, err = reader(render.Metrics{Proxy: "istio"}, time.Second).Windows(t.Context(), from, time.Second, 1)
	if err == nil || !strings.Contains(err.Error(), "matches nothing") {
		t.Errorf("Istio's counters: %v", err)
	}

	s.mayAskPrometheus("reader")
	for _, m := range []render.Metrics{proxied, own} {
		var got evidence.Window
		sandboxtest.Eventually(t, "the requests to be counted", func() bool {
			windows, err := reader(m, 300*time.Millisecond).Windows(t.Context(), from, time.Second, int(time.Since(from).Seconds()))
			got = evidence.Window{}
			for _, w := range windows {
				got = got.Plus(w)
			}
			return err == nil && got.Canary.Requests >= 10
		})
		// On a busy machine, a quick pod's answer may be slow too.
		if got.Canary != (evidence.Count{Requests: 10, Errors: 2, Slow: 10}) || got.Stable.Requests != 20 || got.Stable.Errors != 0 || got.Stable.Slow > 10 {
			t.Errorf("%+v: got %+v", m, got)
		}
	}
}

// inCluster is Prometheus as the API server reaches it.
const inCluster = "monitoring/prometheus:9090"

// mayAskPrometheus gives an account of the site the one right that the docs name.
func (s *site) mayAskPrometheus(account string) {
	s.kubectl("create", "role", s.namespace, "--namespace=monitoring", "--verb=get", "--resource=services/proxy")
	s.kubectl("create", "rolebinding", s.namespace, "--namespace=monitoring", "--role", s.namespace, "--serviceaccount", s.namespace+":"+account)
}
