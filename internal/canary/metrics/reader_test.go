package metrics

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/berth/berth/internal/canary/evidence"
	"github.com/berth/berth/internal/engine"
	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// These tests have a stand-in for Prometheus. Those in test/traffic have a real one.

var start = time.Unix(1_800_000_000, 0)

func readerOf(t *testing.T, handler http.HandlerFunc) *Reader {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return New(Access{}, "shop", "api", &render.Canary{
		Name: "api-canary", StableService: "api", Service: "api-canary", Weighted: true,
		Metrics: &render.Metrics{Prometheus: server.URL, Proxy: "traefik"},
	})
}

// steady answers with counters that grow by so much each second.
func steady(perSecond map[string]float64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		arg := func(name string) float64 { x, _ := strconv.ParseFloat(r.FormValue(name), 64); return x }
		answer := model.Matrix{}
		for counter, rate := range perSecond {
			series := &model.SampleStream{Metric: model.Metric{labelCounter: model.LabelValue(counter)}}
			for at := arg("start"); at <= arg("end"); at += arg("step") {
				series.Values = append(series.Values, model.SamplePair{Timestamp: model.Time(at * 1000), Value: model.SampleValue(at * rate)})
			}
			answer = append(answer, series)
		}
		result, _ := json.Marshal(answer)
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":%s}}`, result)
	}
}

func TestWindows(t *testing.T) {
	t.Parallel()
	none := math.NaN()
	for name, c := range map[string]struct {
		series [][]float64
		want   string
	}{
		"differences":            {[][]float64{{100, 110, 110, 135}, {7, 8, 9, 10}}, "[11 1 26]"},
		"a reset of one series":  {[][]float64{{100, 110, 4, 9}, {1000, 1001, 1002, 1003}}, "[11 5 6]"},
		"a new series":           {[][]float64{{5, 5, 5, 5}, {none, none, 3, 7}}, "[0 3 4]"},
		"a series that goes":     {[][]float64{{5, 6, 7, 8}, {900, 910, none, none}}, "[11 1 1]"},
		"a missed scrape":        {[][]float64{{5, 5, 5, 5}, {900, none, 920, 930}}, "[0 20 10]"},
		"the first of all":       {[][]float64{{none, none, 9000, 9010}}, "[0 0 10]"},
		"values that are absurd": {[][]float64{{5, 6, 7, 8}, {1, math.Inf(1), -4, 2}}, "[1 1 2]"},
	} {
		r := promv1.Range{Start: start, End: start.Add(3 * time.Second), Step: time.Second}
		var answer model.Matrix
		for _, values := range c.series {
			series := &model.SampleStream{Metric: model.Metric{labelCounter: "canary requests"}}
			for i, value := range values {
				if !math.IsNaN(value) {
					series.Values = append(series.Values, model.SamplePair{Timestamp: model.TimeFromUnix(start.Unix() + int64(i)), Value: model.SampleValue(value)})
				}
			}
			answer = append(answer, series)
		}
		windows, _ := windowsOf(answer, r)
		var got []int64
		for _, w := range windows {
			got = append(got, w.Canary.Requests)
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestWindowsAreTheSameReadAtOnceOrOneByOne(t *testing.T) {
	t.Parallel()
	reader := readerOf(t, steady(map[string]float64{"canary requests": 5, "canary errors": 1, "stable requests": 45, "stable errors": 0}))
	want := evidence.Window{Canary: evidence.Count{Requests: 50, Errors: 10}, Stable: evidence.Count{Requests: 450}}
	for _, n := range []int{0, 1, 7, 2*windowsAtOnce + 1} {
		got, err := reader.Windows(t.Context(), start, 10*time.Second, n)
		if err != nil || !slices.Equal(got, slices.Repeat([]evidence.Window{want}, n)) {
			t.Errorf("asked for %d, got %d: %v, %v", n, len(got), got[:min(len(got), 3)], err)
		}
	}
}

type secrets struct{ engine.Reader }

func (secrets) Get(_ context.Context, at kinds.Address) (*unstructured.Unstructured, error) {
	if at.Namespace != "shop" || at.Name != "monitoring" {
		return nil, nil
	}
	var secret unstructured.Unstructured
	err := secret.UnmarshalJSON([]byte(`{"apiVersion":"v1","kind":"Secret","data":{"token":"czNjcmV0LXQwa2VuCg=="}}`))
	return &secret, err
}

func TestTroubleIsNoEvidenceAndShowsInThePlan(t *testing.T) {
	t.Parallel()
	const token = "s3cret-t0ken"
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet || r.Header.Get("Authorization") != "Bearer "+token || r.URL.Path != "/api/v1/query_range" {
				t.Errorf("got %s %s with %q", r.Method, r.URL.Path, r.Header.Get("Authorization"))
			}
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	env, secret := spec.MetricsToken{Env: "TOKEN"}, spec.MetricsToken{Secret: "monitoring", Key: "token"}
	for name, c := range map[string]struct {
		handler    http.HandlerFunc
		token      spec.MetricsToken
		code, want string
	}{
		"rejected":       {answer(400, `{"status":"error","errorType":"bad_data","error":"parse error\u001b[2J at `+token+`"}`), env, "query-rejected", "at ***"},
		"empty":          {answer(200, `{"status":"success","data":{"resultType":"matrix","result":[]}}`), secret, "query-empty", "requests matches nothing"},
		"unauthorized":   {answer(401, "who is "+token), secret, "metrics-unreachable", "401"},
		"redirected":     {answer(302, ""), env, "metrics-unreachable", "does not answer as Prometheus does"},
		"not Prometheus": {answer(200, "<html>"+token), env, "metrics-unreachable", "does not answer as Prometheus does"},
		"broken off":     {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, env, "metrics-unreachable", "EOF"},
		"no variable":    {nil, spec.MetricsToken{Env: "OTHER"}, "metrics-unreachable", "OTHER is not set"},
		"no secret":      {nil, spec.MetricsToken{Secret: "other", Key: "token"}, "metrics-unreachable", "no Secret other"},
		"no key":         {nil, spec.MetricsToken{Secret: "monitoring", Key: "other"}, "metrics-unreachable", "no value for other"},
	} {
		reader := readerOf(t, c.handler)
		reader.canary.Metrics.Token, reader.client.Cluster = &c.token, secrets{}
		reader.client.Getenv = func(name string) string { return map[string]string{"TOKEN": token}[name] }
		windows, err := reader.Windows(t.Context(), start, time.Second, 5)
		findings := reader.Check(t.Context(), start)
		if err == nil || windows != nil || len(findings) == 0 || string(findings[0].Code) != c.code || findings.Blocks() != (name == "rejected") {
			t.Errorf("%s: got %+v, %v and %+v", name, windows, err, findings)
			continue
		}
		for _, text := range []string{err.Error(), findings[0].Message} {
			if !strings.Contains(text, c.want) || strings.Contains(text, token) || strings.Contains(text, "\x1b") {
				t.Errorf("%s: got %q, want %q", name, text, c.want)
			}
		}
	}
}

func TestRequestsAloneAreNoEvidence(t *testing.T) {
	t.Parallel()
	reader := readerOf(t, steady(map[string]float64{"canary requests": 500, "stable requests": 4500}))
	windows, err := reader.Windows(t.Context(), start, time.Second, 5)
	if windows != nil || err == nil || !strings.Contains(err.Error(), "errors matches nothing") {
		t.Errorf("got %+v, %v", windows, err)
	}
}

func TestOwnQueriesThatMislead(t *testing.T) {
	t.Parallel()
	for query, want := range map[string]string{
		`hits{service="$service"}`:             "",
		`error_rate_sum{track="$track"}`:       "",
		`hits{namespace="$namespace"}`:         "is the same",
		`hits{service="$services"}`:            "is the same",
		`rate(hits{service="$service"}[1m])`:   "gives a rate",
		`sum by (code) (hits{track="$track"})`: "sums counters",
	} {
		reader := readerOf(t, nil)
		reader.canary.Metrics = &render.Metrics{Requests: query, Errors: `errors{track="$track"}`}
		if got := reader.checkOwn(); want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0].Message, want)) {
			t.Errorf("%s: got %+v", query, got)
		}
	}
}

// PromQL's strings have Go's escapes.
func TestNamesStayText(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringOf(rapid.RuneFrom([]rune("a\"'`\\\n}$track#é"))).Draw(t, "name")
		reader := New(Access{}, name, "api", &render.Canary{Metrics: &render.Metrics{Requests: `"$namespace"`}})
		query := reader.queries(reader.versions()[0]).of[requests]
		if got, err := strconv.Unquote(query); err != nil || got != name || strings.ContainsAny(query[1:len(query)-1], "\"'`\n") {
			t.Fatalf("got %s", query)
		}
	})
}
