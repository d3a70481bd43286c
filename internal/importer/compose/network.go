package compose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/spec"
)

// network gives the workloads their Services.
type network struct {
	workloads *roster
	hosts     hostList
}

// connect gives each service what others reach it by. It runs once the text of all is known.
func (n network) connect(app *spec.App) {
	var texts []string
	for _, w := range n.workloads.ordered() {
		texts = append(texts, w.text...)
	}
	everything := strings.Join(texts, "\n")
	called := calledPorts(everything)
	n.findCallers()
	for _, w := range n.workloads.ordered() {
		if w.service != nil {
			n.expose(w, called)
			w.noteEnd()
		} else if len(w.from.Ports)+len(w.from.Expose) > 0 {
			w.note("ports", diag.LeftOut, "a job has no Service, so its ports are left out",
				"move it under services if others call it")
		}
	}
	n.addAliases(everything)
	n.addSubdomains(app)
}

var hostAndPort = pattern(`([A-Za-z][\w.-]*):(\d{2,5})\b`)

// calledPorts returns the ports that text names for each host.
func calledPorts(text string) map[string][]int32 {
	called := map[string][]int32{}
	for _, m := range hostAndPort().FindAllStringSubmatch(text, -1) {
		if port, err := strconv.ParseUint(m[2], 10, 16); err == nil && port > 0 && !slices.Contains(called[m[1]], int32(port)) {
			called[m[1]] = append(called[m[1]], int32(port))
		}
	}
	return called
}

// expose chooses a Service. In Compose a name reaches every port of a container, which only a headless Service
// matches. One with an address of its own is for services whose ports are known: listed under `expose`, or built here.
func (n network) expose(w *workload, called map[string][]int32) {
	const mostPorts = 32
	var ports []spec.Port
	add := func(number int32, protocol, appProtocol string) {
		port := spec.Port{Port: number, Protocol: strings.TrimPrefix(strings.ToUpper(protocol), "TCP"), AppProtocol: appProtocol}
		if number > 0 && len(ports) <= mostPorts && !slices.ContainsFunc(ports, func(p spec.Port) bool { return p.Port == number && p.Protocol == port.Protocol }) {
			ports = append(ports, port)
		}
	}
	for _, p := range w.from.Ports {
		if add(int32(p.Target), p.Protocol, p.AppProtocol); p.Published != "" {
			w.note("ports", diag.BehaviorChanged, "no port is published outside the cluster",
				"add `host` for HTTP, or use kubectl port-forward; or list all its ports and write expose: loadbalancer, "+
					"which for a headless Service that is deployed takes --replace Service/NAME")
		}
	}
	for _, entry := range w.from.Expose {
		if entry == "" {
			continue
		}
		numbers, protocol, _ := strings.Cut(entry, "/")
		first, last, _ := strings.Cut(numbers, "-")
		from, fromErr := strconv.ParseUint(first, 10, 16)
		to, toErr := strconv.ParseUint(cmp.Or(last, first), 10, 16)
		if fromErr != nil || toErr != nil {
			w.fail("expose", diag.InvalidValue, fmt.Sprintf("%q is not a port", entry),
				"write a number, or a range such as 8000-8010")
			continue
		}
		for ; from <= to; from++ {
			add(int32(from), protocol, "")
		}
	}
	known := len(ports) > 0 && (len(w.from.Expose) > 0 || w.from.Build != nil)
	if known {
		for _, host := range n.hosts {
			for _, port := range called[host.name] {
				if host.of == w && !slices.ContainsFunc(ports, func(p spec.Port) bool { return p.Port == port }) {
					add(port, "", "")
				}
			}
		}
	}
	if len(ports) > mostPorts {
		known, ports = false, ports[:1]
		w.note("ports", diag.LeftOut,
			fmt.Sprintf("of more than %d ports only the first is listed; the others answer inside the cluster all the same", mostPorts),
			"list those that a route needs")
	}
	w.service.Expose = &spec.Expose{Type: "headless"}
	if known {
		w.service.Expose.Type = "cluster"
	}
	// In Compose a name leads to a container from its start, and peers may be healthy only once they have met.
	w.service.Expose.Unready = w.main.Health != nil && slices.ContainsFunc(w.callers, func(caller *workload) bool { return !n.workloads.awaited(caller)[w] })
	if len(ports) == 1 {
		w.main.Port = ports[0]
		return
	}
	w.main.Ports = map[string]spec.Port{}
	onlyNumbers := !slices.ContainsFunc(ports, func(p spec.Port) bool { return p != spec.Port{Port: p.Port} })
	for _, p := range ports {
		p.Unnamed = onlyNumbers
		w.main.Ports[fmt.Sprintf("%s-%d", strings.ToLower(cmp.Or(p.Protocol, "TCP")), p.Port)] = p
	}
}

// addAliases gives each further name a Service. Docker's own names for a container get one only if
// something mentions them.
func (n network) addAliases(everything string) {
	for _, h := range n.hosts {
		incidental := slices.Contains([]string{"container_name", "hostname"}, h.key)
		switch {
		case h.key == "":
		case incidental && (!strings.Contains(everything, h.name) || !wholeWord(h.name).MatchString(everything)):
			h.of.note(h.key, diag.LeftOut,
				"the name under "+h.key+" reaches nothing, and no variable, command or mounted file uses it",
				"call the service by its own name")
		case h.use != nil || n.workloads.renamed[h.name] != nil || slices.ContainsFunc(n.workloads.ordered(), func(w *workload) bool { return w.pod.Subdomain == h.name }):
			h.of.note(h.key, diag.LeftOut, "no Service can have the name "+h.name, "call the service "+h.of.name)
		default:
			h.of.service.Expose.Aliases = append(h.of.service.Expose.Aliases, h.name)
		}
	}
}

func wholeWord(word string) *regexp.Regexp {
	return regexp.MustCompile(`(^|[^\w.-])` + regexp.QuoteMeta(word) + `($|[^\w.-])`)
}

// addSubdomains adds the Services under which pods have their dotted names. Each answers only for the pods that name it.
func (n network) addSubdomains(app *spec.App) {
	for _, w := range n.workloads.ordered() {
		if name := w.pod.Subdomain; name != "" && !slices.ContainsFunc(app.Objects, func(o *unstructured.Unstructured) bool { return o.GetName() == name }) {
			app.Objects = append(app.Objects, &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "v1", "kind": "Service", "metadata": map[string]any{"name": name},
				"spec": map[string]any{"clusterIP": "None", "publishNotReadyAddresses": true, "selector": map[string]any{"app.kubernetes.io/instance": app.Name}},
			}})
		}
	}
}
