package load

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/tree"
)

var descriptionNames = []string{"berth.yaml", "berth.yml", "berth.json", "berth.star"}

// open finds and reads the description at path. It returns nil if there is nothing to go on with.
func (l *loader) open(path string) *tree.Node {
	fail := func(message, cure string) *tree.Node {
		l.findings = append(l.findings, diag.Finding{Position: diag.Position{File: path}, Message: message, Cure: cure})
		return nil
	}
	if path == "" {
		path = "."
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		found := slices.DeleteFunc(slices.Clone(descriptionNames), func(name string) bool {
			_, err := os.Stat(filepath.Join(path, name))
			return err != nil
		})
		if len(found) == 0 {
			return fail("there is no berth.yaml in this folder", "name one with -f, or write one with berth init")
		} else if len(found) > 1 {
			return fail("this folder has both "+strings.Join(found, " and "), "name one with -f")
		}
		path = filepath.Join(path, found[0])
	}
	data, err := tree.ReadFile(path)
	if errors.Is(err, tree.ErrTooLarge) {
		return fail(err.Error(), "split it, and include the parts")
	} else if err != nil {
		return fail(reason(err), "name the description or its folder with -f")
	}
	root := l.parse(path, data)
	if root != nil && len(root.Entries) == 0 && len(l.findings) == 0 {
		return fail("the description is empty", "it needs a name and services; berth init writes a first one")
	}
	return root
}

// parse returns the mapping that a description or an included file holds, or nil.
func (l *loader) parse(name string, data []byte) *tree.Node {
	file, findings := tree.NewFile(name, data)
	l.findings = append(l.findings, findings...)
	if file == nil {
		return nil
	}
	if filepath.Ext(name) == ".star" && !l.sealed {
		return l.runScript(file)
	}
	documents, findings := tree.Parse(file)
	l.findings = append(l.findings, findings...)
	switch {
	case len(documents) == 0 && len(findings) > 0:
	case len(documents) == 0:
		return tree.NewMapping(file.At(1, 1))
	case documents[0].Get("apiVersion") != nil && documents[0].Get("kind") != nil:
		l.fail(documents[0].Place, "this is a Kubernetes manifest, not a description", "list it under objects, or convert it with berth import")
	case len(documents) > 1:
		l.fail(documents[1].Place, "a second document, where a description is one", "remove the --- before it, or include it as a file of its own")
	case documents[0].Kind != tree.Mapping:
		file.HideAll()
		l.fail(documents[0].Place, "a description is a mapping, and this is "+documents[0].Kind.String(), "start it with name: and services:")
	default:
		return documents[0]
	}
	return nil
}

// reason is what went wrong with a file, without its path.
func reason(err error) string {
	if pathError := new(fs.PathError); errors.As(err, &pathError) {
		return pathError.Err.Error()
	}
	return err.Error()
}

// refuses reports whether the load may not read files, with a finding at the key that would.
func (l *loader) refuses(at tree.Place, key string) bool {
	if l.sealed {
		l.fail(at, key+" reads files or the environment, which this description may not", "write the content in place; berth render --as-app does so")
	}
	return l.sealed
}

// beside returns a path that was written at a place, relative to that file.
func beside(at tree.Place, path string) string {
	path = filepath.FromSlash(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(at.File.Name), path)
}

// matching returns the paths that a path or glob names, sorted. A glob must match something.
func matching(at tree.Place, pattern string) ([]string, error) {
	path := beside(at, pattern)
	if _, err := os.Stat(path); err == nil || !strings.ContainsAny(pattern, "*?[") {
		return []string{path}, nil
	}
	if !filepath.IsAbs(pattern) { // the folder's own name is no pattern
		folder := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(filepath.Dir(at.File.Name))
		path = filepath.Join(folder, filepath.FromSlash(pattern))
	}
	paths, err := filepath.Glob(path)
	if err == nil && len(paths) == 0 {
		err = fs.ErrNotExist
	}
	return paths, err
}

func (l *loader) unreadable(at tree.Place, path string, err error) {
	cure := "paths are relative to the file that names them"
	if errors.Is(err, tree.ErrTooLarge) {
		cure = "split it"
	}
	l.fail(at, fmt.Sprintf("cannot read %s: %s", path, reason(err)), cure)
}

// spend counts nodes against the limit for one load, and reports whether to go on.
func (l *loader) spend(at tree.Place, weight int) bool {
	l.weight += weight
	if l.weight > tree.MaxNodes && !l.exhausted {
		l.exhausted = true
		l.fail(at, fmt.Sprintf("the description is past the limit of %d million nodes, with its files and variables", tree.MaxNodes/1_000_000), "split the app")
	}
	l.exhausted = l.exhausted || l.ctx.Err() != nil
	return !l.exhausted
}
