package draft

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/encode"
)

const withheldFile = "secrets/vars.yaml"

// Secret is a part of a text that must stay out of a description, and what to call it.
type Secret struct {
	Name       string
	Start, End int
}

// Finder returns the secret parts of a text, in order. The name is that of its variable, key or option, and may be empty.
type Finder func(name, text string) []Secret

// withheld is the values that a description has only as variables.
type withheld struct {
	// texts says what is written in place of each name and text.
	texts  map[[2]string]string
	values map[string]string
	saved  bool
}

// Withhold makes a variable of each secret that the app still has in plain text, and keeps their values in a file
// that git ignores. The description renders as before, which it would not with a Secret in their place.
func (d *Draft) Withhold(options Options, find Finder) error {
	description, err := encode.Keys(d.App)
	if err != nil {
		return err
	}
	w := &withheld{texts: map[[2]string]string{}, values: map[string]string{}, saved: options.Out != ""}
	secretNames := namesOfSecrets(description)
	rewrite(description, func(name, text string) string {
		w.take(name, text, slices.DeleteFunc(find(name, text), func(s Secret) bool {
			return secretNames[text[s.Start:s.End]] || strings.HasSuffix(text[:s.Start], "$") || strings.Contains(text, "${{")
		}))
		return text
	})
	for _, f := range d.Files {
		if strings.HasPrefix(f.Path, "configs/") && len(find("", string(f.Data))) > 0 {
			d.Note(diag.Position{}, diag.Prerequisite, f.Path+" seems to hold a password or a key", "look before you commit it")
		}
	}
	if len(w.values) == 0 {
		return nil
	}
	d.withheld = w
	message := "the plain values of " + strings.Join(slices.Sorted(maps.Keys(w.values)), ", ") + " look secret, so they are variables"
	if !w.saved {
		d.Note(diag.Position{}, diag.Prerequisite, message+" without a default",
			"import with --out DIR to keep them in a file, or set each with --var")
		return nil
	}
	d.Note(diag.Position{}, diag.Prerequisite, message+" in "+withheldFile,
		"whoever may read the objects can read them, so move them to `secrets` when the pods may restart")
	file := File{Path: withheldFile, Data: []byte("vars:\n"), Secret: true}
	for _, name := range slices.Sorted(maps.Keys(w.values)) {
		file.Data = fmt.Appendf(file.Data, "  %s: %s\n", scalar(name, false), scalar(w.values[name], false))
	}
	d.Files = append(d.Files, file)
	return nil
}

func (w *withheld) take(name, text string, parts []Secret) {
	written := text
	for _, part := range slices.Backward(parts) {
		variable, value := part.Name, text[part.Start:part.End]
		for i := 2; cmp.Or(w.values[variable], value) != value; i++ {
			variable = fmt.Sprint(part.Name, "_", i)
		}
		w.values[variable], written = value, written[:part.Start]+"${{ "+variable+" }}"+written[part.End:]
	}
	if written != text {
		w.texts[[2]string{name, text}] = written
	}
}

// apply puts the variables into a description, and declares them.
func (w *withheld) apply(description mapping) {
	if w == nil {
		return
	}
	rewrite(description, func(name, text string) string { return cmp.Or(w.texts[[2]string{name, text}], text) })
	if w.saved {
		description["include"] = []any{withheldFile}
		return
	}
	unset := mapping{}
	for name := range w.values {
		unset[name] = nil
	}
	description["vars"] = unset
}

// namesOfSecrets returns what a setting such as TLS_SECRET may hold without being secret.
func namesOfSecrets(description mapping) map[string]bool {
	names := map[string]bool{}
	declared, _ := description["secrets"].(mapping)
	for name := range declared {
		names[name] = true
	}
	walk(description, "", "", func(_, key, text string) string {
		names[text] = names[text] || key == "secret" || key == "secretName"
		return text
	})
	return names
}

// rewrite replaces each text that may be a setting.
func rewrite(description mapping, with func(name, text string) string) {
	for _, section := range slices.Sorted(maps.Keys(description)) {
		if section != "secrets" {
			description[section] = walk(description[section], "", section, func(name, _, text string) string { return with(name, text) })
		}
	}
}

// walk visits the texts under a key in a fixed order, and keeps what visit returns. Only a text that a program reads as
// a setting has a name: elsewhere `key` and `secret` are Kubernetes' own words.
func walk(value any, name, key string, visit func(name, key, text string) string) any {
	switch value := value.(type) {
	case string:
		return visit(name, key, value)
	case []any:
		option := ""
		for i, item := range value {
			text, _ := item.(string)
			if strings.HasPrefix(text, "-") {
				option = ""
			}
			value[i], option = walk(item, option, "", visit), ""
			if strings.HasPrefix(text, "--") && !strings.Contains(text, "=") {
				option = text
			}
		}
	case mapping:
		if value["kind"] == "CustomResourceDefinition" {
			break
		}
		variable, _ := value["name"].(string)
		for _, own := range slices.Sorted(maps.Keys(value)) {
			_, isText := value[own].(string)
			switch {
			case isText && (key == "env" || key == "data"):
				value[own] = walk(value[own], own, "", visit)
			case own == "value":
				value[own] = walk(value[own], variable, own, visit)
			default:
				value[own] = walk(value[own], "", own, visit)
			}
		}
	}
	return value
}
