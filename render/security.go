package render

import (
	"cmp"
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

func isImageUser(s spec.Security) bool { return s.User != nil && s.User.Type == intstr.String }

func (id identity) isRoot() bool { return id.user != nil && *id.user == 0 }

func (w *workload) identityOf(s spec.Security) identity {
	if s.User == nil {
		s.User, s.Group = w.main.Security.User, cmp.Or(s.Group, w.main.Security.Group)
	}
	id := identity{group: s.Group}
	if s.User != nil && !isImageUser(s) {
		id.user = new(int64(s.User.IntVal))
	}
	if !w.production {
		return id
	}
	id.nonRoot = new(!id.isRoot())
	if !isImageUser(s) && !id.isRoot() {
		id.user, id.group = cmp.Or(id.user, new(defaultID)), cmp.Or(id.group, new(defaultID))
	}
	return id
}

// sharesIdentity reports whether the ids can go on the pod. A container can override the pod's
// user, but cannot go back to its image's.
func (w *workload) sharesIdentity() bool {
	return !slices.ContainsFunc(w.containers[1:], func(c *container) bool { return isImageUser(c.Security) })
}

func (w *workload) podSecurity() *corev1.PodSecurityContext {
	pod := corev1.PodSecurityContext{FSGroup: w.main.Security.FSGroup}
	if id := w.identityOf(w.main.Security); w.sharesIdentity() {
		pod.RunAsUser, pod.RunAsGroup, pod.RunAsNonRoot = id.user, id.group, id.nonRoot
	}
	if w.production {
		pod.FSGroup = cmp.Or(pod.FSGroup, new(defaultID))
		pod.SeccompProfile = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}
	} else if pod.FSGroup == nil && pod.RunAsUser == nil && pod.RunAsGroup == nil {
		return nil
	}
	return &pod
}

func (w *workload) isReadOnly(c *container) bool { return valueOr(c.Security.ReadOnly, w.production) }

func (w *workload) containerSecurity(c *container) *corev1.SecurityContext {
	s, id := c.Security, w.identityOf(c.Security)
	rendered := corev1.SecurityContext{Privileged: s.Privileged, ReadOnlyRootFilesystem: s.ReadOnly}
	if !w.sharesIdentity() || c.role != roleMain && (s.User != nil || s.Group != nil) {
		rendered.RunAsUser, rendered.RunAsGroup, rendered.RunAsNonRoot = id.user, id.group, id.nonRoot
	}
	var capabilities corev1.Capabilities
	for _, name := range s.Capabilities {
		capabilities.Add = append(capabilities.Add, corev1.Capability(strings.TrimPrefix(name, "CAP_")))
	}
	if w.production {
		rendered.ReadOnlyRootFilesystem = new(w.isReadOnly(c))
	}
	if w.production && !valueOr(s.Privileged, false) {
		rendered.AllowPrivilegeEscalation = new(false)
		if !id.isRoot() {
			capabilities.Drop = []corev1.Capability{"ALL"}
		}
	}
	if len(capabilities.Add)+len(capabilities.Drop) > 0 {
		rendered.Capabilities = &capabilities
	}
	if rendered == (corev1.SecurityContext{}) {
		return nil
	}
	return &rendered
}
