package operator_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/api/v1alpha1"
	"github.com/berth/berth/release"
	"github.com/berth/berth/tools/sandbox/sandboxtest"
)

// prometheus answers any query with the counters of two versions that each get 2,000 requests a second.
type prometheus struct {
	*httptest.Server
	down atomic.Bool
	// authorization is that header of the last request, and nil before the first.
	authorization atomic.Pointer[string]
}

func newPrometheus(t *testing.T, canaryErrorsPerSecond float64) *prometheus {
	p, born := &prometheus{}, float64(time.Now().Add(-time.Hour).Unix())
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.authorization.Store(new(r.Header.Get("Authorization"))); p.down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		number := func(key string) float64 {
			value, _ := strconv.ParseFloat(r.FormValue(key), 64)
			return value
		}
		var series []string
		for counter, rate := range map[string]float64{"stable requests": 2000, "stable errors": 0, "canary requests": 2000, "canary errors": canaryErrorsPerSecond} {
			var values []string
			for at := number("start"); at < number("end")+number("step")/2; at += number("step") {
				values = append(values, fmt.Sprintf(`[%.3f, "%.0f"]`, at, rate*(at-born)))
			}
			series = append(series, fmt.Sprintf(`{"metric": {"berth_counter": %q}, "values": [%s]}`, counter, strings.Join(values, ",")))
		}
		fmt.Fprintf(w, `{"status": "success", "data": {"resultType": "matrix", "result": [%s]}}`, strings.Join(series, ","))
	}))
	t.Cleanup(p.Close)
	return p
}

// metricsAt is the key metrics, with more of its keys.
func metricsAt(address, more string) string {
	return fmt.Sprintf(`metrics: {prometheus: %q, of: {requests: 'all{track="$track"}', errors: 'failed{track="$track"}'}, %s}`+"\n", address, more)
}

func TestACanaryThatFailsRequestsIsAbortedOnce(t *testing.T) {
	const token = "correct-horse-battery"
	t.Parallel()
	w, prometheus := newNamespace(t, sandboxtest.Shared(t)), newPrometheus(t, 400)
	w.start("-n", w.namespace, "--verbose", "--allow-prometheus", prometheus.URL+"/")
	// The operator's own account may read no Secret.
	must(w.Client.CoreV1().Secrets(w.namespace).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "prometheus"}, StringData: map[string]string{"token": token},
	}, create))(t)
	w.beginCanary("2", "[50]", metricsAt(prometheus.URL, "token: {secret: prometheus}"))
	shop := w.awaitReason("shop", string(release.CanaryFailed))
	w.wantNoCanary(shop, "1")
	told := string(must(json.Marshal(shop.Status))(t))
	wantText(t, "the status", told, "requests fail (20.0%)", "spec.services.api.image", "Revision 1 is back.")
	if got := *prometheus.authorization.Load(); got != "Bearer "+token || strings.Contains(told+w.events("shop")+w.operator.Log(t), token) {
		t.Errorf("Prometheus got the header %q, or the token is told", got)
	}
	w.poke("api")
	w.poke("api")
	w.wantHistory("shop", release.Succeeded, release.RolledBack)
}

func TestAnAppReachesOnlyThePrometheusThatItMay(t *testing.T) {
	t.Parallel()
	w, prometheus := newNamespace(t, sandboxtest.Shared(t)), newPrometheus(t, 0)
	w.start("-n", w.namespace, "--allow-prometheus", prometheus.URL+"/allowed")
	for name, c := range map[string]struct{ metrics, key string }{
		"above":       {metricsAt(prometheus.URL, ""), "prometheus"},
		"beneath":     {metricsAt(prometheus.URL+"/allowed/more", ""), "prometheus"},
		"environment": {metricsAt(prometheus.URL+"/allowed", "token: {env: HOME}"), "token.env"},
	} {
		w.apply(name, tried("1", "[50]")+c.metrics)
		if d := w.awaitReason(name, v1alpha1.ReasonInvalidDescription).Status.Diagnosis; d[0].Key != "spec.metrics."+c.key || !strings.Contains(d[0].Message, "may not read") {
			t.Errorf("%s has the diagnosis %+v", name, d)
		}
	}
	if prometheus.authorization.Load() != nil {
		t.Error("Prometheus was asked")
	}

	elsewhere := w.Namespace(t)
	w.beginCanary("2", "[confirm]", metricsAt(elsewhere+"/prometheus:9090", ""))
	w.awaitEvent("shop", `User "system:serviceaccount:`+w.namespace+`:deployer" cannot get resource "services/proxy"`)
	if slices.ContainsFunc(w.installation.Account.Requests(t), func(r sandboxtest.Request) bool {
		return r.Namespace == elsewhere && r.Code != 0 && r.Code != http.StatusForbidden
	}) {
		t.Error("a request has reached another namespace")
	}
}
