package spec

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/keypath"
)

func (a *App) checkAllow(at keypath.Scope, allow *Allow) {
	for i, caller := range allow.Services {
		at := at.At("services", strconv.Itoa(i))
		namespace, name, elsewhere := strings.Cut(caller, "/")
		if _, err := netip.ParseAddr(namespace); err == nil {
			at.Error(diag.InvalidName, fmt.Sprintf("%q is an address, and not a service", caller),
				"write it as {cidr: ADDRESS/LENGTH}")
		} else if elsewhere {
			checkForm(at, "label", namespace)
			checkForm(at, "label", name)
		} else {
			a.checkWorkloadName(at, caller)
		}
	}
	for i, caller := range allow.Jobs {
		a.checkWorkloadName(at.At("jobs", strconv.Itoa(i)), caller)
	}
}

func checkPodSecurity(at keypath.Scope, main *Container, pod *Pod) {
	if main.Security.LowPorts && pod.HostNetwork {
		at.At("security", "lowPorts").Error(diag.ConflictingKeys, "a pod cannot change the network of its node",
			"remove hostNetwork, or write lowPorts: false and user: 0")
	}
	helper := func(at keypath.Scope, s Security) {
		if s.leavesIDs() && !main.Security.leavesIDs() {
			at.At("security", "user").Error(diag.InapplicableKey, "platform holds for the whole pod",
				"move it to the workload's own security")
		}
	}
	for i := range pod.Init {
		helper(at.At("init", strconv.Itoa(i)), pod.Init[i].Security)
	}
	for name, sidecar := range pod.Sidecars {
		if sidecar != nil {
			helper(at.At("sidecars", name), sidecar.Security)
		}
	}
}
