package compose

import (
	"regexp"
	"slices"
	"strings"
)

var hostWord = pattern(`[\w.-]+`)

// findCallers gives each workload those that may call it.
func (n network) findCallers() {
	for _, caller := range n.workloads.ordered() {
		text, words := strings.Join(caller.text, "\n"), map[string]bool{}
		for _, word := range hostWord().FindAllString(text, -1) {
			words[word] = true
		}
		for _, h := range n.hosts {
			_, calls := caller.from.DependsOn[h.name]
			// A service has its own name in many places, such as its command and its user.
			if h.of == caller {
				calls = caller.from.GetScale() > 1 && words[h.name] || words[h.name] && addressOf(h.name).MatchString(text)
			} else {
				calls, h.of.isNamed = calls || words[h.name], h.of.isNamed || words[h.name]
			}
			if calls && !slices.Contains(h.of.callers, caller) {
				h.of.callers = append(h.of.callers, caller)
			}
		}
	}
}

func addressOf(host string) *regexp.Regexp {
	quoted := regexp.QuoteMeta(host)
	return regexp.MustCompile(`(//|@|-h\W?|(?i:host|server)\w*\W)` + quoted + `($|[^\w.-])|\b` + quoted + `:\d`)
}
