package load

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/tree"
)

// files is the way to the files that a description names.
type files struct {
	report  *report
	allowed bool
}

// permits reports whether a key may read files or the environment. If not, that is a finding.
func (f files) permits(at tree.Place, key string) bool {
	if !f.allowed {
		f.report.fail(at, diag.SourceNotAllowed, key+" reads files or the environment, which this description may not",
			"write the content in place; berth render --as-app does so")
	}
	return f.allowed
}

// decode returns data as a text file, or nil.
func (f files) decode(name string, data []byte) *tree.File {
	file, findings := tree.NewFile(name, data)
	if f.report.add(findings...); file != nil && holdsSecretVariables(name) {
		file.HideAll()
	}
	if f.report.files[name] == nil {
		f.report.files[name] = file
	}
	return file
}

func (f files) unreadable(at tree.Place, path string, err error) {
	code, cure := diag.UnreadableFile, "paths are relative to the file that names them"
	if errors.Is(err, tree.ErrTooLarge) {
		code, cure = diag.LimitExceeded, "split it"
	} else if errors.Is(err, fs.ErrNotExist) && holdsSecretVariables(path) {
		cure = "berth import keeps this file out of git: copy it here, or have CI write it"
	}
	f.report.fail(at, code, fmt.Sprintf("cannot read %s: %s", path, reason(err)), cure)
}

// reason is what went wrong with a file, without its path.
func reason(err error) string {
	if pathError := new(fs.PathError); errors.As(err, &pathError) {
		return pathError.Err.Error()
	}
	return err.Error()
}

// beside returns a path that was written at a place, relative to that file.
func beside(at tree.Place, path string) string {
	path = filepath.FromSlash(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(at.File().Name), path)
}

// matching returns the paths that a path or glob names, sorted. A glob must match something.
func matching(at tree.Place, pattern string) ([]string, error) {
	path := beside(at, pattern)
	if _, err := os.Stat(path); err == nil || !strings.ContainsAny(pattern, "*?[") {
		return []string{path}, nil
	}
	if !filepath.IsAbs(pattern) { // the folder's own name is no pattern
		folder := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(filepath.Dir(at.File().Name))
		path = filepath.Join(folder, filepath.FromSlash(pattern))
	}
	paths, err := filepath.Glob(path)
	if err == nil && len(paths) == 0 {
		err = fs.ErrNotExist
	}
	return paths, err
}

// identity is the one name of a file, however it is reached.
func identity(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}
