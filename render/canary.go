package render

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/internal/names"
	"github.com/berth/berth/spec"
)

// The pods of a service that asks for canaries say which version they are. No rendered selector has the label,
// since the pods from before the service asked do not: a Service selects a track only while a canary runs.
const (
	LabelTrack  = "berth.dev/track"
	TrackStable = "stable"
	TrackCanary = "canary"
)

// Canary is a service's rollout.canary with its defaults applied, and how requests would reach the canary.
type Canary struct {
	Steps []CanaryStep  `json:"steps"`
	Hold  time.Duration `json:"hold"`
	// Test names a job, if any.
	Test    string             `json:"test,omitempty"`
	Header  *spec.CanaryHeader `json:"header,omitempty"`
	Latency time.Duration      `json:"latency,omitempty"`
	// Ceiling is a percentage, as a step's Weight is.
	Ceiling int32 `json:"ceiling"`
	// Inconclusive is "confirm", "abort" or "promote".
	Inconclusive string `json:"inconclusive"`

	// Name is that of the canary's Deployment.
	Name string `json:"name"`
	// StableService and Service name the Services of the two tracks. They are empty for a service without one.
	StableService string `json:"stableService,omitempty"`
	Service       string `json:"service,omitempty"`
	// Port is the Services' port that a test calls.
	Port int32 `json:"port,omitempty"`
	// Weighted says that routes weigh the two Services. Otherwise the canary's share is that of its pods.
	Weighted bool `json:"weighted,omitempty"`
	// Mesh says that calls within Istio's mesh are weighed too.
	Mesh bool `json:"mesh,omitempty"`
	// Metrics is nil if the app has none, or if its counters cannot tell this service's tracks apart.
	Metrics *Metrics `json:"metrics,omitempty"`
}

// CanaryStep is a percentage of the traffic, or else a wait for a person.
type CanaryStep struct {
	Weight  int32 `json:"weight,omitempty"`
	Confirm bool  `json:"confirm,omitempty"`
}

// Metrics says where requests are counted.
type Metrics struct {
	// Prometheus is a URL or NAMESPACE/SERVICE:PORT.
	Prometheus string `json:"prometheus"`
	// Token has the name that its Secret has in the cluster.
	Token *spec.MetricsToken `json:"token,omitempty"`
	// Proxy is "traefik" or "istio". It is empty if the queries are the app's own.
	Proxy    string `json:"proxy,omitempty"`
	Requests string `json:"requests,omitempty"`
	Errors   string `json:"errors,omitempty"`
	Slow     string `json:"slow,omitempty"`
}

// canaryBuilder applies a canary's defaults, and checks that its service can take one.
type canaryBuilder struct{ *workload }

func (w *workload) asksForCanary() bool {
	return w.is(spec.KindDeployment) && w.service.Rollout.Canary != nil
}

func (w *workload) trackLabel() map[string]string {
	if !w.asksForCanary() {
		return nil
	}
	return map[string]string{LabelTrack: TrackStable}
}

// canary returns nil for a service that asks for none.
func (w canaryBuilder) canary(deployment Object, exposed exposure) *Canary {
	if !w.asksForCanary() {
		return nil
	}
	keys := w.service.Rollout.Canary
	c := &Canary{
		Hold: valueOr(keys.Hold, 2*time.Minute), Test: keys.Test, Latency: valueOr(keys.Latency, 0),
		Ceiling: int32(cmp.Or(keys.Ceiling, 5)), Inconclusive: cmp.Or(keys.Inconclusive, "confirm"),
		Name: canaryName(deployment.GetName()),
	}
	for _, step := range keys.Steps {
		weight, _ := strconv.ParseInt(strings.TrimSuffix(step.String(), "%"), 10, 32) // 0 for confirm
		c.Steps = append(c.Steps, CanaryStep{Weight: int32(weight), Confirm: step.StrVal == spec.StepConfirm})
	}
	if len(c.Steps) == 0 {
		c.Steps = []CanaryStep{{Weight: 10}, {Weight: 50}}
	}
	if header := keys.Header; header != nil {
		c.Header = &spec.CanaryHeader{Name: header.Name, Value: cmp.Or(header.Value, "true")}
	}
	if exposed.name != "" {
		c.StableService, c.Service, c.Port = exposed.name, canaryName(exposed.name), exposed.usualPort()
		c.Weighted, c.Mesh = w.weighing()
	}
	if m := w.app.Metrics; m != nil && (c.Weighted || m.Of.Proxy != "traefik") {
		c.Metrics = w.metrics(m)
	}
	w.checkCanary(c, deployment)
	return c
}

func canaryName(stable string) string { return names.WithSuffix(stable, TrackCanary, names.MaxLabel) }

// usualPort returns the port named http, else the first for TCP, else 0.
func (e exposure) usualPort() (number int32) {
	for _, p := range e.ports {
		if p.isTCP() && (number == 0 || p.name == "http") {
			number = p.onService
		}
	}
	return number
}

// weighing reports whether routes can weigh two Services, and whether the mesh's are among them.
func (w canaryBuilder) weighing() (weighted, mesh bool) {
	via, inMesh := w.app.Routing.Via, w.app.Mesh != "" || w.service.Traffic != nil
	if w.isRouted() {
		weighted = via == "gateway" || via == "istio"
		return weighted, weighted && (inMesh || via == "istio")
	}
	// Calls to a load balancer, a node or a pod's own address pass no VirtualService.
	weighted = inMesh && cmp.Or(valueOr(w.service.Expose, spec.Expose{}).Type, "cluster") == "cluster"
	return weighted, weighted
}

func (r *renderer) metrics(m *spec.Metrics) *Metrics {
	rendered := &Metrics{Prometheus: m.Prometheus, Proxy: m.Of.Proxy, Requests: m.Of.Requests, Errors: m.Of.Errors, Slow: m.Of.Slow}
	if token := m.Token; token != nil && token.Secret != "" {
		rendered.Token = &spec.MetricsToken{Secret: r.secretName(token.Secret), Key: cmp.Or(token.Key, "token")}
	} else if token != nil {
		rendered.Token = &spec.MetricsToken{Env: token.Env}
	}
	return rendered
}
