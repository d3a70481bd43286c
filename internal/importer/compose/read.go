package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/sirupsen/logrus"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/importer/draft"
	"github.com/berth/berth/internal/tree"
)

// source is a project as compose-go read it, and where its keys are written.
type source struct {
	project   *types.Project
	documents []*tree.Node
	variables *variables
}

func read(ctx context.Context, d *draft.Draft, inputs []draft.Input, options draft.Options) (*source, error) {
	inputs, err := choose(d, inputs)
	if err != nil {
		return nil, err
	}
	s := &source{variables: newVariables(options.LookupEnv)}
	var details types.ConfigDetails
	for _, in := range inputs {
		in.File.HideAll() // any line of a Compose file may hold a password
		documents, findings := documentsOf(in)
		if err := findings.Err(); err != nil {
			return nil, err
		} else if len(documents) == 0 {
			continue
		}
		s.documents = append(s.documents, documents...)
		details.ConfigFiles = append(details.ConfigFiles, types.ConfigFile{Filename: in.Path, Content: []byte(in.File.Text)})
	}
	if len(s.documents) == 0 {
		return nil, diag.List{{
			Code: diag.NothingToImport, Position: diag.Position{File: inputs[0].File.Name},
			Message: "the file is empty", Cure: "name a Compose file with services",
		}}
	}
	if details.WorkingDir, err = filepath.Abs(filepath.Dir(inputs[0].Path)); err != nil {
		return nil, err
	}
	dotEnv := filepath.Join(filepath.Dir(inputs[0].Path), ".env")
	if err := s.variables.readDotEnv(dotEnv); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errFolder) {
		return nil, err
	}
	details.Environment = s.variables.dotEnv
	if s.project, err = s.load(ctx, details); err != nil {
		return nil, cmp.Or(ctx.Err(), s.explain(err))
	}
	for _, name := range sortedKeys(s.variables.unset) {
		d.Note(s.locateText("$"+name, "${"+name), diag.UnsetVariable,
			"the variable "+name+" is not set, so it reads as empty",
			"set it in .env or the environment, and "+importAgain)
	}
	return s, nil
}

func (s *source) load(ctx context.Context, details types.ConfigDetails) (project *types.Project, err error) {
	defer func() { // compose-go asserts the types of some values before it has validated them
		if recover() != nil {
			project, err = nil, errors.New("a key has a value of the wrong kind, such as a list for a mapping")
		}
	}()
	logrus.SetOutput(io.Discard) // compose-go warns there; what matters of that is in the notes
	name, named := s.variables.lookup("COMPOSE_PROJECT_NAME")
	if named = named && name != ""; !named {
		name = filepath.Base(details.WorkingDir)
	}
	profiles, _ := s.variables.lookup("COMPOSE_PROFILES")
	return loader.LoadWithContext(ctx, details, func(o *loader.Options) {
		o.SetProjectName(cmp.Or(loader.NormalizeProjectName(name), "app"), named)
		o.Profiles = strings.FieldsFunc(profiles, func(r rune) bool { return r == ',' || r == ' ' })
		o.Interpolate.Substitute = s.variables.substitute
		o.SkipResolveEnvironment = true // env files are read here, in any encoding and with errors that quote no value
	})
}

var (
	keyPath    = pattern(`\b(?:services|jobs|volumes|networks|secrets|configs|include)(?:[.\[][\w-]+\]?)+`)
	quotedName = pattern(`\b(service|job|secret) "([^"]+)"`)
	unknownKey = pattern(`additional properties '([^']+)'`)
	framing    = pattern(`^validating .*?: +|: invalid compose project$`)
)

// explain gives compose-go's errors their places.
func (s *source) explain(err error) error {
	var findings diag.List
	for _, message := range strings.Split(err.Error(), "\n") {
		// The rest of this one would quote the whole value.
		if strings.HasPrefix(message, "You may need to escape") {
			findings[len(findings)-1].Cure = "write $$ for a plain $"
			break
		}
		if message = framing().ReplaceAllString(strings.TrimSpace(message), ""); message == "" || strings.HasSuffix(message, "error(s):") {
			continue
		}
		path := strings.FieldsFunc(keyPath().FindString(message), func(r rune) bool { return strings.ContainsRune(".[]", r) })
		if m := quotedName().FindStringSubmatch(message); m != nil && len(path) == 0 {
			path = []string{m[1] + "s", m[2]}
		}
		code, cure := diag.InvalidValue, "correct it, so that `docker compose config` accepts the project"
		if m := unknownKey().FindStringSubmatch(message); m != nil {
			code = diag.UnknownKey
			path, message, cure = append(path, m[1]), fmt.Sprintf("Compose has no key %q here", m[1]), "correct its spelling or indentation"
		} else if strings.HasSuffix(message, " false schema") && len(path) > 0 {
			code = diag.UnknownKey
			message, cure = fmt.Sprintf("Compose has no key %q here", path[len(path)-1]), "correct its spelling or indentation"
		} else if strings.Contains(message, "required variable") {
			code, cure = diag.UnsetVariable, "set it in .env or the environment"
		} else if unset := sortedKeys(s.variables.unset); len(unset) > 0 {
			cure = "correct it, or set the variables that read as empty: " + strings.Join(unset, ", ")
		}
		findings = append(findings, diag.Finding{
			Code: code, Position: s.locate(path...), Message: s.variables.show(message), Cure: cure,
		})
	}
	return findings
}

// written returns the node at a path in the last file that has it, or nil.
func (s *source) written(path ...string) *tree.Node {
	for _, document := range slices.Backward(s.documents) {
		if n := document.Get(path...); n != nil {
			return n
		}
	}
	return nil
}

// locate returns where a key is written, or else the nearest one that encloses it.
func (s *source) locate(path ...string) diag.Position {
	for ; len(path) > 0; path = path[:len(path)-1] {
		for _, document := range slices.Backward(s.documents) {
			if e := document.Get(path[:len(path)-1]...).Child(path[len(path)-1]); e.Value != nil {
				return e.Position()
			}
		}
	}
	return diag.Position{File: s.documents[0].File().Name}
}

// locateText returns the first line that holds one of the texts.
func (s *source) locateText(texts ...string) diag.Position {
	for _, document := range s.documents {
		for _, text := range texts {
			if before, _, found := strings.Cut(document.File().Text, text); found {
				return diag.Position{File: document.File().Name, Line: 1 + strings.Count(before, "\n")}
			}
		}
	}
	return s.locate()
}

// shown returns a path of the host as a note names it.
func (s *source) shown(path string) string {
	if isWithin(path, s.project.WorkingDir) {
		return relative(".", path)
	}
	return filepath.ToSlash(path)
}
