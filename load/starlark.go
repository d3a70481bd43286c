package load

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/budget"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/internal/tree"
)

// errStageNeeded ends a script as soon as it has declared stages and none is chosen.
var errStageNeeded = errors.New("a stage is needed")

// script is one run of a berth.star and the files that it loads.
//
// It runs on a goroutine of its own, which may outlast the load. So that goroutine shares only main and files.
type script struct {
	main  *tree.File
	files scriptFiles
	// report is not for the script's goroutine.
	report *report

	stage       string
	given       map[string]string
	outer       map[string]outerVariable
	modules     map[string]starlark.StringDict // nil while the module runs
	predeclared starlark.StringDict
	varsDict    *starlark.Dict
	meter       *budget.Meter

	app      *tree.Node
	sections map[string][]tree.Entry
	declared map[[2]string]tree.Place
	objects  []*tree.Node
	weight   int
}

// scriptFiles are the files that a script has opened. The script does not change one once it is here.
type scriptFiles struct {
	mu     sync.Mutex
	byName map[string]*tree.File
}

func (f *scriptFiles) add(file *tree.File) {
	if file.MayHoldSecrets() {
		file.HideAll()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.byName[file.Name] = file
}

func (f *scriptFiles) get(name string) *tree.File {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byName[name]
}

func (f *scriptFiles) copyTo(files map[string]*tree.File) {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.Copy(files, f.byName)
}

// runScript returns the tree that a script builds, or nil.
func runScript(report *report, vars *variables, outer map[string]outerVariable, file *tree.File) *tree.Node {
	s := &script{
		main: file, files: scriptFiles{byName: map[string]*tree.File{}}, report: report,
		stage: vars.stage, given: maps.Clone(vars.given), outer: outer, modules: map[string]starlark.StringDict{},
		sections: map[string][]tree.Entry{}, declared: map[[2]string]tree.Place{}, varsDict: new(starlark.Dict),
	}
	thread := &starlark.Thread{Load: s.load, Print: func(*starlark.Thread, string) {}}
	s.meter, s.predeclared = budget.New(thread), s.builtins()
	maps.Copy(s.predeclared, s.meter.Hooks())
	s.files.add(file)
	ended, err := s.meter.Run(report.canceled, func() error {
		_, err := s.run(thread, file)
		return err
	})
	s.files.copyTo(report.files)
	if ended {
		vars.stage = s.stage
	} else {
		report.stopped = true // or each further script could be left running too
	}
	if err != nil && !errors.Is(err, errStageNeeded) {
		s.reportFailure(err)
		return nil
	}
	root := s.description()
	tree.AssignKeys(root)
	if file.MayHoldSecrets() {
		tree.HideSecrets(root)
	}
	return root
}

func (s *script) run(thread *starlark.Thread, file *tree.File) (starlark.StringDict, error) {
	options := &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true}
	parsed, err := s.meter.Parse(options, file.Name, file.Text)
	if err != nil {
		return nil, err
	}
	program, err := starlark.FileProgram(parsed, s.predeclared.Has)
	if err != nil {
		return nil, withoutSecretNames(parsed, err)
	}
	return program.Init(thread, s.predeclared)
}

// load runs a module, which is named relative to the file that loads it.
func (s *script) load(thread *starlark.Thread, module string) (starlark.StringDict, error) {
	path := beside(s.caller(thread), module)
	id := identity(path)
	if globals, seen := s.modules[id]; seen && globals == nil || id == identity(s.main.Name) {
		return nil, errors.New("a load cycle")
	} else if seen {
		return globals, nil
	}
	data, err := tree.ReadFile(path)
	if err != nil {
		return nil, errors.New(reason(err))
	}
	file, findings := tree.NewFile(path, data)
	if file == nil {
		return nil, findings
	}
	s.modules[id] = nil
	s.files.add(file)
	globals, err := s.run(thread, file)
	if err == nil {
		err = budget.Freeze(globals)
	}
	s.modules[id] = starlark.StringDict{}
	maps.Copy(s.modules[id], globals)
	return globals, err
}

func (s *script) place(position syntax.Position) tree.Place {
	if file := s.files.get(position.Filename()); file != nil {
		return file.At(int(position.Line), int(position.Col))
	}
	return s.main.At(1, 1)
}

// caller returns the innermost call site in a script.
func (s *script) caller(thread *starlark.Thread) tree.Place { return s.innermost(thread.CallStack()) }

func (s *script) innermost(stack starlark.CallStack) tree.Place {
	for depth := range stack {
		if position := stack.At(depth).Pos; s.files.get(position.Filename()) != nil {
			return s.place(position)
		}
	}
	return s.main.At(1, 1)
}

// reportFailure records the innermost cause of a script's failure.
func (s *script) reportFailure(err error) {
	var syntaxError syntax.Error
	var unresolved resolve.ErrorList
	var failure *starlark.EvalError
	var refusal *budget.Refusal
	switch {
	case errors.As(err, &refusal) && refusal.At.IsValid():
		s.fail(s.place(refusal.At), diag.LimitExceeded, refusal.Message, refusal.Cure)
	case errors.As(err, &syntaxError):
		s.fail(s.place(syntaxError.Pos), diag.Syntax, syntaxError.Msg, "")
	case errors.As(err, &unresolved):
		for _, e := range unresolved {
			s.fail(s.place(e.Pos), diag.ScriptFailed, e.Msg, "")
		}
	case errors.As(err, &failure):
		for inner := failure; errors.As(inner.Unwrap(), &inner); {
			failure = inner
		}
		message, cancelled := strings.CutPrefix(failure.Msg, budget.Canceled)
		code, cure := diag.ScriptFailed, ""
		if refusal := budget.RefusalOf(failure); refusal != nil {
			code, cure = diag.LimitExceeded, refusal.Cure
		} else if cancelled {
			code = diag.LimitExceeded
		}
		s.fail(s.innermost(failure.CallStack), code, message, cure)
	default:
		s.fail(s.main.At(1, 1), diag.ScriptFailed, err.Error(), "")
	}
}

// fail records a failure. Its message may quote a value of any size, so the middle of a long one is left out.
func (s *script) fail(at tree.Place, code diag.Code, message, cure string) {
	if len(message) > redact.LongestMessage {
		// Any variable may turn out to be a secret, and a part of one could not be masked later.
		values := slices.Collect(maps.Values(s.given))
		for _, variable := range s.outer {
			values = append(values, variable.value)
		}
		message = redact.Values(values...)(message)
	}
	s.report.fail(at, code, redact.Shorten(message), cure)
}

// withoutSecretNames rewords the undefined names inside a call of secret(): such a name may be a value without its quotes.
func withoutSecretNames(file *syntax.File, err error) error {
	unresolved, _ := errors.AsType[resolve.ErrorList](err)
	before := func(a, b syntax.Position) bool { return a.Line < b.Line || a.Line == b.Line && a.Col < b.Col }
	syntax.Walk(file, func(n syntax.Node) bool {
		if call, ok := n.(*syntax.CallExpr); ok {
			name, _ := call.Fn.(*syntax.Ident)
			for i, e := range unresolved {
				if name != nil && name.Name == "secret" && before(call.Lparen, e.Pos) && before(e.Pos, call.Rparen) &&
					strings.HasPrefix(e.Msg, "undefined: ") {
					unresolved[i].Msg = "undefined name in a secret; put text in quotes"
				}
			}
		}
		return true
	})
	return err
}
