package api

import (
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"github.com/berth/berth/test/internal/program"
)

func TestWhatWasReleasedStillCompiles(t *testing.T) {
	_, err := program.Old(t.Context()) // so that its libraries are compiled once, for all tests
	must(t, err)
	source, err := program.OldSource(t.Context())
	must(t, err)
	root, err := program.Root(t.Context())
	must(t, err)
	released := publicPackages(t, source, "./...")
	var paths []string
	for _, p := range released.Packages {
		paths = append(paths, p.Path())
	}
	t.Logf("comparing with %s:\n%s", program.Released, strings.Join(paths, "\n"))
	for _, message := range breaks(released, publicPackages(t, root, paths...)) {
		t.Error(message)
	}
}

// This shows that the test above can fail, also for a type that has moved.
func TestWhatCountsAsABreak(t *testing.T) {
	const (
		plan    = "type Plan struct{ App string }; func (Plan) Empty() bool { return true }"
		newPlan = "; func New() *Plan { return nil }"
		alias   = `import "example.com/m/internal/engine"; type Plan = engine.Plan` + newPlan
	)
	module := func(t *testing.T, public, internal string) *apidiff.Module {
		dir := t.TempDir()
		for name, content := range map[string]string{
			"go.mod":                    "module example.com/m\ngo 1.26",
			"release/release.go":        "package release;" + public,
			"internal/engine/engine.go": "package engine;" + internal,
		} {
			path := filepath.Join(dir, name)
			must(t, os.MkdirAll(filepath.Dir(path), 0o700))
			must(t, os.WriteFile(path, []byte(content), 0o600))
		}
		return publicPackages(t, dir, "./...")
	}
	old := module(t, plan+newPlan, "func Hidden() {}")
	for _, tt := range []struct{ name, public, internal, want string }{
		{"an addition", plan + newPlan + "; func More() {}", "", ""},
		{"a lost function", plan, "", "New: removed"},
		{"a moved type", alias, plan, ""},
		{"a moved type's changed field", alias, strings.Replace(plan, "App string", "App int", 1), "Plan.App: changed"},
		{"a moved type's lost method", alias, "type Plan struct{ App string }", "Plan.Empty: removed"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got := strings.Join(breaks(old, module(t, tt.public, tt.internal)), "\n")
			if !strings.Contains(got, tt.want) || (got == "") != (tt.want == "") {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

// publicPackages loads those of the matching packages that another module can import.
func publicPackages(t *testing.T, dir string, patterns ...string) *apidiff.Module {
	t.Helper()
	config := &packages.Config{Context: t.Context(), Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}
	loaded, err := packages.Load(config, patterns...)
	must(t, err)
	module := &apidiff.Module{}
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			t.Fatalf("%s: %v", p.PkgPath, p.Errors)
		}
		if p.Name != "main" && !isInternal(p.Types) && p.Types.Scope().Len() > 0 {
			module.Path, module.Packages = p.Module.Path, append(module.Packages, p.Types)
		}
	}
	if len(module.Packages) == 0 {
		t.Fatalf("%s has no public package", dir)
	}
	return module
}

func isInternal(p *types.Package) bool {
	return p != nil && slices.Contains(strings.Split(p.Path(), "/"), "internal")
}

// breaks lists the changes that could stop a user's program from compiling.
func breaks(old, current *apidiff.Module) (messages []string) {
	for _, p := range current.Packages {
		declareAliasedTypes(p)
	}
	for _, change := range apidiff.ModuleChanges(old, current).Changes {
		if !change.Compatible {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

// declareAliasedTypes makes p the home of each internal type that it exports through an alias. Users cannot tell that
// such a type has moved, but apidiff would call it another type, and would not compare its fields and methods.
func declareAliasedTypes(p *types.Package) {
	for _, name := range p.Scope().Names() {
		alias, ok := p.Scope().Lookup(name).(*types.TypeName)
		if !ok || !alias.IsAlias() || !alias.Exported() {
			continue
		}
		if named, ok := types.Unalias(alias.Type()).(*types.Named); ok && isInternal(named.Obj().Pkg()) {
			*named.Obj() = *types.NewTypeName(alias.Pos(), p, name, named)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
