package spec

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/keypath"
)

func isStep(s string) bool { return s == StepConfirm || stepWeight(intstr.FromString(s)) > 0 }

func (a *App) checkCanary(at keypath.Scope, s *Service) {
	c := s.Rollout.Canary
	if c == nil {
		return
	}
	switch s.Kind {
	case KindStateful:
		at.Try("null").Error(diag.InapplicableKey, "a canary would have none of a stateful service's data", "remove canary")
	case KindDaemon:
		at.Try("null").Error(diag.InapplicableKey, "a daemon runs one pod on each node, and no canary beside it", "remove canary")
	}
	checkSteps(at.At("steps"), c.Steps)
	if c.Header != nil && c.Header.Name == "" {
		at.At("header").With(at.At("header", "name").Set("")).Error(diag.MissingKey, "the header has no name",
			"write header: X-Canary")
	}
	switch job := a.Jobs[c.Test]; {
	case c.Test == "":
	case job == nil:
		unknownName(at.At("test"), fmt.Sprintf("there is no job %q", c.Test), c.Test, a.Jobs)
	case job.When != "" || job.Schedule != "":
		at.At("test").Error(diag.ConflictingKeys, "job "+c.Test+" would also run when there is no canary to test",
			"name a job without when or schedule")
	}
	if m := a.Metrics; c.Latency != nil && m != nil && m.Of.Requests != "" && m.Of.Slow == "" {
		at.At("latency").Error(diag.MissingKey, "latency needs a query for slow requests", "add metrics.of.slow")
	}
}

func checkSteps(at keypath.Scope, steps []intstr.IntOrString) {
	var last int32
	for i, step := range steps {
		at, weight := at.At(strconv.Itoa(i)), stepWeight(step)
		switch {
		case step.StrVal == StepConfirm && i > 0 && steps[i-1].StrVal == StepConfirm:
			at.Error(diag.Duplicate, "confirm follows confirm", "remove one of them")
		case weight > 0 && weight <= last:
			at.Error(diag.InvalidValue, fmt.Sprintf("a step of %d%% follows one of %d%%", weight, last),
				"list the steps in rising order")
		}
		last = max(last, weight)
	}
}

func checkMetrics(at keypath.Scope, m *Metrics) {
	if m == nil {
		return
	}
	checkPrometheus(at.At("prometheus"), m.Prometheus)
	switch token := at.At("token"); {
	case m.Token == nil:
	case m.Token.Env == "" && m.Token.Secret == "":
		token.Error(diag.MissingKey, "token does not say where the token is", "write {env: NAME} or {secret: NAME}")
	case isServicePort(m.Prometheus):
		token.Try("null").Error(diag.InapplicableKey, "the API server's proxy passes no token on",
			"remove token, or give prometheus a URL")
	}
	switch of := at.At("of"); {
	case m.Of == Counters{}:
		of.With(of.Set("")).Error(diag.MissingKey, "metrics does not say whose counters to read",
			"add of: traefik, of: istio, or of: {requests: QUERY, errors: QUERY}")
	case m.Of.Proxy != "":
	case m.Of.Requests == "" || m.Of.Errors == "":
		of.Error(diag.MissingKey, "queries of one's own must count requests and errors", "write both requests and errors")
	}
}

// checkPrometheus never quotes the address, which may hold a password.
func checkPrometheus(at keypath.Scope, address string) {
	const cure = "write NAMESPACE/SERVICE:PORT, as in monitoring/prometheus:9090, or a URL such as https://prometheus.example.com"
	switch u, err := url.Parse(address); {
	case address == "":
		at.With(at.Set("")).Error(diag.MissingKey, "metrics names no Prometheus", cure)
	case isServicePort(address):
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		at.Error(diag.InvalidValue, "prometheus is neither a Service with its port nor a URL", cure)
	case u.User != nil || strings.ContainsAny(address, "?#"):
		at.Error(diag.InvalidValue, "the URL of Prometheus is stored and printed, so it takes no login, query or fragment",
			"remove that part, and name a token under metrics.token")
	}
}

// isServicePort reports whether s is NAMESPACE/SERVICE:PORT.
func isServicePort(s string) bool {
	namespace, rest, _ := strings.Cut(s, "/")
	service, port, _ := strings.Cut(rest, ":")
	return len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Label(service)) == 0 &&
		(isNumber(port, 1, 65535) || len(validation.IsValidPortName(port)) == 0)
}
