package objects

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/kinds"
	"github.com/berth/berth/render"
	"github.com/berth/berth/spec"
)

// dialect is how one kind of route writes its rules.
type dialect struct {
	// The keys of the rules in the spec, and of the backends and the matches in a rule.
	rules, backends, matches string
	// target returns the mapping and the key that hold a backend's Service.
	target func(backend node) (node, string)
	// unweighed is the weight of one of several backends that has none.
	unweighed int64
	// require narrows a match to the requests with a header.
	require func(match node, header spec.CanaryHeader)
}

var gateway = dialect{
	rules: "rules", backends: "backendRefs", matches: "matches", unweighed: 1,
	target: func(backend node) (node, string) { return backend, "name" },
	require: func(match node, header spec.CanaryHeader) {
		exact := node{"type": "Exact", "name": header.Name, "value": header.Value}
		match["headers"] = list(append(mappings(match, "headers"), exact)...)
	},
}

var istio = dialect{
	rules: "http", backends: "route", matches: "match",
	target: func(backend node) (node, string) { return mapping(backend, "destination"), "host" },
	require: func(match node, header spec.CanaryHeader) {
		ensure(match, "headers")[strings.ToLower(header.Name)] = node{"exact": header.Value} // Istio takes only lower case
	},
}

// weighed returns a route that shares the stable Service's requests with the canary's.
func weighed(route *unstructured.Unstructured, c *render.Canary, at Position) *unstructured.Unstructured {
	route = route.DeepCopy()
	d, spec := gateway, mapping(route.Object, "spec")
	if route.GetKind() == kinds.VirtualService.Kind {
		d = istio
	}
	if !at.Routed || spec[d.rules] == nil {
		return route
	}
	var rules []node
	for _, rule := range mappings(spec, d.rules) {
		backends := mappings(rule, d.backends)
		if i := slices.IndexFunc(backends, d.leadsTo(c.StableService)); i >= 0 {
			canary := clone(backends[i])
			target, key := d.target(canary)
			target[key] = c.Service
			if c.Header != nil { // Istio takes the first rule that matches, and a Gateway the one with more headers
				rules = append(rules, d.headerRule(rule, *c.Header, clone(canary)))
			}
			d.share(backends, i, canary, int64(at.Weight))
			rule[d.backends] = list(append(backends, canary)...)
		}
		rules = append(rules, rule)
	}
	spec[d.rules] = list(rules...)
	return route
}

func (d dialect) leadsTo(service string) func(backend node) bool {
	return func(backend node) bool {
		target, key := d.target(backend)
		return target[key] == service && (target["kind"] == nil || target["kind"] == kinds.Service.Kind)
	}
}

// share gives the canary a percentage of the stable backend's requests. Other backends, which a patch
// may have added, keep their shares.
func (d dialect) share(backends []node, stable int, canary node, percent int64) {
	for i, backend := range backends {
		weight, written := backend["weight"].(int64)
		if len(backends) == 1 {
			weight = 1
		} else if !written {
			weight = d.unweighed
		}
		if backend["weight"] = weight * 100; i == stable {
			backend["weight"], canary["weight"] = weight*(100-percent), weight*percent
		}
	}
}

// headerRule returns a rule that takes those of another's requests that have the header.
func (d dialect) headerRule(rule node, header spec.CanaryHeader, canary node) node {
	rule = clone(rule)
	delete(rule, "name") // which must be unique
	delete(canary, "weight")
	matches := mappings(rule, d.matches)
	if len(matches) == 0 {
		matches = []node{{}}
	}
	for _, match := range matches {
		d.require(match, header)
	}
	rule[d.matches], rule[d.backends] = list(matches...), list(canary)
	return rule
}

// isForMesh reports whether a route takes the calls from within the mesh.
func isForMesh(route *unstructured.Unstructured) bool {
	gateways, _, _ := unstructured.NestedStringSlice(route.Object, "spec", "gateways")
	return route.GetKind() == kinds.VirtualService.Kind && (len(gateways) == 0 || slices.Contains(gateways, "mesh"))
}

// meshRoute returns a VirtualService that does what the mesh does without one.
func meshRoute(c *render.Canary, deployment *unstructured.Unstructured) *unstructured.Unstructured {
	route := &unstructured.Unstructured{Object: node{"spec": node{
		"hosts": []any{c.StableService},
		"http":  list(node{"route": list(node{"destination": node{"host": c.StableService}})}),
	}}}
	route.SetGroupVersionKind(kinds.VirtualService.GroupVersionKind)
	route.SetName(c.Name)
	route.SetNamespace(deployment.GetNamespace())
	route.SetLabels(ownLabels(deployment))
	return route
}
