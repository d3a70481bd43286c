package compose

import (
	"os"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/importer/secrets"
	"github.com/berth/berth/spec"
)

// fileObjects converts the project's configs and secrets, as workloads come to use them.
type fileObjects struct {
	catalog *catalog
	files   *fileReader
	draft   *draft.Draft
	options draft.Options
}

// mount converts a workload's use of one. It returns nil for one that is left out.
func (o fileObjects) mount(w *workload, section string, use types.FileReferenceConfig, from types.FileObjectConfig) *spec.Volume {
	origin, secret := section+" "+use.Source, section == "secrets"
	mounted := &spec.Volume{Key: notInKey().ReplaceAllString(use.Source, "_")}
	if use.Mode != nil {
		mounted.Mode = new(spec.FileMode(*use.Mode & 0o777))
	}
	if use.UID != "" || use.GID != "" { // it stays root's, so a narrow mode would lock its reader out
		w.note(section, diag.BehaviorChanged,
			"a mounted file belongs to root, and everyone in the container may read it",
			"narrow that with security.fsGroup and the volume's mode")
		mounted.Mode = nil
	}
	value, set := from.Content, true
	if from.Environment != "" {
		value, set = w.source.variables.lookup(from.Environment)
		secret = secret || !set || w.source.variables.isSecret(from.Environment, value)
	}
	kind := map[bool]string{true: "secret", false: "config"}
	var name string
	switch info, err := os.Stat(from.File); {
	case bool(from.External):
		name = o.catalog.nameFor(kind[secret], origin, from.Name)
		w.note(section, diag.Prerequisite, "the external "+kind[secret]+" "+name+" must exist in the cluster",
			"create it with the key "+mounted.Key)
	case from.File != "" && err == nil && info.IsDir():
		if files := o.files.read(from.File); files != nil && len(files.texts) > 0 {
			return o.catalog.declareFiles(w, files, origin, use.Source, secret)
		}
		w.note(section, diag.LeftOut, "the folder of "+use.Source+" is empty or too large, and is left out",
			"put it in the image")
		return nil
	case from.File != "" && err != nil && !secret:
		w.note(section, diag.Prerequisite,
			"the config "+use.Source+" is left out, since "+relative(".", from.File)+" does not exist",
			"put it there, and "+importAgain)
		return nil
	case from.File != "":
		if err != nil {
			w.note(section, diag.Prerequisite, relative(".", from.File)+" does not exist",
				"create it before you deploy")
		} else if files := o.files.read(from.File); files != nil {
			w.text = append(w.text, files.texts...) // for the hosts that it names
		}
		name = o.catalog.declare(secret, origin, use.Source, spec.Content{Files: []string{mounted.Key + "=" + relative(o.options.Out, from.File)}})
	case from.Environment != "" && secret && (!set || o.options.Out == ""):
		name = o.catalog.declare(true, origin, use.Source, spec.Content{})
		o.draft.App.Secrets[name].FromEnv = map[string]string{mounted.Key: from.Environment}
		w.note(section, diag.Prerequisite,
			"the secret "+name+" is read from "+from.Environment+" at each deploy, and not from .env",
			"export it before running berth")
	case secret || w.source.variables.isSecret("", value):
		stored := o.catalog.has("secret", origin)
		if secret, name = true, o.catalog.nameFor("secret", origin, use.Source); !stored {
			secrets.Store(o.draft, o.options, w.source.locate(section, use.Source), name, map[string]string{mounted.Key: w.source.variables.reveal(value)})
		}
	default:
		w.text = append(w.text, value)
		name = o.catalog.declare(false, origin, use.Source, spec.Content{Data: map[string]string{mounted.Key: value}})
	}
	if secret {
		mounted.Secret = name
	} else {
		mounted.Config = name
	}
	return mounted
}
