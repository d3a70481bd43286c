package compose

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/importer/secrets"
	"github.com/berth/berth/spec"
)

// secretUse is a container's variable whose value stays out of the description.
type secretUse struct {
	env      map[string]spec.EnvVar
	variable string
	// secret is the value, under the name that the project gives it.
	secret maskedValue
	// isWritten says that the value stands in the file, and comes from no variable.
	isWritten bool
}

var (
	namesThing = pattern(`(?i)(USER|NAME|DB|DATABASE|HOST|BUCKET|ID)$`)
	onlyWords  = pattern(`^[a-z_-]*$|^\d*$`)
)

// gatherPasswords finds the values that are secret under any name, since one service shows what they are.
// One that may as well be a word, or that also names a user or a database, is left alone.
func gatherPasswords(workloads *roster, v *variables) map[string]string {
	const shortest = 6
	passwords, things := map[string]string{}, map[string]bool{}
	for _, w := range workloads.ordered() {
		things[w.from.Name] = true
		for _, name := range sortedKeys(w.from.Environment) {
			switch value := v.reveal(*cmp.Or(w.from.Environment[name], new(""))); {
			case namesThing().MatchString(name):
				things[value] = true
			case len(value) >= shortest && utf8.ValidString(value) && !onlyWords().MatchString(value) && !notInName().MatchString(name) && secrets.Likely(name, value):
				passwords[value] = cmp.Or(passwords[value], name)
			}
		}
	}
	maps.DeleteFunc(passwords, func(value, _ string) bool { return things[value] })
	return passwords
}

// setSecret gives a container a variable that is read from a Secret. The value may hold masks.
func (w *workload) setSecret(to *spec.Container, name, value string) {
	secret := maskedValue{name, w.source.variables.reveal(value)}
	w.source.variables.unmask(value, func(m maskedValue, _ string) string {
		if m.value == secret.value && !notInName().MatchString(m.name) {
			secret.name = m.name
		}
		return ""
	})
	to.Env[name] = spec.EnvVar{Secret: "pending", Key: secret.name}
	w.secretUses = append(w.secretUses, secretUse{to.Env, name, secret, secret.name == name && !isMasked(value)})
}

// variableFor gives a container a variable with a masked value, and returns its name.
func (w *workload) variableFor(to *spec.Container, m maskedValue) string {
	for name := m.name; ; name += "_" {
		if have, taken := to.Env[name]; !taken && len(to.EnvFrom) > 0 && name == m.name {
			continue // it would hide an env file's variable of that name
		} else if !taken {
			w.setSecret(to, name, m.value)
			return name
		} else if slices.ContainsFunc(w.secretUses, func(use secretUse) bool {
			return use.variable == name && use.secret == maskedValue{have.Key, m.value}
		}) {
			return name
		}
	}
}

// secretStore puts the secret variables of all workloads into Secrets.
type secretStore struct {
	workloads *roster
	catalog   *catalog
	draft     *draft.Draft
	options   draft.Options
}

// storeAll keeps each value once. Workloads that have one in common get one Secret, and so the
// others are not restarted when it changes.
func (s secretStore) storeAll() {
	s.nameSecrets()
	users := map[maskedValue][]*workload{}
	for _, w := range s.workloads.ordered() {
		for _, use := range w.secretUses {
			users[use.secret] = append(users[use.secret], w)
		}
	}
	stored := map[*workload]bool{}
	for _, w := range s.workloads.ordered() {
		if stored[w] || len(w.secretUses) == 0 {
			continue
		}
		sharers := reachable(w, func(from *workload) (next []*workload) {
			for _, use := range from.secretUses {
				next = append(next, users[use.secret]...)
			}
			return next
		})
		group := slices.DeleteFunc(s.workloads.ordered(), func(other *workload) bool { return !sharers[other] })
		for _, member := range group {
			stored[member] = true
		}
		s.store(group, users)
	}
}

// nameSecrets gives one key to a value that services write out under different names, as a database and its client
// do. Where one service has it twice, as its user and its password, they are two things that happen to be equal.
func (s secretStore) nameSecrets() {
	first, isTwice := map[string]string{}, map[string]bool{}
	variables := map[maskedValue][]string{}
	for _, w := range s.workloads.ordered() {
		own := map[string]string{}
		for _, use := range w.secretUses {
			value := use.secret.value
			first[value], own[value] = cmp.Or(first[value], use.secret.name), cmp.Or(own[value], use.secret.name)
			isTwice[value] = isTwice[value] || own[value] != use.secret.name
		}
	}
	for _, w := range s.workloads.ordered() {
		for i := range w.secretUses {
			use := &w.secretUses[i]
			if use.isWritten && !isTwice[use.secret.value] {
				use.secret.name = first[use.secret.value]
			}
			variables[use.secret] = slices.Compact(append(variables[use.secret], use.variable))
		}
	}
	// A key that is named as its only variable need not be written.
	for _, w := range s.workloads.ordered() {
		for i, use := range w.secretUses {
			if own := (maskedValue{use.variable, use.secret.value}); len(variables[use.secret]) == 1 && variables[own] == nil {
				w.secretUses[i].secret = own
			}
		}
	}
}

func (s secretStore) store(group []*workload, users map[maskedValue][]*workload) {
	var names []string
	var all []maskedValue
	for _, w := range group {
		names = append(names, w.name)
		for _, use := range w.secretUses {
			all = append(all, use.secret)
		}
	}
	name := s.catalog.nameFor("secret", "of "+names[0], cmp.Or(draft.CommonWords(names), "shared")+"-env")
	// Of several values under one name, the commonest keeps it.
	slices.SortStableFunc(all, func(a, b maskedValue) int { return len(users[b]) - len(users[a]) })
	values, keys := map[string]string{}, map[maskedValue]string{}
	for _, secret := range all {
		key := secret.name
		if keys[secret] != "" {
			continue
		} else if _, taken := values[key]; taken {
			key = strings.ToUpper(strings.ReplaceAll(users[secret][0].name, "-", "_")) + "_" + key
		}
		for _, taken := values[key]; taken; _, taken = values[key] {
			key += "_"
		}
		keys[secret], values[key] = key, secret.value
	}
	for _, w := range group {
		for _, use := range w.secretUses {
			variable := spec.EnvVar{Secret: name}
			if keys[use.secret] != use.variable {
				variable.Key = keys[use.secret]
			}
			use.env[use.variable] = variable
		}
	}
	secrets.Store(s.draft, s.options, group[0].locate("environment"), name, values)
}
