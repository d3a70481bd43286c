package load

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/tree"
)

// sharing is what a description puts both into a secret and somewhere else.
type sharing struct {
	values   []string
	warnings diag.List
	// quotable adds the values that findings may quote from keys which were overridden, or wrong.
	quotable []string
}

// findSharing goes through the merged description.
func findSharing(root *tree.Node, vars *variables) sharing {
	secrets, others := partSecrets(root)
	secretPlaces := map[tree.Place]bool{}
	eachValue(secrets, func(n *tree.Node) { secretPlaces[n.Place] = true })
	declared := secretVariables(vars)
	if len(secretPlaces) == 0 && len(declared) == 0 {
		return sharing{}
	}
	t := tracer{vars: vars, inSecret: vars.namesIn(secrets...), traced: map[string]string{}, values: map[string]bool{}}
	maps.Copy(t.inSecret, declared)
	// Every command prints these two, so what they hold is no secret.
	public := []*tree.Node{root.Get("name"), root.Get("namespace", "name")}
	eachValue(public, func(n *tree.Node) { delete(secretPlaces, n.Place) })
	for name := range vars.namesIn(public...) {
		delete(t.inSecret, name)
	}

	// One that nothing uses any more is still in the cluster, and so in the plan that removes it.
	for name := range declared {
		for _, value := range []string{vars.declared[name].Text, vars.given[name]} {
			if t.inSecret[name] && strings.TrimSpace(value) != "" {
				t.values[value] = true
			}
		}
	}

	var s sharing
	warned := map[tree.Place]bool{}
	eachValue(others, func(n *tree.Node) {
		uses, what := vars.usesIn(n), ""
		cure := "take it from the secret with env, and write $(NAME) in args; if it is no secret, write it twice"
		if name := t.trace(uses); declared[name] {
			what = fmt.Sprintf("the variable %q of %s feeds", name, secretVariablesFile)
			cure = "put it under `secrets` and take it from there, which restarts the pods; if it is no secret, declare it in another file"
		} else if name != "" {
			what = fmt.Sprintf("the variable %q feeds both a secret and", name)
		} else if secretPlaces[n.Place] && len(uses) == 0 && strings.TrimSpace(n.Text) != "" { // through a YAML alias
			what, t.values[n.Text] = "this anchor feeds both a secret and", true
		}
		if what != "" && !warned[n.Place] {
			warned[n.Place] = true
			s.warnings = append(s.warnings, diag.Finding{
				Code: diag.SecretShared, Position: n.Position(), Warning: true,
				Message: what + " a key that shows to whoever may read its object",
				Cure:    cure,
			})
		}
	})
	s.values = slices.Sorted(maps.Keys(t.values))

	// A default leads somewhere only if its own variable is used, which trace follows.
	defaults := map[tree.Place]bool{}
	for _, value := range vars.declared {
		defaults[value.Place] = true
	}
	for at, uses := range vars.uses {
		if !secretPlaces[at] && !defaults[at] {
			t.trace(uses)
		}
	}
	s.quotable = slices.Collect(maps.Keys(t.values))
	return s
}

// secretVariablesFile is where import puts the passwords that a manifest has in plain text.
const secretVariablesFile = "secrets/vars.yaml"

func holdsSecretVariables(path string) bool {
	return strings.HasSuffix("/"+filepath.ToSlash(path), "/"+secretVariablesFile)
}

// secretVariables returns the names of those that are secret although no secret may use them.
func secretVariables(vars *variables) map[string]bool {
	names := map[string]bool{}
	for name, value := range vars.declared {
		if holdsSecretVariables(value.Position().File) {
			names[name] = true
		}
	}
	return names
}

// tracer follows uses of variables to those that are part of a secret, and gathers their values.
type tracer struct {
	vars     *variables
	inSecret map[string]bool
	traced   map[string]string // what trace has returned for the parts of each variable
	values   map[string]bool
}

// trace returns the name of a secret's variable that some uses lead to, or "".
func (t tracer) trace(uses []use) string {
	var names []string
	for _, u := range uses {
		name, done := t.traced[u.name]
		if !done {
			t.traced[u.name] = "" // for a variable that is defined by itself
			name = t.trace(t.vars.partsOf(u.name))
			t.traced[u.name] = name
		}
		if t.inSecret[u.name] {
			name = u.name
			if strings.TrimSpace(u.value) != "" {
				// A short value is masked only as a whole word, so the word that it is part of goes too.
				t.values[u.value], t.values[cmp.Or(u.word, u.value)] = true, true
			}
		}
		names = append(names, name)
	}
	return slices.Max(append(names, "")) // the same one in whatever order they come
}

// partSecrets returns the parts of a description that hold secret values, and those that other objects are made of.
func partSecrets(root *tree.Node) (secrets, others []*tree.Node) {
	others = append(others, root.Without("secrets", "objects", "charts", "services", "vars", "defaults", "profiles", "context"))
	for _, e := range root.Get("secrets").All() {
		secrets = append(secrets, e.Value.Get("data"), e.Value.Get("base64"))
		others = append(others, e.Value.Get("labels"), e.Value.Get("annotations"))
	}
	object := func(n *tree.Node, kind string) {
		if kind == "Secret" {
			secrets, n = append(secrets, n.Get("data"), n.Get("stringData")), n.Get("metadata")
		}
		others = append(others, n)
	}
	objects := func(list ...*tree.Node) {
		for _, n := range list {
			object(n, n.Get("kind").String())
		}
	}
	patches := func(n *tree.Node) {
		for _, e := range n.Get("patch").All() {
			kind, _, _ := strings.Cut(e.Key, "/")
			object(e.Value, kind)
		}
	}
	groups := func(n *tree.Node) {
		objects(n.List()...)
		for _, e := range n.All() {
			if isIndex(e.Key) {
				objects(e.Value)
			} else {
				objects(e.Value.Get("from").List()...)
				patches(e.Value)
			}
		}
	}
	groups(root.Get("objects"))
	for _, e := range root.Get("services").All() {
		others = append(others, e.Value.Without("objects"))
		groups(e.Value.Get("objects"))
	}
	for _, e := range root.Get("charts").All() {
		hidden, shown := partValues(e.Value.Get("values"))
		secrets, others = append(secrets, hidden...), append(others, shown...)
		patches(e.Value)
	}
	return secrets, others
}

// partValues is partSecrets for a chart's values.
func partValues(values *tree.Node) (secrets, others []*tree.Node) {
	var part func(n *tree.Node)
	part = func(n *tree.Node) {
		if n.Is(tree.Scalar) {
			others = append(others, n)
		}
		for _, item := range n.List() {
			part(item)
		}
		for _, e := range n.All() {
			if isCredential(n, e) {
				secrets = append(secrets, e.Value)
			} else {
				part(e.Value)
			}
		}
	}
	part(values)
	return secrets, others
}
