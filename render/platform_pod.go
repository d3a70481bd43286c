package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/keypath"
	"github.com/berth/berth/spec"
)

// warnOfPlatforms finds what an injector or a container runtime would make of a pod against its author's wish.
func (w podBuilder) warnOfPlatforms(template *corev1.PodTemplateSpec) {
	w.warnOfVaultWithoutToken(template)
	w.warnOfLinkerdProbes(template)
	w.warnOfLowPorts()
	if isPlatformUser(w.main.Security) && len(w.volumes.owners) > 0 {
		w.at.At("volumes").Warn(diag.PodsRefused, "owner runs chown as root, which a platform that assigns the user refuses",
			"remove owner: the platform gives the volume to the pod's group")
	}
}

// annotationAt returns the key that sets an annotation of the pods.
func (w podBuilder) annotationAt(name string) keypath.Scope {
	if _, found := w.pod.PodAnnotations[name]; found {
		return w.at.At("podAnnotations", name)
	}
	return w.at.At("annotations", name)
}

func (w podBuilder) warnOfVaultWithoutToken(template *corev1.PodTemplateSpec) {
	const inject = "vault.hashicorp.com/agent-inject"
	injected, _ := strconv.ParseBool(template.Annotations[inject])
	token := cmp.Or(template.Spec.AutomountServiceAccountToken, valueOr(w.pod.ServiceAccount, spec.ServiceAccount{}).Automount)
	if !injected || valueOr(token, true) || template.Annotations["vault.hashicorp.com/agent-service-account-token-volume-name"] != "" {
		return
	}
	for _, c := range template.Spec.Containers {
		// The injector takes any such mount for the token.
		if slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return strings.Contains(m.MountPath, "serviceaccount") }) {
			return
		}
	}
	w.annotationAt(inject).With(w.at.At("access", "token").Set("true")).Warn(diag.PodsRefused,
		"Vault's injector refuses the pods of "+w.name+", since they have no token of their account", "set access: {token: true}")
}

func (w podBuilder) warnOfLinkerdProbes(template *corev1.PodTemplateSpec) {
	setting := func(name string) string { return cmp.Or(template.Annotations[name], w.app.Namespace.Annotations[name]) }
	if inject := setting("linkerd.io/inject"); inject != "enabled" && inject != "ingress" || w.pod.HostNetwork {
		return
	}
	skipped := setting("config.linkerd.io/skip-inbound-ports")
	rendered := slices.Concat(template.Spec.InitContainers, template.Spec.Containers)
	for _, c := range w.containers {
		own := rendered[slices.IndexFunc(rendered, func(r corev1.Container) bool { return r.Name == c.name })]
		if slices.ContainsFunc([]*corev1.Probe{own.ReadinessProbe, own.LivenessProbe, own.StartupProbe}, func(p *corev1.Probe) bool {
			if p == nil || p.TCPSocket == nil {
				return false
			}
			chosen, _ := choosePort(c.ports, &p.TCPSocket.Port, "")
			return !inPortList(skipped, cmp.Or(p.TCPSocket.Port.IntVal, chosen.number()))
		}) {
			at := c.at.At("health")
			at.With(at.Set("")).Warn(diag.NoEffect,
				"Linkerd's proxy accepts every connection, so the TCP probe of "+c.name+" passes even if it is down",
				"give health an http, grpc or exec check, as in health: /healthz")
		}
	}
}

// inPortList reports whether a list such as "25,8000-8100" holds a port.
func inPortList(list string, port int32) bool {
	for item := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(strings.TrimSpace(item), "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(cmp.Or(to, from))
		if first <= int(port) && int(port) <= last {
			return true
		}
	}
	return false
}

// warnOfLowPorts speaks only to those who have tried the capability: on containerd 2 a low port needs nothing.
func (w podBuilder) warnOfLowPorts() {
	if !w.production || w.main.Security.LowPorts || w.pod.HostNetwork {
		return
	}
	for _, c := range w.containers {
		low := slices.IndexFunc(c.ports, func(p port) bool { return !p.isWrong() && p.number() < 1024 })
		if low >= 0 && valueOr(w.identityOf(c.Security).nonRoot, false) &&
			slices.Contains(capabilities(c.Security.Capabilities), "NET_BIND_SERVICE") {
			c.at.At("security", "capabilities").With(w.at.At("security", "lowPorts").Set("true")).Warn(diag.NoEffect,
				fmt.Sprintf("NET_BIND_SERVICE lets only root, or a program marked with it, listen on port %d", c.ports[low].number()),
				"set security.lowPorts: true on the workload")
		}
	}
}
