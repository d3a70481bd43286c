package compose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/secrets"
	"github.com/berth/berth/internal/names"
	"github.com/berth/berth/spec"
)

// catalog gives out the names of what the app declares, and adds its configs and secrets.
type catalog struct {
	app   *spec.App
	named map[[2]string]string // by kind and origin
	taken map[[2]string]bool   // by kind and name
}

func newCatalog(app *spec.App) *catalog {
	return &catalog{app: app, named: map[[2]string]string{}, taken: map[[2]string]bool{}}
}

// nameFor returns the name of the thing of a kind that comes from origin: the same each time, and no other's.
func (c *catalog) nameFor(kind, origin, wanted string) string {
	if name, found := c.named[[2]string{kind, origin}]; found {
		return name
	}
	stem := cmp.Or(names.Label(wanted), kind)
	if kind == "service" && stem[0] <= '9' {
		stem = names.Fit("s-"+stem, names.MaxLabel)
	}
	name := stem
	for i := 2; c.taken[[2]string{kind, name}]; i++ {
		name = names.WithSuffix(stem, fmt.Sprint(i), names.MaxLabel)
	}
	c.named[[2]string{kind, origin}], c.taken[[2]string{kind, name}] = name, true
	return name
}

// has reports whether the thing of a kind that comes from origin has got a name.
func (c *catalog) has(kind, origin string) bool { return c.named[[2]string{kind, origin}] != "" }

// declare adds a secret or config, once for each origin, and returns its name.
func (c *catalog) declare(secret bool, origin, wanted string, content spec.Content) string {
	if secret {
		name := c.nameFor("secret", origin, wanted)
		c.app.Secrets[name] = &spec.Secret{Content: content}
		return name
	}
	name := c.nameFor("config", origin, wanted)
	c.app.Configs[name] = &spec.Config{Content: content}
	return name
}

// declareFiles adds the files' config, or their secret if they are or look secret, and returns its mount.
func (c *catalog) declareFiles(w *workload, f *hostFiles, origin, wanted string, secret bool) *spec.Volume {
	w.text = append(w.text, f.texts...)
	mounted, secret := &spec.Volume{Key: f.key, Mode: f.mode}, secret || f.secret
	if name := c.declare(secret, origin, wanted, f.content); secret {
		mounted.Secret = name
	} else {
		mounted.Config = name
		if slices.ContainsFunc(f.texts, func(text string) bool { return len(secrets.Find("", text)) > 0 }) {
			w.note("volumes", diag.Prerequisite, "the config "+name+" seems to hold a password or a key, which plans and its ConfigMap show",
				"if so, move it under `secrets`, and mount it with secret in place of config")
		}
	}
	return mounted
}
