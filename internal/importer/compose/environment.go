package compose

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

// envConverter converts a container's variables and env files.
type envConverter struct {
	variables *variables
	hosts     hostList
	catalog   *catalog
	out       string            // the folder that the description's paths start from
	envFileOf map[string]string // the first env file with each set of variables
}

func (e *envConverter) convert(w *workload, to *spec.Container, from types.ContainerSpec) {
	own := map[string]string{}
	var unset []string
	for _, name := range sortedKeys(from.Environment) {
		if value := from.Environment[name]; value != nil {
			own[name] = *value
		} else if inherited, set := e.variables.lookup(name); set {
			own[name] = inherited
		} else {
			unset = append(unset, name)
		}
		if n := w.source.written(w.section, w.from.Name, "environment", name); n.Is(tree.Scalar) && n.Plain &&
			n.Text != own[name] && !strings.Contains(n.Text, "$") && !e.variables.isSecret(name, own[name]) {
			w.note("environment."+name, diag.BehaviorChanged,
				fmt.Sprintf("Compose reads %s as %s, and so does the import", n.Text, own[name]),
				"correct "+name+" if you meant the text")
		}
	}
	if len(unset) == 1 {
		w.note("environment", diag.UnsetVariable, "the variable "+unset[0]+" has no value, and is left out", "if it is wanted, add it under env")
	} else if len(unset) > 1 {
		w.note("environment", diag.UnsetVariable, "the variables "+someOf(unset)+" have no value, and are left out", "add those that are wanted under env")
	}
	values := e.envFiles(w, to, from.EnvFiles, own)
	maps.Copy(values, own)

	to.Env = map[string]spec.EnvVar{}
	for _, name := range sortedKeys(values) {
		value := e.hosts.rehost(w, name, values[name])
		w.text = append(w.text, value)
		switch {
		case len(validation.IsEnvVarName(name)) > 0:
			w.note("environment", diag.LeftOut, fmt.Sprintf("the variable %q is left out for its name", name),
				"rename it with letters, digits and _ . -")
		case e.variables.isSecret(name, value):
			w.setSecret(to, name, value)
		default:
			to.Env[name] = spec.EnvVar{Value: literal(value)}
		}
	}
}

// envFiles leaves the files where they are, as configs or secrets, if berth reads each as Compose does.
// If not, it returns their variables, to be written out.
func (e *envConverter) envFiles(w *workload, to *spec.Container, files []types.EnvFile, own map[string]string) map[string]string {
	all, plain, isSecret := map[string]string{}, true, map[string]bool{}
	lookup := func(name string) (string, bool) {
		if value, set := e.variables.lookup(name); set {
			return e.variables.maskIfSecret(name, value), true
		} else if value, set := own[name]; set {
			return value, true
		}
		value, set := all[name]
		return value, set
	}
	var present []string
	variablesOf := map[string]string{}
	for _, file := range files {
		values, text, err := readEnvFile(relative(".", file.Path), file.Format, lookup)
		if findings, ok := errors.AsType[diag.List](err); ok {
			w.notes.fail(findings...)
		} else if errors.Is(err, fs.ErrNotExist) && bool(file.Required) {
			name := e.catalog.declare(true, file.Path, envFileName(file.Path), spec.Content{EnvFile: []string{relative(e.out, file.Path)}})
			to.EnvFrom = append(to.EnvFrom, spec.EnvSource{Secret: name})
			w.note("env_file", diag.Prerequisite, relative(".", file.Path)+" does not exist",
				"create it before you deploy; berth expands no variable in it")
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			w.fail("env_file", diag.UnreadableFile, err.Error(), "make the file readable")
		} else if len(values) > 0 {
			variablesOf[file.Path] = fmt.Sprintf("%q", values)
			present, plain = append(present, file.Path), plain && isPlain(text, values) && file.Format == ""
			for name, value := range values {
				all[name], plain = value, plain && e.hosts.rehost(w, name, value) == value
				isSecret[file.Path] = isSecret[file.Path] || e.variables.isSecret(name, value)
			}
		}
	}
	if !plain {
		return all
	}
	w.text = slices.AppendSeq(w.text, maps.Values(all))
	for _, path := range present {
		first := e.firstEqual(w, path, variablesOf[path])
		content := spec.Content{EnvFile: []string{relative(e.out, first)}}
		name := e.catalog.declare(isSecret[path], "variables of "+first, envFileName(first), content)
		if isSecret[path] {
			to.EnvFrom = append(to.EnvFrom, spec.EnvSource{Secret: name})
		} else {
			to.EnvFrom = append(to.EnvFrom, spec.EnvSource{Config: name})
		}
	}
	return map[string]string{}
}

// firstEqual returns the first env file that has the same variables as this one.
func (e *envConverter) firstEqual(w *workload, path, variables string) string {
	first := cmp.Or(e.envFileOf[variables], path)
	if e.envFileOf[variables] = first; first != path {
		w.note("env_file", diag.BehaviorChanged, relative(".", path)+" has the variables of "+relative(".", first)+", so only that is read",
			"if they are to differ, declare it as a config or secret of its own")
	}
	return first
}

func envFileName(path string) string {
	return strings.TrimSuffix(filepath.Base(path), ".env") + "-env"
}

var plainLine = pattern(`^\s*(#.*)?$|^([A-Za-z_][\w.-]*)=([^"'#$\\]*|"[^"$\\]*"|'[^'\\]*')\s*$`)

// isPlain reports whether an env file has nothing that Compose and berth would read differently.
func isPlain(text string, values map[string]string) bool {
	assignments := 0
	for line := range strings.SplitSeq(text, "\n") {
		m := plainLine().FindStringSubmatch(line)
		if m == nil {
			return false
		} else if m[2] != "" {
			assignments++
		}
	}
	return assignments == len(values)
}

var expanded = pattern(`\$\$|\$\([\w.-]+\)|\$\(.*\x{f8e0}|\$\x{f8e0}`)

// literal returns what Kubernetes, which expands $(NAME) and $$, turns back into text.
func literal(text string) string {
	if !expanded().MatchString(text) {
		return text
	}
	var out strings.Builder
	for i := range len(text) {
		if rest := text[i+1:]; text[i] == '$' && (strings.HasPrefix(rest, "$") || strings.HasPrefix(rest, "(") || strings.HasPrefix(rest, "\uf8e0")) {
			out.WriteByte('$')
		}
		out.WriteByte(text[i])
	}
	return out.String()
}
