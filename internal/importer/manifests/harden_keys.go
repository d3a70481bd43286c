package manifests

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/spec"
)

// clone copies a proposal's keys, as deep as hardening changes them.
func (p *proposal) clone() *proposal {
	c := &proposal{workload: p.workload}
	if p.service != nil {
		c.setKeys(new(*p.service), nil)
	} else {
		c.setKeys(nil, new(*p.job))
	}
	c.pod.Init, c.pod.Sidecars = slices.Clone(c.pod.Init), maps.Clone(c.pod.Sidecars)
	for name, sidecar := range c.pod.Sidecars {
		c.pod.Sidecars[name] = new(*sidecar)
	}
	for _, container := range c.containers() {
		container.Env = maps.Clone(container.Env)
	}
	return c
}

func (p *proposal) containers() []*spec.Container {
	all := []*spec.Container{p.main}
	for i := range p.pod.Init {
		all = append(all, &p.pod.Init[i].Container)
	}
	for _, sidecar := range p.pod.Sidecars {
		all = append(all, &sidecar.Container)
	}
	return all
}

// suitPlatforms writes what the preset would do if that did not restart the pods of older descriptions.
func (p *proposal) suitPlatforms() {
	usesLinks, low := false, false
	for _, c := range slices.Concat(p.template.Spec.InitContainers, p.template.Spec.Containers) {
		texts := slices.Concat(c.Command, c.Args, each(c.Env, func(v corev1.EnvVar) string { return v.Value }))
		usesLinks = usesLinks || linkVariable().MatchString(strings.ReplaceAll(strings.Join(texts, " "), "KUBERNETES_SERVICE_", ""))
		low = low || slices.ContainsFunc(c.Ports, func(port corev1.ContainerPort) bool { return port.ContainerPort < 1024 })
	}
	if p.pod.ServiceLinks == nil && !usesLinks {
		p.pod.ServiceLinks = new(false)
	}
	// The manifest's own sysctls may say otherwise.
	hasSysctls := len(valueOf(p.template.Spec.SecurityContext).Sysctls) > 0
	p.main.Security.LowPorts = low && !p.pod.HostNetwork && !p.mayRunAsRoot() && !hasSysctls
}

var linkVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_SERVICE_(HOST|PORT)|_PORT_\d+_(TCP|UDP)`) })

// trimSecurity removes the keys that say what the preset does anyway.
func (p *proposal) trimSecurity() {
	const presetID = 1000
	alone := len(p.containers()) == 1
	if s := &p.main.Security; s.Pod != nil && alone && s.Pod.SELinux == nil && s.Pod.AppArmor == nil {
		s.User, s.Group = cmp.Or(s.User, userOf(s.Pod.User)), cmp.Or(s.Group, s.Pod.Group)
		s.NonRoot, s.Seccomp, s.Pod = cmp.Or(s.NonRoot, s.Pod.NonRoot), cmp.Or(s.Seccomp, s.Pod.Seccomp), nil
	}
	for _, c := range p.containers() {
		s := &c.Security
		forget(&s.NonRoot, true)
		forget(&s.ReadOnly, true)
		forget(&s.Privileged, false)
		forget(&s.Escalation, false)
		forget(&s.FSGroup, presetID)
		if alone {
			forget(&s.User, intstr.FromInt32(presetID))
			if s.User == nil {
				forget(&s.Group, presetID)
			}
		}
		if s.Seccomp == string(corev1.SeccompProfileTypeRuntimeDefault) && alone {
			s.Seccomp = ""
		}
		if strings.EqualFold(strings.Join(s.Drop, " "), "ALL") && !p.mayRunAsRoot() && s.Privileged == nil {
			s.Drop = nil
		}
	}
}

func forget[T comparable](key **T, usual T) {
	if *key != nil && **key == usual {
		*key = nil
	}
}

func (p *proposal) mayRunAsRoot() bool {
	if user := valueOf(p.main.Security.Pod).User; user != nil && *user == 0 {
		return true
	}
	return slices.ContainsFunc(p.containers(), func(c *spec.Container) bool { return c.Security.User != nil && c.Security.User.IntVal == 0 })
}

// keptRights lists what the pods still have that Pod Security "restricted" forbids.
func (p *proposal) keptRights() []string {
	rights := map[string]bool{"root": p.mayRunAsRoot(), "hostNetwork": p.pod.HostNetwork, "hostPID": p.pod.HostPID, "hostIPC": p.pod.HostIPC}
	for _, c := range p.containers() {
		rights["privileged"] = rights["privileged"] || valueOf(c.Security.Privileged)
		rights["escalation"] = rights["escalation"] || valueOf(c.Security.Escalation)
		for _, capability := range c.Security.Capabilities {
			rights[capability] = capability != "NET_BIND_SERVICE"
		}
		for _, volume := range c.Volumes {
			rights["hostPath"] = rights["hostPath"] || volume.HostPath != ""
		}
	}
	maps.DeleteFunc(rights, func(_ string, kept bool) bool { return !kept })
	return slices.Sorted(maps.Keys(rights))
}
