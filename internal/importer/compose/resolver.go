package compose

import (
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/diag"
)

// resolver converts the keys on the network that a container is in, and how it finds names.
func (w *workload) resolver() {
	switch mode := w.from.NetworkMode; {
	case mode == "host":
		w.pod.HostNetwork, w.pod.DNSPolicy = true, string(corev1.DNSClusterFirstWithHostNet)
		w.replaceInPlace()
		w.note("network_mode", diag.BehaviorChanged, "the host's network is now that of whichever node runs the pod",
			"remove hostNetwork unless it must see that")
	case mode == "none":
		w.note("network_mode", diag.LeftOut, "every pod has a network", "shut others out with `allow`")
	case strings.Contains(mode, ":") && w.job != nil:
		w.note("network_mode", diag.LeftOut, "pods share no network, so localhost does not reach "+mode,
			"have the job call that service by its name")
	case strings.Contains(mode, ":"):
		w.note("network_mode", diag.LeftOut, "pods share no network, so localhost does not reach "+mode,
			"move it under that service's `sidecars`")
	}
	if w.keepsDottedName {
		w.pod.Hostname, w.pod.Subdomain, _ = strings.Cut(w.from.Name, ".")
	} else if hostname := w.from.Hostname; len(validation.IsDNS1123Label(hostname)) == 0 {
		w.pod.Hostname = hostname
	} else if hostname != "" {
		w.note("hostname", diag.LeftOut, "the host name "+hostname+" is left out",
			"write `hostname` with lower-case letters, digits and hyphens")
	}
	for _, name := range sortedKeys(w.from.ExtraHosts) {
		for _, address := range w.from.ExtraHosts[name] {
			if _, err := netip.ParseAddr(address); err != nil || len(validation.IsDNS1123Subdomain(strings.ToLower(name))) > 0 {
				w.note("extra_hosts", diag.LeftOut, "the extra host "+name+" is left out",
					"give it an address that the cluster reaches, under hostAliases")
			} else {
				w.pod.HostAliases = append(w.pod.HostAliases, corev1.HostAlias{IP: address, Hostnames: []string{strings.ToLower(name)}})
			}
		}
	}
	var searches []string
	for _, domain := range w.from.DNSSearch {
		if plain := strings.ToLower(strings.TrimSuffix(domain, ".")); len(validation.IsDNS1123Subdomain(plain)) == 0 {
			searches = append(searches, plain)
		} else {
			w.note("dns_search", diag.LeftOut, "the search domain "+domain+" is left out",
				"nothing is needed: pods find each other through the cluster's own")
		}
	}
	if len(searches)+len(w.from.DNSOpts) > 0 {
		w.pod.DNSConfig = &corev1.PodDNSConfig{Searches: searches}
	}
	for _, text := range w.from.DNSOpts {
		var option corev1.PodDNSConfigOption
		name, value, valued := strings.Cut(text, ":")
		if option.Name = name; valued {
			option.Value = &value
		}
		w.pod.DNSConfig.Options = append(w.pod.DNSConfig.Options, option)
	}
}
