package load

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

// readObjects reads the items of `objects`, and leaves one node for each object in the tree.
func (l *loader) readObjects(app *spec.App) {
	entry := l.tree.Child("objects")
	var nodes []*tree.Node
	var add func(n *tree.Node, foreign bool)
	add = func(n *tree.Node, foreign bool) {
		kind := n.Get("kind").String()
		switch {
		case n.Kind == tree.Invalid:
		case n.Kind != tree.Mapping:
			l.fail(n.Place, "an object cannot be "+n.Kind.String(), "write a mapping with apiVersion, kind and metadata")
		case strings.HasSuffix(kind, "List") && n.Get("items") != nil && n.Get("metadata", "name") == nil:
			for _, item := range n.Get("items").List() {
				add(item, foreign)
			}
		default:
			gvk := schema.FromAPIVersionAndKind(n.Get("apiVersion").String(), kind)
			l.checkKind(n.Get("kind"), gvk)
			object := converter{loader: l, foreign: foreign}.object(n, gvk)
			nodes, app.Objects = append(nodes, n), append(app.Objects, &unstructured.Unstructured{Object: object})
		}
	}
	for _, item := range entry.Value.List() {
		if item.Kind != tree.Scalar {
			add(item, false)
		} else if !l.refuses(item.Place, "a path under objects") {
			for _, document := range l.manifests(item) {
				add(document, true)
			}
		}
	}
	if entry.Value.Is(tree.List) {
		entry.Value = tree.NewList(entry.Value.Place, nodes...)
		l.tree = l.tree.With(entry)
	}
}

// manifests returns the documents of the files that a path, folder or glob names.
func (l *loader) manifests(item *tree.Node) []*tree.Node {
	paths, err := matching(item.Place, item.Text)
	if err != nil {
		l.unreadable(item.Place, item.Text, err)
	}
	var documents []*tree.Node
	known := len(l.findings)
	for _, path := range paths {
		files := []string{path}
		info, err := os.Stat(path)
		if err == nil && info.IsDir() {
			files, err = manifestFiles(path)
		}
		if err != nil {
			l.unreadable(item.Place, path, err)
			continue
		}
		for _, file := range files {
			if file == beside(item.Place, item.Text) || !isOtherTools(file) {
				documents = append(documents, l.manifest(item.Place, file)...)
			}
		}
	}
	if len(documents) == 0 && len(l.findings) == known {
		l.fail(item.Place, item.Text+" holds no object", "name YAML or JSON manifests, or remove it")
	}
	return documents
}

func manifestFiles(folder string) ([]string, error) {
	var files []string
	// The separator makes the walk enter a folder that is a symbolic link.
	err := filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case filepath.Clean(path) == folder:
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case !strings.HasPrefix(entry.Name(), ".") && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			files = append(files, path)
		}
		return nil
	})
	return files, err
}

// isOtherTools reports whether a file that lies among manifests is known to be none.
func isOtherTools(path string) bool {
	name := filepath.Base(path)
	return slices.Contains(descriptionNames, name) || name == "berth.schema.json" || strings.HasPrefix(name, "kustomization.")
}

func (l *loader) manifest(at tree.Place, path string) []*tree.Node {
	if l.exhausted {
		return nil
	}
	data, err := tree.ReadFile(path)
	if err != nil {
		l.unreadable(at, path, err)
		return nil
	}
	file, findings := tree.NewFile(path, data)
	var documents []*tree.Node
	if file != nil {
		documents, findings = tree.Parse(file)
	}
	l.findings = append(l.findings, findings...)
	if !l.spend(at, tree.NewList(at, documents...).Weight()) {
		return nil
	}
	return documents
}
