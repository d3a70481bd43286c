package manifests

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/names"
	"github.com/berth/berth/internal/yamlout"
	"github.com/berth/berth/spec"
)

// moveToFiles takes out of the description every secret value, and what is too long to read there.
func moveToFiles(d *draft.Draft) {
	const mostLines = 15
	taken := map[string]bool{}
	write := func(name string, data []byte, secret bool) string {
		if taken[strings.ToLower(name)] { // as some file systems see it
			name = strings.TrimSuffix(name, path.Ext(name)) + "-" + names.Hash(fmt.Sprint(name, len(taken))) + path.Ext(name)
		}
		taken[strings.ToLower(name)] = true
		d.Files = append(d.Files, draft.File{Path: name, Data: data, Secret: secret})
		return name
	}
	move := func(folder string, content *spec.Content, secret bool) {
		for _, key := range slices.Sorted(maps.Keys(content.Data)) {
			value := content.Data[key]
			if !secret && strings.Count(value, "\n") <= mostLines && utf8.ValidString(value) {
				continue
			}
			file := write(folder+"/"+key, []byte(value), secret)
			if path.Base(file) != key {
				file = key + "=" + file
			}
			content.Files = append(content.Files, file)
			delete(content.Data, key)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.App.Secrets)) {
		move("secrets/"+name, &d.App.Secrets[name].Content, true)
	}
	for _, name := range slices.Sorted(maps.Keys(d.App.Configs)) {
		move("configs/"+name, &d.App.Configs[name].Content, false)
	}
	d.App.Objects = slices.DeleteFunc(d.App.Objects, func(u *unstructured.Unstructured) bool {
		secret, folder := holdsSecrets(u), "definitions/"
		if secret {
			folder = "secrets/whole."
		} else if u.GetKind() != "CustomResourceDefinition" || strings.Contains(jsonText(u.Object), "${{") {
			return false
		}
		d.ObjectFiles = append(d.ObjectFiles, write(folder+names.Label(u.GetName())+".yaml", yamlout.Append(nil, u.Object), secret))
		return true
	})
}
