package compose

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/diag"
)

// host is a name by which Compose lets others reach a service.
type host struct {
	name string
	of   *workload
	// key is where the name is given. It is empty for the service's own.
	key string
	// use matches a name that no Service can have where it stands for a host. It is nil for other names.
	use *regexp.Regexp
}

func isHostName(name string) bool { return len(validation.IsDNS1035Label(name)) == 0 }

// hostList is all the names of the project's services.
type hostList []host

func gatherHosts(workloads *roster) (hosts hostList) {
	seen := map[string]bool{}
	add := func(name string, of *workload, key string) {
		if name == "" || of == nil || of.job != nil || seen[name] {
			return
		}
		h := host{name: name, of: of, key: key}
		if quoted := regexp.QuoteMeta(name); !isHostName(name) && (name != of.from.Name || !of.keepsDottedName) {
			h.use = regexp.MustCompile(`(//|@)` + quoted + `($|[^\w.-])|(^|[^\w./-])` + quoted + `(:\d)`)
		}
		seen[name], hosts = true, append(hosts, h)
	}
	for _, w := range workloads.ordered() {
		if add(w.from.Name, w, ""); w.name != w.from.Name && !w.keepsDottedName {
			w.note("", diag.BehaviorChanged,
				fmt.Sprintf("%s is now %s, since Kubernetes takes no such name", w.from.Name, w.name),
				"change it in any file or image that calls it by name")
		}
	}
	for _, w := range workloads.ordered() {
		add(w.name, w, "")
		for _, network := range sortedKeys(w.from.Networks) {
			if settings := w.from.Networks[network]; settings != nil {
				for _, alias := range settings.Aliases {
					add(alias, w, "networks")
				}
			}
		}
		for _, link := range w.from.Links {
			if target, alias, renamed := strings.Cut(link, ":"); renamed {
				add(alias, workloads.byName[target], "links")
			}
		}
		add(w.from.ContainerName, w, "container_name")
		add(w.from.Hostname, w, "hostname")
	}
	return hosts
}

var holdsHost = pattern(`(?i)(HOST(NAME|S)?|SERVERS?|ADDR(ESS(ES)?)?|URL|ENDPOINT|PEERS|SEEDS|BROKERS)$`)

// rehost replaces the names that no Service can have, where a variable's value or a command plainly means the host.
func (hosts hostList) rehost(w *workload, variable, text string) string {
	for _, h := range hosts {
		if h.use == nil || !strings.Contains(text, h.name) || strings.Contains(h.name, ".") && h.key != "" {
			continue // an alias with dots may well be a public name
		}
		before := text
		if text = h.use.ReplaceAllString(text, "${1}${3}"+h.of.name+"${2}${4}"); holdsHost().MatchString(variable) {
			listed := strings.Split(text, ",")
			for i := range listed {
				if strings.TrimSpace(listed[i]) == h.name {
					listed[i] = h.of.name
				}
			}
			text = strings.Join(listed, ",")
		}
		if text != before {
			w.note("environment", diag.BehaviorChanged,
				fmt.Sprintf("the host %s is changed to %s in %s", h.name, h.of.name, cmp.Or(variable, "a command")),
				"change it back if it meant something else")
		}
	}
	return text
}
