package rollout

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Nearly every container fails a probe or two as it starts, which is not worth a warning.
const ordinaryStart = 10 * time.Second

// probeFailure explains a container that runs and is not ready.
func (q inquiry) probeFailure(c container) *symptom {
	kind, probe := "Readiness", c.ReadinessProbe
	if c.StartupProbe != nil && !ptr.Deref(c.status.Started, false) {
		kind, probe = "Startup", c.StartupProbe
	}
	if probe == nil || c.finite && !isSidecar(c.Container) {
		return nil
	}
	s, event := q.failingProbe(c, kind, probe)

	started := c.status.State.Running.StartedAt.Time
	if event != nil && c.status.RestartCount == 0 && firstSeen(event).Before(started) {
		started = firstSeen(event)
	}
	allowance, patience := seconds(probe.InitialDelaySeconds), time.Minute
	if p := c.StartupProbe; p != nil {
		allowance = max(allowance, seconds(p.InitialDelaySeconds)+seconds(p.PeriodSeconds)*time.Duration(p.FailureThreshold))
		patience = 5 * time.Second
	}
	s.began, s.patience = started.Add(allowance), cmp.Or(q.patience.Probe, patience)
	s.quiet = started.Add(seconds(probe.InitialDelaySeconds) + ordinaryStart)
	if kill := q.lastEvent(c.pod.UID, "failed startup probe", "Killing"); kill != nil && kind == "Startup" {
		s.began, s.quiet = firstSeen(kill), time.Time{} // it has had its allowance, and the kubelet began anew
	}
	return s
}

// probeKill explains a container that the kubelet stopped for failing a probe, or returns nil.
func (q inquiry) probeKill(c container) *symptom {
	var s *symptom
	if c.LivenessProbe != nil && q.lastEvent(c.pod.UID, "failed liveness probe", "Killing") != nil {
		s, _ = q.failingProbe(c, "Liveness", c.LivenessProbe)
	} else if c.StartupProbe != nil && q.lastEvent(c.pod.UID, "failed startup probe", "Killing") != nil {
		s, _ = q.failingProbe(c, "Startup", c.StartupProbe)
	}
	return s
}

func (q inquiry) failingProbe(c container, kind string, probe *corev1.Probe) (*symptom, *corev1.Event) {
	check := strings.ToLower(kind) + " check"
	s := &symptom{
		cause: ProbeFailed, text: c.says("fail their "+check, "fails its "+check), probe: probe, logged: true,
		key: []string{"health"}, cure: "check what health asks for; if the program starts slowly, raise health.startup.failures",
	}
	event := q.lastEvent(c.pod.UID, kind+" probe", "Unhealthy")
	if event == nil {
		return s, nil
	}
	s.output = []string{event.Message}
	port := probePort(c.Container, probe)
	switch {
	case port != 0 && containsAny(event.Message, "connection refused", "failed to connect service"):
		s.cure = fmt.Sprintf("nothing answers on port %d: check the port, and that the program listens on 0.0.0.0; if it starts slowly, raise health.startup.failures", port)
		if probe.TCPSocket != nil {
			s.key = []string{"port"}
		}
	case probe.HTTPGet != nil && containsAny(event.Message, "statuscode: 404", "statuscode: 401", "statuscode: 403"):
		s.cure = "the program does not serve " + probe.HTTPGet.Path + " to the kubelet: correct the path in health"
	case containsAny(event.Message, "deadline exceeded", "timed out", "i/o timeout"):
		s.key, s.cure = []string{"health", "timeout"}, "the answer comes too late: raise health.timeout, or give the program more cpu"
	}
	return s, event
}

// probePort returns the number of the port that a probe calls, or 0.
func probePort(c *corev1.Container, probe *corev1.Probe) int32 {
	var port intstr.IntOrString
	switch {
	case probe.HTTPGet != nil:
		port = probe.HTTPGet.Port
	case probe.TCPSocket != nil:
		port = probe.TCPSocket.Port
	case probe.GRPC != nil:
		return probe.GRPC.Port
	}
	for _, p := range c.Ports {
		if port.Type == intstr.String && p.Name == port.StrVal {
			return p.ContainerPort
		}
	}
	return port.IntVal
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }
