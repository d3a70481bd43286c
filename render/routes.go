package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/internal/findings"
	"github.com/berth/berth/internal/names"
	"github.com/berth/berth/spec"
)

// route is a route with its defaults applied and its port found.
type route struct {
	spec.Route
	backend exposedPort
}

func (r route) isExact() bool { return r.PathType == "Exact" }

func (w *workload) renderRoutes(exposed exposure) {
	routes := w.routes(exposed)
	switch w.app.Routing.Via {
	case "gateway":
		w.eachGroup(routes, true, func(meta metav1.ObjectMeta, group []route) { w.renderHTTPRoute(meta, exposed.name, group) })
	case "istio":
		w.eachGroup(routes, true, func(meta metav1.ObjectMeta, group []route) { w.renderIstioRoute(meta, exposed.name, group) })
	default:
		w.eachGroup(routes, false, func(meta metav1.ObjectMeta, group []route) { w.renderIngress(meta, exposed.name, group) })
	}
	w.renderTraffic(exposed, w.app.Routing.Via == "istio" && len(routes) > 0)
}

func (w *workload) routes(exposed exposure) []route {
	var routes []route
	seen := map[string]bool{}
	add := func(at findings.Scope, r spec.Route) {
		r.Host, r.Path = cmp.Or(r.Host, w.service.Host), cmp.Or(r.Path, "/")
		if seen[r.Host+r.Path] {
			at.Error(r.Host+r.Path+" is routed twice", "keep one of them")
		}
		seen[r.Host+r.Path] = true
		if backend, found := w.backend(at, exposed, r.Port); found {
			routes = append(routes, route{r, backend})
		}
	}
	for i, r := range w.service.Routes {
		add(w.at.At("routes", strconv.Itoa(i)), r)
	}
	host := w.service.Host
	if host != "" && !slices.ContainsFunc(w.service.Routes, func(r spec.Route) bool { return r.Host == "" || r.Host == host }) {
		add(w.at.At("host"), spec.Route{})
	}
	return routes
}

// backend finds a route's port by its name, its number on the Service, or its number on the container.
func (w *workload) backend(at findings.Scope, exposed exposure, reference *intstr.IntOrString) (exposedPort, bool) {
	ports := make([]port, len(exposed.ports))
	for i, p := range exposed.ports {
		if reference != nil && reference.IntVal == p.onService && p.isTCP() {
			return p, true
		}
		ports[i] = p.port
	}
	if chosen, found := choosePort(ports, reference, "http"); found {
		return exposed.ports[slices.IndexFunc(ports, func(p port) bool { return p.name == chosen.name })], true
	}
	switch {
	case w.service.Expose != nil && w.service.Expose.Type == "none":
		at.Error("a route needs a Service, and expose is none", "remove one of them")
	case reference != nil:
		at.At("port").Error(fmt.Sprintf("the route's port %s is not a TCP port of the Service", reference), listPorts(ports))
	default:
		at.Error("a route needs a TCP port, and there is none", "add one, as in port: 8080")
	}
	return exposedPort{}, false
}

// eachGroup parts the routes into those that one object can hold. Annotations hold for a whole object.
// With perHost so do its rules, so hosts share an object only if they have the same paths.
func (w *workload) eachGroup(routes []route, perHost bool, render func(metav1.ObjectMeta, []route)) {
	annotationsOf := func(r route) string { return fmt.Sprintf("%q", r.Annotations) }
	rules := map[string]string{}
	for _, r := range routes {
		if perHost {
			rules[annotationsOf(r)+r.Host] += fmt.Sprint(r.Host == "", r.Path, r.isExact(), r.backend.onService)
		}
	}
	keyOf := func(r route) string { return annotationsOf(r) + rules[annotationsOf(r)+r.Host] }
	for i, group := range groupBy(routes, keyOf) {
		meta := w.meta(w.name)
		if meta.Annotations = maps.Clone(group[0].Annotations); i > 0 {
			meta.Name = names.WithSuffix(w.name, names.Hash(group[0].Host+group[0].Path), names.MaxLabel)
		}
		render(meta, group)
	}
}

// groupBy parts routes by a key, in the order in which the keys first appear.
func groupBy(routes []route, keyOf func(route) string) [][]route {
	var groups [][]route
	index := map[string]int{}
	for _, r := range routes {
		key := keyOf(r)
		if _, seen := index[key]; !seen {
			index[key], groups = len(groups), append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], r)
	}
	return groups
}

func byHost(r route) string { return r.Host }

// hostsAndPaths returns the hosts of a group whose hosts all have the same paths, and those paths, longest first.
func hostsAndPaths(group []route) (hosts []string, paths []route) {
	perHost := groupBy(group, byHost)
	for _, routes := range perHost {
		if routes[0].Host != "" {
			hosts = append(hosts, routes[0].Host)
		}
	}
	paths = perHost[0]
	slices.SortStableFunc(paths, func(a, b route) int { return len(b.Path) - len(a.Path) })
	return hosts, paths
}

func (w *workload) renderIngress(meta metav1.ObjectMeta, service string, group []route) {
	routing := w.app.Routing
	ingress := &networkingv1.Ingress{ObjectMeta: meta}
	if routing.Class != "" {
		ingress.Spec.IngressClassName = &routing.Class
	}
	for _, routes := range groupBy(group, byHost) {
		rule := &networkingv1.HTTPIngressRuleValue{}
		for _, r := range routes {
			port := networkingv1.ServiceBackendPort{Name: r.backend.name}
			if port.Name == "" || r.Port != nil && r.Port.Type == intstr.Int {
				port = networkingv1.ServiceBackendPort{Number: r.backend.onService}
			}
			rule.Paths = append(rule.Paths, networkingv1.HTTPIngressPath{
				Path: r.Path, PathType: new(cmp.Or(networkingv1.PathType(r.PathType), networkingv1.PathTypePrefix)),
				Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: service, Port: port}},
			})
		}
		ingress.Spec.Rules = append(ingress.Spec.Rules, networkingv1.IngressRule{Host: routes[0].Host, IngressRuleValue: networkingv1.IngressRuleValue{HTTP: rule}})
	}

	// cert-manager issues every certificate that an Ingress with its annotation names, and two
	// Ingresses must not ask for the same one.
	issued := false
	secretOf := func(r route) string {
		tls := valueOr(r.TLS, spec.TLS{None: routing.Issuer == "" || r.Host == ""})
		switch {
		case tls.None:
			return ""
		case routing.Issuer != "" && w.app.Secrets[tls.Secret] == nil:
			issued = true
			return cmp.Or(tls.Secret, names.WithSuffix(meta.Name, "tls", names.MaxLabel))
		}
		return w.secretName(cmp.Or(tls.Secret, names.WithSuffix(w.name, "tls", names.MaxLabel)))
	}
	for _, routes := range groupBy(group, secretOf) {
		if secret := secretOf(routes[0]); secret != "" {
			hosts, _ := hostsAndPaths(routes)
			ingress.Spec.TLS = append(ingress.Spec.TLS, networkingv1.IngressTLS{Hosts: hosts, SecretName: secret})
		}
	}
	if issued {
		ingress.Annotations = merged(map[string]string{"cert-manager.io/cluster-issuer": routing.Issuer}, ingress.Annotations)
	}
	w.add("Ingress", ingress)
}

// The parts of a Gateway API HTTPRoute that berth writes.
type (
	httpRouteSpec struct {
		ParentRefs []objectRef     `json:"parentRefs"`
		Hostnames  []string        `json:"hostnames"`
		Rules      []httpRouteRule `json:"rules"`
	}
	httpRouteRule struct {
		Matches     []httpRouteMatch `json:"matches"`
		BackendRefs []objectRef      `json:"backendRefs"`
	}
	httpRouteMatch struct {
		Path pathMatch `json:"path"`
	}
	pathMatch struct {
		Type  string `json:"type"`
		Value string `json:"value"`
	}
	objectRef struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
		Port      int32  `json:"port"`
	}
)

func (w *workload) renderHTTPRoute(meta metav1.ObjectMeta, service string, group []route) {
	const most = 16
	gateway := objectRef{Name: w.app.Routing.Gateway}
	if namespace, name, found := strings.Cut(gateway.Name, "/"); found {
		gateway = objectRef{Namespace: namespace, Name: name}
	}
	hosts, paths := hostsAndPaths(group)
	if len(hosts) > most || len(paths) > most {
		w.at.At("routes").Error(fmt.Sprintf("an HTTPRoute holds at most %d hosts and %d paths", most, most), "use a wildcard host or shorter prefixes")
	}
	rendered := httpRouteSpec{ParentRefs: []objectRef{gateway}, Hostnames: hosts}
	for _, r := range paths {
		match := pathMatch{Type: "PathPrefix", Value: r.Path}
		if r.isExact() {
			match.Type = "Exact"
		}
		rendered.Rules = append(rendered.Rules, httpRouteRule{
			Matches:     []httpRouteMatch{{Path: match}},
			BackendRefs: []objectRef{{Name: service, Port: r.backend.onService}},
		})
	}
	w.add("HTTPRoute", &custom[httpRouteSpec]{meta, rendered})
}
