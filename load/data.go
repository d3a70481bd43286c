package load

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/internal/shape"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

// readData reads every config and secret. One may name another, so each is read when first needed.
func (l *loader) readData(app *spec.App) {
	app.Configs, app.Secrets = map[string]*spec.Config{}, map[string]*spec.Secret{}
	started, fullNames := map[[2]string]bool{}, map[[2]string]string{}
	read := func(section, name string) {
		if started[[2]string{section, name}] {
			return
		}
		started[[2]string{section, name}] = true
		entry := l.tree.Get(section).Child(name)
		if section == "configs" {
			var config spec.Config
			l.decode(entry, nil, reflect.ValueOf(&config).Elem())
			(&gatherer{loader: l, node: entry.Value}).content(&config.Content)
			app.Configs[name] = &config
		} else {
			var secret spec.Secret
			l.decode(entry, nil, reflect.ValueOf(&secret).Elem())
			(&gatherer{loader: l, node: entry.Value, secret: &secret}).content(&secret.Content)
			app.Secrets[name] = &secret
		}
	}
	l.variables.generated = func(at tree.Place, section, name string) (string, bool) {
		key := [2]string{section, name}
		if !l.tree.Get(section, name).IsSet() {
			l.fail(at, fmt.Sprintf("unknown variable %q", section+"."+name), shape.SuggestName(len(l.findings), name, l.tree.Get(section).Keys))
			return "", false
		}
		read(section, name)
		switch {
		case fullNames[key] != "":
		case section == "configs" && app.Configs[name] != nil:
			fullNames[key] = app.ConfigName(name)
		case section == "secrets" && app.Secrets[name] != nil:
			fullNames[key] = app.SecretName(name)
		default:
			l.fail(at, fmt.Sprintf("the name of %s.%s depends on its own content", section, name), "use its name elsewhere")
			return "", false
		}
		return fullNames[key], true
	}
	for _, section := range []string{"configs", "secrets"} {
		for _, name := range l.tree.Get(section).Keys() {
			read(section, name)
		}
	}
}

// gatherer collects the values of one config or secret from its sources.
type gatherer struct {
	*loader
	node   *tree.Node
	secret *spec.Secret // nil for a config
	data   map[string]string
}

// content moves every source into Data. Later ones win: files, envFile, sops, fromEnv, base64, data.
func (g *gatherer) content(c *spec.Content) {
	g.data = map[string]string{}
	known := len(g.findings)
	for _, item := range g.sources("files") {
		g.files(item)
	}
	for _, item := range g.sources("envFile") {
		path := beside(item.Place, item.Text)
		if data, ok := g.read(item.Place, path); ok {
			values, findings := parseEnvFile(path, data)
			g.findings = append(g.findings, findings...)
			maps.Copy(g.data, values)
		}
	}
	if g.secret != nil {
		g.secretSources()
		g.secret.Unread = g.secret.Unread || len(g.findings) > known
	}
	for key, text := range c.Base64 {
		value, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if g.data[key] = string(value); err != nil {
			g.fail(g.node.Get("base64", key).Place, "the value of "+key+" is not base64", "encode it, or put it under data")
		}
	}
	maps.Copy(g.data, c.Data)
	*c = spec.Content{Data: g.data, Live: c.Live, Labels: c.Labels, Annotations: c.Annotations}
}

// sources returns the paths under a key, if they may be read.
func (g *gatherer) sources(key string) []*tree.Node {
	entry := g.node.Child(key)
	if !entry.Value.IsSet() || g.refuses(entry.Place, key) {
		return nil
	}
	var paths []*tree.Node
	for _, item := range append([]*tree.Node{entry.Value}, entry.Value.Items...) {
		if item = g.expand(item, false); item.Kind == tree.Scalar {
			paths = append(paths, item)
		}
	}
	return paths
}

// missing reports a file that cannot be read. A check does without a secret's.
func (g *gatherer) missing(at tree.Place, path string, err error) {
	if g.checking && g.secret != nil && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) {
		g.secret.Unread = true
		return
	}
	g.unreadable(at, path, err)
}

func (g *gatherer) read(at tree.Place, path string) ([]byte, bool) {
	if g.exhausted {
		return nil, false
	}
	data, err := tree.ReadFile(path)
	if err != nil {
		g.missing(at, path, err)
		return nil, false
	}
	return data, g.spend(at, len(data)/128)
}

func (g *gatherer) files(item *tree.Node) {
	add := func(key, path string) {
		_, taken := g.data[key]
		if len(validation.IsConfigMapKey(key)) > 0 {
			g.fail(item.Place, fmt.Sprintf("%q is not a valid key", key), "write KEY=PATH, with only letters, digits and - _ . in the key")
		} else if taken {
			g.fail(item.Place, fmt.Sprintf("two files have the key %q", key), "write KEY=PATH for one of them")
		} else if data, ok := g.read(item.Place, path); ok {
			g.data[key] = string(data)
		}
	}
	if key, path, named := strings.Cut(item.Text, "="); named {
		add(key, beside(item.Place, path))
		return
	}
	paths, err := matching(item.Place, item.Text)
	if err != nil {
		g.missing(item.Place, item.Text, err)
	}
	for _, path := range paths {
		entries, err := os.ReadDir(path)
		if err != nil {
			add(filepath.Base(path), path)
		}
		for _, entry := range entries {
			if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
				add(entry.Name(), filepath.Join(path, entry.Name()))
			}
		}
	}
}

func (g *gatherer) secretSources() {
	for _, item := range g.sources("sops") {
		if g.checking {
			g.secret.Unread = true
		} else {
			maps.Copy(g.data, g.decrypt(item))
		}
	}
	lookup := g.options.LookupEnv
	if lookup == nil {
		lookup = os.LookupEnv
	}
	if entry := g.node.Child("fromEnv"); len(g.secret.FromEnv) > 0 && !g.refuses(entry.Place, "fromEnv") {
		for key, variable := range g.secret.FromEnv {
			value, set := lookup(variable)
			g.data[key] = value
			switch at := entry.Value.Get(key).Place; {
			case len(validation.IsEnvVarName(variable)) > 0: // unquoted: it may be the value itself
				at.File.HideAll()
				g.fail(at, "fromEnv takes the name of an environment variable", "write "+key+": NAME, without $")
			case g.checking:
				g.secret.Unread = true
			case !set:
				g.fail(at, "the environment variable "+variable+" is not set", "export it before running berth")
			case value == "": // as CI systems give for a secret that they lack
				g.fail(at, "the environment variable "+variable+" is empty", `give it a value, or write `+key+`: "" under data`)
			}
		}
	}
	g.secret.Sops, g.secret.FromEnv = "", nil
}
