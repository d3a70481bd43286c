package compose

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/spec"
)

func (w *workload) security(to *spec.Container, from types.ContainerSpec) {
	s := &to.Security
	user, group, grouped := strings.Cut(from.User, ":")
	if id, ok := numericID(user); ok {
		s.User = new(intstr.FromInt32(int32(id)))
	} else if user != "" {
		w.note("user", diag.BehaviorChanged,
			"Kubernetes takes no user by name, so "+user+" gives way to the image's own",
			"write its number as security: {user: N}")
	}
	if id, ok := numericID(group); ok && s.User != nil { // a runtime refuses a group without a user
		s.Group = &id
	} else if grouped && s.User != nil {
		w.note("user", diag.LeftOut, "Kubernetes takes no group by name",
			"write the number of "+group+" as security: {group: N}")
	}
	for _, group := range from.GroupAdd {
		if id, ok := numericID(group); !ok {
			w.note("group_add", diag.LeftOut, "Kubernetes takes no group by name",
				"write the number of "+group+" under security.groups")
		} else if to == w.main {
			s.Groups = append(s.Groups, id)
		}
	}
	if from.ReadOnly {
		s.ReadOnly = new(true)
	}
	if from.Privileged {
		s.Privileged = new(true)
	}
	s.Capabilities, s.Drop = capabilities(from.CapAdd), capabilities(from.CapDrop)
	for _, option := range from.SecurityOpt {
		switch strings.Replace(option, "=", ":", 1) {
		case "no-new-privileges", "no-new-privileges:true":
			if !from.Privileged {
				s.Escalation = new(false)
			}
		case "no-new-privileges:false":
		case "seccomp:unconfined":
			s.Seccomp = "Unconfined"
		default:
			w.note("security_opt", diag.LeftOut, "the security option "+option+" is left out",
				"see the keys under `security`, such as selinux and appArmor")
		}
	}
	if w.pod.HostPID = w.from.Pid == "host"; w.from.Pid != "" && !w.pod.HostPID {
		w.note("pid", diag.LeftOut, "pods cannot see each other's processes",
			"make one a sidecar of the other, and set shareProcesses: true")
	}
}

// keepLowPorts does what Docker does for every container, where the user is known not to be root.
func (w *workload) keepLowPorts(hardened bool) {
	s := &w.main.Security
	nonRoot := hardened && w.pod.Preset != spec.PresetNone
	if s.User != nil {
		nonRoot = s.User.IntVal != 0
	}
	ports := append(slices.Collect(maps.Values(w.main.Ports)), w.main.Port)
	s.LowPorts = nonRoot && !w.pod.HostNetwork && slices.ContainsFunc(ports, func(p spec.Port) bool { return 0 < p.Port && p.Port < 1024 })
}

func numericID(text string) (int64, bool) {
	id, err := strconv.ParseUint(text, 10, 31)
	return int64(id), err == nil || text == "root"
}

func capabilities(names []string) []string {
	var plain []string
	for _, name := range names {
		plain = append(plain, strings.TrimPrefix(strings.ToUpper(name), "CAP_"))
	}
	return plain
}
