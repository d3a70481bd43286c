package render

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/spec"
)

const defaultID int64 = 1000

// identity is who a container runs as. Nil leaves a part to the pod or the image.
type identity struct {
	user, group *int64
	nonRoot     *bool
}

// isImageUser reports whether no user id is rendered, which leaves it to the image or the platform.
func isImageUser(s spec.Security) bool { return s.User != nil && s.User.Type == intstr.String }

func (id identity) isRoot() bool { return id.user != nil && *id.user == 0 }

// shared returns the keys that hold for every container of the pod.
func (w podBuilder) shared() spec.Security {
	pod := w.main.Security.Pod
	if pod == nil {
		return w.main.Security
	}
	s := spec.Security{Group: pod.Group, NonRoot: pod.NonRoot, Seccomp: pod.Seccomp}
	if pod.User != nil {
		s.User = new(intstr.FromInt32(int32(*pod.User)))
	} else if isPlatformUser(w.main.Security) {
		s.User = w.main.Security.User
	}
	return s
}

func isPlatformUser(s spec.Security) bool { return s.User != nil && s.User.StrVal == spec.UserPlatform }

func writtenIdentity(s spec.Security) identity {
	id := identity{group: s.Group, nonRoot: s.NonRoot}
	if s.User != nil && !isImageUser(s) {
		id.user = new(int64(s.User.IntVal))
	}
	return id
}

func (w podBuilder) identityOf(s spec.Security) identity {
	if shared := w.shared(); s.User == nil {
		s.User, s.Group, s.NonRoot = shared.User, cmp.Or(s.Group, shared.Group), cmp.Or(s.NonRoot, shared.NonRoot)
	}
	id := writtenIdentity(s)
	if !w.production {
		return id
	}
	id.nonRoot = cmp.Or(id.nonRoot, new(!id.isRoot()))
	if !isImageUser(s) && !id.isRoot() {
		id.user, id.group = cmp.Or(id.user, new(defaultID)), cmp.Or(id.group, new(defaultID))
	}
	return id
}

// sharesIdentity reports whether the ids can go on the pod. A container can override the pod's
// user, but cannot go back to its image's.
func (w podBuilder) sharesIdentity() bool {
	return !slices.ContainsFunc(w.containers, func(c *container) bool { return isImageUser(c.Security) && !w.speaksForPod(c) })
}

// speaksForPod reports whether a container's identity and seccomp profile are the whole pod's.
func (w podBuilder) speaksForPod(c *container) bool {
	return c.role == roleMain && w.main.Security.Pod == nil
}

func seccompProfile(kind string) *corev1.SeccompProfile {
	if kind == "" {
		return nil
	}
	return &corev1.SeccompProfile{Type: corev1.SeccompProfileType(kind)}
}

func (w podBuilder) podSecurity() *corev1.PodSecurityContext {
	main, shared := w.main.Security, w.shared()
	pod := corev1.PodSecurityContext{FSGroup: main.FSGroup, SupplementalGroups: main.Groups, SeccompProfile: seccompProfile(shared.Seccomp)}
	if id := w.identityOf(shared); w.sharesIdentity() {
		pod.RunAsUser, pod.RunAsGroup, pod.RunAsNonRoot = id.user, id.group, id.nonRoot
	}
	if main.FSGroupPolicy != "" {
		pod.FSGroupChangePolicy = new(corev1.PodFSGroupChangePolicy(main.FSGroupPolicy))
	}
	if main.LowPorts {
		pod.Sysctls = []corev1.Sysctl{{Name: "net.ipv4.ip_unprivileged_port_start", Value: "0"}}
	}
	for _, sysctl := range main.Sysctls { // a written one wins over that of lowPorts
		pod.Sysctls = append(slices.DeleteFunc(pod.Sysctls, func(s corev1.Sysctl) bool { return s.Name == sysctl.Name }), sysctl)
	}
	if main.Pod != nil {
		pod.SELinuxOptions, pod.AppArmorProfile = main.Pod.SELinux, main.Pod.AppArmor
	}
	if w.production && !isPlatformUser(main) {
		pod.FSGroup = cmp.Or(pod.FSGroup, new(defaultID))
	}
	if w.production {
		pod.SeccompProfile = cmp.Or(pod.SeccompProfile, seccompProfile("RuntimeDefault"))
	} else if reflect.ValueOf(pod).IsZero() {
		return nil
	}
	return &pod
}

func (w podBuilder) isReadOnly(c *container) bool { return valueOr(c.Security.ReadOnly, w.production) }

// ownIdentity returns what a container must say of itself, beyond what its pod says.
func (w podBuilder) ownIdentity(c *container) identity {
	switch s := c.Security; {
	case !w.sharesIdentity():
		return w.identityOf(s)
	case w.speaksForPod(c):
		return identity{}
	case s.User == nil && s.Group == nil, !w.production && w.main.Security.Pod != nil:
		return writtenIdentity(s)
	default:
		return w.identityOf(s)
	}
}

func capabilities(names []string) []corev1.Capability {
	var list []corev1.Capability
	for _, name := range names {
		list = append(list, corev1.Capability(strings.TrimPrefix(name, "CAP_")))
	}
	return list
}

func (w podBuilder) containerSecurity(c *container) *corev1.SecurityContext {
	s, own := c.Security, w.ownIdentity(c)
	rendered := corev1.SecurityContext{
		RunAsUser: own.user, RunAsGroup: own.group, RunAsNonRoot: own.nonRoot, SELinuxOptions: s.SELinux,
		Privileged: s.Privileged, AllowPrivilegeEscalation: s.Escalation, ReadOnlyRootFilesystem: s.ReadOnly, AppArmorProfile: s.AppArmor,
	}
	if s.ProcMount != "" {
		rendered.ProcMount = new(corev1.ProcMountType(s.ProcMount))
	}
	if !w.speaksForPod(c) {
		rendered.SeccompProfile = seccompProfile(s.Seccomp)
	}
	if w.production {
		rendered.ReadOnlyRootFilesystem = new(w.isReadOnly(c))
	}
	if w.production && !valueOr(s.Privileged, false) {
		rendered.AllowPrivilegeEscalation = cmp.Or(s.Escalation, new(false))
		if s.Drop == nil && !w.identityOf(s).isRoot() {
			s.Drop = []string{"ALL"}
		}
	}
	if len(s.Capabilities)+len(s.Drop) > 0 {
		rendered.Capabilities = &corev1.Capabilities{Add: capabilities(s.Capabilities), Drop: capabilities(s.Drop)}
	}
	// Charts often leave an empty one here, and taking it away would restart an adopted workload.
	if rendered == (corev1.SecurityContext{}) && s.Pod == nil {
		return nil
	}
	return &rendered
}
