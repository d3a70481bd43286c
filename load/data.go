package load

import (
	"context"
	"fmt"
	"maps"
	"reflect"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/shape"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

// dataReader reads configs and secrets. One may use the generated name of another, so each is read when first needed.
type dataReader struct {
	decoder decoder
	root    *tree.Node
	app     *spec.App
	// gather moves the sources of a config, or of a secret if that is not nil, into its data.
	gather    func(*tree.Node, *spec.Content, *spec.Secret)
	started   map[dataName]bool
	fullNames map[dataName]string
	kept      map[string]spec.Content
	// remains is what was read of each secret that has kept values.
	remains map[dataName]*tree.Node
}

// dataName is a name under configs or secrets.
type dataName struct{ section, name string }

// readData fills the app's configs and secrets. From then on, variables can resolve their names.
func readData(ctx context.Context, d decoder, sources dataSources, root *tree.Node, app *spec.App) *dataReader {
	app.Configs, app.Secrets = map[string]*spec.Config{}, map[string]*spec.Secret{}
	r := &dataReader{decoder: d, root: root, app: app, started: map[dataName]bool{}, fullNames: map[dataName]string{}}
	r.kept, r.remains = sources.kept, map[dataName]*tree.Node{}
	r.gather = func(n *tree.Node, content *spec.Content, secret *spec.Secret) {
		(&gatherer{report: d.report, vars: d.vars, from: sources, node: n, secret: secret}).content(ctx, content)
	}
	d.vars.generated = r
	for _, section := range []string{"configs", "secrets"} {
		for _, name := range root.Get(section).Keys() {
			r.read(dataName{section, name})
		}
	}
	return r
}

func (r *dataReader) read(key dataName) {
	if r.started[key] {
		return
	}
	r.started[key] = true
	entry := r.root.Get(key.section).Child(key.name)
	defer r.decoder.vars.lacks.holdBack(r.decoder.report, r.decoder.report.count(), key)
	if key.section == "configs" {
		var config spec.Config
		r.decoder.decode(entry, nil, reflect.ValueOf(&config).Elem())
		r.gather(entry.Value, &config.Content, nil)
		r.app.Configs[key.name] = &config
	} else {
		var secret spec.Secret
		var kept spec.Content
		isRuntime, _ := tree.Bool(entry.Value.Get("runtime").String())
		if have, found := r.kept[key.name]; found && entry.Value.Is(tree.Mapping) && !isRuntime {
			kept, entry.Value = keptPart(r.decoder.report, entry, have)
			r.remains[key] = entry.Value
		}
		r.decoder.decode(entry, nil, reflect.ValueOf(&secret).Elem())
		r.gather(entry.Value, &secret.Content, &secret)
		maps.Copy(secret.Data, kept.Data)
		if len(kept.Paths) > 0 {
			maps.Copy(kept.Paths, secret.Paths)
			secret.Paths = kept.Paths
		}
		if secret.Runtime && len(secret.Data) == 0 {
			secret.Data = nil
		}
		if r.decoder.vars.skipsSecrets && !secret.Runtime && len(secret.Generate) == 0 {
			secret.Unread, secret.Live = true, true
		} else if r.decoder.vars.skipsSecrets && len(secret.Data) > 0 { // a value may lack its variable
			secret.Unread = true
		}
		r.app.Secrets[key.name] = &secret
	}
}

func (r *dataReader) has(section, name string) bool { return r.root.Get(section, name).IsSet() }

func (r *dataReader) names() (names []string) {
	for _, section := range []string{"configs", "secrets"} {
		for _, name := range r.root.Get(section).Keys() {
			names = append(names, section+"."+name)
		}
	}
	return names
}

func (r *dataReader) fullName(at tree.Place, section, name string) (string, bool) {
	key, report := dataName{section, name}, r.decoder.report
	if !r.has(section, name) {
		report.fail(at, diag.UnknownVariable, fmt.Sprintf("unknown variable %q", section+"."+name),
			shape.SuggestName(report.count(), name, r.root.Get(section).Keys).Cure)
		return "", false
	}
	r.read(key)
	switch {
	case r.fullNames[key] != "":
	case section == "configs" && r.app.Configs[name] != nil:
		r.fullNames[key] = r.app.ConfigName(name)
	case section == "secrets" && r.app.Secrets[name] != nil:
		r.fullNames[key] = r.app.SecretName(name)
	default:
		report.fail(at, diag.Cycle, fmt.Sprintf("the name of %s.%s depends on its own content", section, name),
			"use its name elsewhere")
		return "", false
	}
	return r.fullNames[key], true
}
