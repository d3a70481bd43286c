package manifests

import (
	"maps"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/spec"
)

// selects reports whether a selector picks a workload's pods.
func selects(selector map[string]string, w *workload) bool {
	for key, value := range selector {
		if theirs, found := w.template.Labels[key]; !found || theirs != value {
			return false
		}
	}
	return len(selector) > 0
}

// serviceFor returns the Service with the workload's name, else the one with the shortest name that is for it alone.
func (x *index) serviceFor(p *proposal) *object {
	fits := func(o *object) bool {
		service := o.typed.(*corev1.Service).Spec
		return selects(service.Selector, p.workload) && p.isFree(o) && service.Type != corev1.ServiceTypeExternalName
	}
	if o := x.named("Service", p.GetName()); o != nil && fits(o) {
		return o
	}
	var best *object
	for _, o := range x.byKind["Service"] {
		service := o.typed.(*corev1.Service)
		switch {
		case !fits(o):
		case slices.ContainsFunc(x.workloads, func(w *workload) bool { return w.object != p.object && !w.isJob && selects(service.Spec.Selector, w) }):
		case best == nil || len(service.Name) < len(best.GetName()):
			best = o
		}
	}
	return best
}

// proposeExpose takes in the workload's Service, and returns it or nil.
func (pr proposer) proposeExpose(p *proposal) *corev1.Service {
	set, stateful := p.typed.(*appsv1.StatefulSet)
	if stateful {
		p.pod.Subdomain, p.service.Expose = set.Spec.ServiceName, &spec.Expose{Type: "none"}
	}
	o := pr.index.serviceFor(p)
	if o == nil {
		return nil
	}
	service := o.typed.(*corev1.Service)
	s := service.Spec
	expose := &spec.Expose{
		Type: "cluster", Annotations: o.GetAnnotations(), ExternalTraffic: string(s.ExternalTrafficPolicy),
		Sticky: s.SessionAffinity == corev1.ServiceAffinityClientIP, Unready: s.PublishNotReadyAddresses,
		IPFamilies:      each(s.IPFamilies, func(f corev1.IPFamily) string { return string(f) }),
		InternalTraffic: string(valueOf(s.InternalTrafficPolicy)), SourceRanges: s.LoadBalancerSourceRanges,
	}
	if policy := valueOf(s.IPFamilyPolicy); len(s.IPFamilies) < 2 || policy != corev1.IPFamilyPolicyRequireDualStack {
		expose.IPFamilyPolicy = string(policy)
	}
	switch {
	case s.ClusterIP == corev1.ClusterIPNone:
		expose.Type = "headless"
	case s.Type == corev1.ServiceTypeNodePort:
		expose.Type = "node"
	case s.Type == corev1.ServiceTypeLoadBalancer:
		expose.Type = "loadbalancer"
	}
	if service.Name != p.GetName() {
		expose.Name = service.Name
	}
	if !maps.Equal(s.Selector, p.service.Selector) {
		expose.Selector = s.Selector
	}
	if stateful && expose.Type == "headless" && p.pod.Subdomain == service.Name {
		p.pod.Subdomain = ""
	}
	if !p.mirrorPorts(s.Ports) {
		expose.Ports = each(s.Ports, servicePortKeys)
	}
	p.service.Expose, p.companions = expose, append(p.companions, companion{object: o, keys: []string{"expose"}})
	return service
}

// trimExpose leaves out the type, or all of expose, where it goes without saying.
func (p *proposal) trimExpose() {
	expose, stateful := p.service.Expose, p.service.Kind == spec.KindStateful
	onlyType := reflect.DeepEqual(*expose, spec.Expose{Type: expose.Type})
	switch {
	case stateful && expose.Type == "headless" && onlyType:
		p.service.Expose = nil
	case stateful && expose.Type == "headless", !stateful && expose.Type == "cluster" && !onlyType:
		expose.Type = ""
	}
}

// mirrorPorts writes a Service's ports as keys of the containers' ports, if they are those by name
// and in order, and reports whether they are.
func (p *proposal) mirrorPorts(exposed []corev1.ServicePort) bool {
	main := p.mainContainer()
	keysOf := map[string]map[string]spec.Port{main.Name: p.main.Ports}
	rendered := []*corev1.Container{main}
	for _, name := range slices.Sorted(maps.Keys(p.pod.Sidecars)) {
		i := slices.IndexFunc(p.template.Spec.Containers, func(c corev1.Container) bool { return c.Name == name })
		if keysOf[name] = p.pod.Sidecars[name].Ports; i >= 0 {
			rendered = append(rendered, &p.template.Spec.Containers[i])
		} else if len(keysOf[name]) > 0 { // a native sidecar's ports are reached by number
			return false
		}
	}
	var changes []func()
	for _, c := range rendered {
		for _, port := range c.Ports {
			keys := keysOf[c.Name][portKey(port)]
			keys.ServicePort = new(intstr.FromString("none"))
			if len(exposed) > 0 && port.Name != "" && exposed[0].Name == port.Name && exposed[0].TargetPort.StrVal == port.Name && exposed[0].Protocol == port.Protocol {
				keys.ServicePort, keys.NodePort, keys.AppProtocol = nil, exposed[0].NodePort, valueOf(exposed[0].AppProtocol)
				if exposed[0].Port != port.ContainerPort {
					keys.ServicePort = new(intstr.FromInt32(exposed[0].Port))
				}
				exposed = exposed[1:]
			}
			changes = append(changes, func() { keysOf[c.Name][portKey(port)] = keys })
		}
	}
	if len(exposed) > 0 {
		return false
	}
	for _, change := range changes {
		change()
	}
	return true
}

func servicePortKeys(port corev1.ServicePort) spec.ServicePort {
	keys := spec.ServicePort{Name: port.Name, Port: port.Port, Protocol: string(port.Protocol), AppProtocol: valueOf(port.AppProtocol), NodePort: port.NodePort}
	if port.TargetPort != (intstr.IntOrString{}) {
		keys.Target = &port.TargetPort
	}
	return keys
}
