package spec

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Security says who a container runs as, and what it may do.
type Security struct {
	// A user id, or `image` for the image's own, which must not be root. 0 allows root, with the
	// runtime's usual capabilities. `platform` leaves the user, the group and `fsGroup` to a cluster
	// that assigns them, as OpenShift does. Other containers of the pod follow the main one's.
	// Default: 1000.
	User *intstr.IntOrString `json:"user,omitempty" form:"user"`
	// The group id.
	// Default: 1000, unless `user` is 0, `image` or `platform`.
	Group *int64 `json:"group,omitempty" range:"0,2147483647"`
	// Whether the kubelet refuses to start the container as root.
	// Default: true, unless `user` is 0.
	NonRoot *bool `json:"nonRoot,omitempty"`
	// More groups for every process of the pod. Only the main container sets it.
	Groups []int64 `json:"groups,omitempty" range:"0,2147483647"`
	// The group that owns the pod's volumes. Only the main container sets it.
	// Default: 1000, unless `user` is `platform`.
	FSGroup *int64 `json:"fsGroup,omitempty" range:"0,2147483647"`
	// When the volumes' files are given to `fsGroup`. `OnRootMismatch` starts a pod with a large volume
	// sooner. Only the main container sets it.
	// Default: `Always`.
	FSGroupPolicy string `json:"fsGroupPolicy,omitempty" enum:"Always,OnRootMismatch"`
	// Whether the root file system is read-only.
	// Default: true, with a writable `/tmp`.
	ReadOnly *bool `json:"readOnly,omitempty"`
	// Lets a user other than root listen on ports below 1024, as containerd 2 does by itself. It sets
	// the sysctl `net.ipv4.ip_unprivileged_port_start`. Only the main container sets it.
	LowPorts bool `json:"lowPorts,omitempty"`
	// Linux capabilities to add, such as `NET_RAW`. A user other than root gets one only through a
	// program whose file is marked with it, so for port 80 write `lowPorts` and not `NET_BIND_SERVICE`.
	Capabilities []string `json:"capabilities,omitempty" form:"capability"`
	// Linux capabilities to drop.
	// Default: `ALL`, unless `user` is 0 or the container is privileged.
	Drop []string `json:"drop,omitempty" form:"dropped"`
	// Whether a process may gain rights that its parent lacks, as through `sudo`.
	// Default: false.
	Escalation *bool `json:"escalation,omitempty"`
	// Gives the container all the rights of its node.
	Privileged *bool `json:"privileged,omitempty"`
	// The filter on system calls. Other containers of the pod follow the main one's.
	// Default: `RuntimeDefault`.
	Seccomp string `json:"seccomp,omitempty" enum:"RuntimeDefault,Unconfined"`
	// Kubernetes' SELinux options for the container.
	SELinux *corev1.SELinuxOptions `json:"selinux,omitempty"`
	// Kubernetes' AppArmor profile for the container.
	AppArmor *corev1.AppArmorProfile `json:"appArmor,omitempty"`
	// Whether the runtime hides parts of `/proc`. `Unmasked` needs `hostUsers: false`.
	// Default: `Default`.
	ProcMount string `json:"procMount,omitempty" enum:"Default,Unmasked"`
	// Kubernetes sysctls, each with a `name` and a `value`. Only the main container sets it.
	Sysctls []corev1.Sysctl `json:"sysctls,omitempty"`
	// What the pod gives all its containers. With it, even empty, the main container's `user`, `group`,
	// `nonRoot` and `seccomp` are for that container alone. Only the main container sets it.
	Pod *PodSecurity `json:"pod,omitempty"`
}

// UserPlatform is the value of [Security.User] that leaves the ids to the cluster.
const UserPlatform = "platform"

func (s Security) leavesIDs() bool { return s.User != nil && s.User.StrVal == UserPlatform }

// PodSecurity is what holds for each container of a pod that does not say otherwise.
type PodSecurity struct {
	// The user id.
	// Default: 1000.
	User *int64 `json:"user,omitempty" range:"0,2147483647"`
	// The group id.
	// Default: 1000, unless `user` is 0.
	Group *int64 `json:"group,omitempty" range:"0,2147483647"`
	// Whether the kubelet refuses to start a container as root.
	// Default: true, unless `user` is 0.
	NonRoot *bool `json:"nonRoot,omitempty"`
	// The filter on system calls.
	// Default: `RuntimeDefault`.
	Seccomp string `json:"seccomp,omitempty" enum:"RuntimeDefault,Unconfined"`
	// Kubernetes' SELinux options.
	SELinux *corev1.SELinuxOptions `json:"selinux,omitempty"`
	// Kubernetes' AppArmor profile.
	AppArmor *corev1.AppArmorProfile `json:"appArmor,omitempty"`
}
