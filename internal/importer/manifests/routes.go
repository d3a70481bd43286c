package manifests

import (
	"path"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/spec"
)

// chooseRouting takes the class of most Ingresses, or without any the Gateway of most HTTPRoutes.
func (x *index) chooseRouting(appName string) spec.Routing {
	var gateways []string
	for _, o := range x.byKind["HTTPRoute"] {
		visit(o.Object, "spec/parentRefs/*", func(parent mapping) {
			gateways = append(gateways, path.Join(textAt(parent, "namespace"), textAt(parent, "name")))
		})
	}
	routing := spec.Routing{Class: commonest(each(x.byKind["Ingress"], func(o *object) string { return textAt(o.Object, "spec", "ingressClassName") }))}
	if len(x.byKind["Ingress"]) == 0 && len(gateways) > 0 {
		routing = spec.Routing{Via: "gateway", Gateway: commonest(gateways)}
	}
	if (&spec.App{Name: appName, Routing: routing}).Validate() != nil {
		return spec.Routing{}
	}
	return routing
}

// proposeRoutes takes in an Ingress or HTTPRoute that leads to the workload's Service alone.
func (pr proposer) proposeRoutes(p *proposal, service *corev1.Service) {
	if service == nil {
		return
	}
	kind, routesOf := "Ingress", ingressRoutes
	if pr.draft.App.Routing.Via == "gateway" {
		kind, routesOf = "HTTPRoute", gatewayRoutes
	}
	for _, o := range pr.index.byKind[kind] {
		routes := routesOf(o, service, p.GetName())
		if len(routes) == 0 || !p.isFree(o) {
			continue
		}
		for i := range routes {
			if routes[i].Annotations = o.GetAnnotations(); routes[i].Path == "/" {
				routes[i].Path = ""
			}
		}
		if p.service.Routes = routes; len(routes) == 1 && routes[0].Host != "" && reflect.DeepEqual(routes[0], spec.Route{Host: routes[0].Host}) {
			p.service.Host, p.service.Routes = routes[0].Host, nil
		}
		p.companions = append(p.companions, companion{o, []string{"routes", "host"}, true})
		return
	}
}

// usualPort returns the port that a route without one goes to.
func usualPort(service *corev1.Service) corev1.ServicePort {
	ports := service.Spec.Ports
	if len(ports) == 0 {
		return corev1.ServicePort{}
	}
	return ports[max(0, slices.IndexFunc(ports, func(p corev1.ServicePort) bool { return p.Name == "http" }))]
}

func ingressRoutes(o *object, service *corev1.Service, workload string) []spec.Route {
	ingress, ok := o.typed.(*networkingv1.Ingress)
	if !ok {
		return nil
	}
	var routes []spec.Route
	for _, rule := range ingress.Spec.Rules {
		for _, to := range valueOf(rule.HTTP).Paths {
			backend, usual := valueOf(to.Backend.Service), usualPort(service)
			if backend.Name != service.Name {
				return nil
			}
			route := spec.Route{Host: rule.Host, Path: to.Path, TLS: tlsOf(ingress, rule.Host, workload)}
			if kind := valueOf(to.PathType); kind != networkingv1.PathTypePrefix {
				route.PathType = string(kind)
			}
			if backend.Port.Name != "" && backend.Port.Name != usual.Name {
				route.Port = new(intstr.FromString(backend.Port.Name))
			} else if backend.Port.Name == "" && usual.Name != "" {
				route.Port = new(intstr.FromInt32(backend.Port.Number))
			}
			routes = append(routes, route)
		}
	}
	return routes
}

func tlsOf(ingress *networkingv1.Ingress, host, workload string) *spec.TLS {
	for _, tls := range ingress.Spec.TLS {
		switch {
		case !slices.Contains(tls.Hosts, host) && (host != "" || len(tls.Hosts) > 0):
		case tls.SecretName == workload+"-tls":
			return &spec.TLS{}
		default:
			return &spec.TLS{Secret: tls.SecretName}
		}
	}
	return nil
}

func gatewayRoutes(o *object, service *corev1.Service, _ string) []spec.Route {
	var paths []spec.Route
	elsewhere := false
	visit(o.Object, "spec/rules/*", func(rule mapping) {
		var route spec.Route
		visit(rule, "matches/*/path", func(match mapping) {
			if route.Path = textAt(match, "value"); match["type"] == "Exact" {
				route.PathType = "Exact"
			}
		})
		visit(rule, "backendRefs/*", func(backend mapping) {
			elsewhere = elsewhere || backend["name"] != service.Name
			if port, _ := backend["port"].(int64); int32(port) != usualPort(service).Port {
				route.Port = new(intstr.FromInt32(int32(port)))
			}
		})
		paths = append(paths, route)
	})
	hosts, _, _ := unstructured.NestedStringSlice(o.Object, "spec", "hostnames")
	if elsewhere {
		return nil
	} else if len(hosts) == 0 {
		return paths
	}
	var routes []spec.Route
	for _, host := range hosts {
		for _, route := range paths {
			route.Host = host
			routes = append(routes, route)
		}
	}
	return routes
}
