package load

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/internal/tree"
)

// Setting is one final value of a description and the place that it came from.
type Setting struct {
	Key      string        `json:"key"`
	Value    string        `json:"value"`
	Position diag.Position `json:"position"`
}

// Explain returns the values under a key, such as services.api.env, once the stage, the defaults and the
// profiles are merged. A workload's key alone, such as env, gives it for every workload. Secret values are masked.
func Explain(ctx context.Context, path string, options Options, key string) ([]Setting, error) {
	if rest, staged := strings.CutPrefix(key, "stages."); staged {
		options.Stage, key, _ = strings.Cut(rest, ".")
	}
	l := run(ctx, explainPolicy, atPath(path), options)
	if _, err := l.result(ctx); err != nil {
		return nil, err
	}
	// These two are merged in their long form.
	key = strings.NewReplacer("resources.cpu", "resources.requests.cpu", "resources.memory", "resources.*.memory").Replace(key)
	wanted := strings.Split(key, ".")
	if wanted[0] == "vars" {
		return explainVariables(l.vars, l.tree, wanted), nil
	}
	if key == "" {
		wanted = nil
	} else if l.tree.Get(wanted[0]) == nil {
		wanted = append([]string{"workload", "*"}, wanted...)
	}

	var secrets redact.Secrets
	secrets.Sensitive(l.unquotable...)
	var settings []Setting
	var collect func(steps []string, n *tree.Node, secret bool)
	collect = func(steps []string, n *tree.Node, secret bool) {
		n = l.expandAt(steps, n)
		path := strings.Join(steps, ".")
		under, onTheWay := relate(strings.Split(path, "."), wanted)
		if !n.IsSet() || len(steps) > 0 && !under && !onTheWay {
			return
		}
		for _, e := range n.Entries {
			holdsValues := (e.Key == "data" || e.Key == "stringData" || e.Key == "base64") && (len(steps) == 2 && steps[0] == "secrets" || n.Get("kind").String() == "Secret" || isSecretPatch(steps))
			holdsValues = holdsValues || len(steps) > 2 && steps[0] == "charts" && steps[2] == "values" && n.MayBeCredential(e)
			collect(append(slices.Clip(steps), e.Key), e.Value, secret || holdsValues || strings.HasSuffix(e.Key, "/last-applied-configuration"))
		}
		for i, item := range n.Items {
			collect(append(slices.Clip(steps), strconv.Itoa(i)), item, secret)
		}
		if n.Kind == tree.Scalar && under {
			setting := Setting{Key: path, Value: secrets.Mask(n.Text), Position: n.Position()}
			if secret {
				setting.Value, setting.Position.Text = "(secret)", ""
			}
			settings = append(settings, setting)
		}
	}
	collect(nil, l.tree, false)
	return settings, nil
}

// expandAt replaces the variables that a value still has, as decoding did at its path.
func (l loaded) expandAt(steps []string, n *tree.Node) *tree.Node {
	from := foreignFile
	l.vars.service = serviceVariable
	switch {
	case len(steps) < 2:
	case steps[0] == "services" || steps[0] == "jobs":
		l.vars.service = serviceOf(l.tree.Get(steps[0]).Child(steps[1]))
	case steps[0] == "objects" && isIndex(steps[1]) && n.File() != l.tree.Get("objects").File():
		from = listedFile
	}
	return l.vars.expand(n, from)
}

// serviceVariable is what is shown for service.name outside a service.
const serviceVariable = "${{ " + serviceName + " }}"

func isSecretPatch(steps []string) bool {
	last := len(steps) - 1
	return last > 0 && steps[last-1] == "patch" && (steps[last] == "Secret" || strings.HasPrefix(steps[last], "Secret/"))
}

// explainVariables masks the values wherever a secret could have been made from one.
func explainVariables(vars *variables, root *tree.Node, wanted []string) []Setting {
	secrets, _ := partSecrets(root)
	masked := len(secrets)+len(secretVariables(vars)) > 0
	var settings []Setting
	for _, name := range slices.Sorted(maps.Keys(vars.declared)) {
		at := vars.declared[name].Place
		under, _ := relate([]string{"vars", name}, wanted)
		if value, set := vars.lookup(at, name); under && set {
			if value = strings.ReplaceAll(value, anyService, serviceVariable); masked {
				value = "(secret)"
			}
			settings = append(settings, Setting{Key: "vars." + name, Value: value, Position: at.Position()})
		}
	}
	return settings
}

// relate reports whether a path lies under the wanted one, or on the way to it.
func relate(path, wanted []string) (under, onTheWay bool) {
	for i := range min(len(path), len(wanted)) {
		isWorkload := i == 0 && wanted[0] == "workload" && (path[0] == "services" || path[0] == "jobs")
		if path[i] != wanted[i] && wanted[i] != "*" && !isWorkload {
			return false, false
		}
	}
	return len(path) >= len(wanted), len(path) < len(wanted)
}
