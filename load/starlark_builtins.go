package load

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/shorthand"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

var sectionOfBuiltin = map[string]string{
	"service": "services", "job": "jobs", "config": "configs", "secret": "secrets", "claim": "claims", "profile": "profiles",
	"chart": "charts", "group": "objects",
}

func (s *script) builtins() starlark.StringDict {
	values := map[string]string{}
	for name, variable := range s.outer {
		values[name] = variable.value
	}
	maps.Copy(values, s.given)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		_ = s.varsDict.SetKey(starlark.String(name), starlark.String(values[name])) // a new dict takes any string
	}
	builtins := starlark.StringDict{"stage": starlark.String(s.stage), "vars": s.varsDict}
	define := func(name string, body func(at tree.Place, first, keys *tree.Node) error) {
		builtins[name] = starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			at := s.caller(thread)
			first, keys, err := s.arguments(at, args, kwargs)
			if err == nil {
				err = body(at, first, keys)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			return starlark.None, nil
		})
	}
	define("app", s.declareApp)
	define("object", s.declareObject)
	for name, section := range sectionOfBuiltin {
		define(name, func(at tree.Place, first, keys *tree.Node) error { return s.declare(section, at, first, keys) })
	}
	return builtins
}

// arguments returns a call's one positional argument, which may be nil, and its keywords as a mapping.
func (s *script) arguments(at tree.Place, args starlark.Tuple, kwargs []starlark.Tuple) (first, keys *tree.Node, err error) {
	if len(args) > 1 {
		return nil, nil, errors.New("only the first argument goes without a keyword")
	}
	if len(args) == 1 {
		if first, err = s.node(at, args[0], 1); err != nil {
			return nil, nil, err
		}
	}
	keys, err = s.mapping(at, kwargs, 1)
	if from := keys.Get("from_"); from != nil {
		keys = keys.Without("from_").With(from.Under("from"))
	}
	return first, keys, err
}

func (s *script) declareApp(_ tree.Place, name, keys *tree.Node) error {
	if s.app != nil {
		return fmt.Errorf("it was called before, on line %d", s.app.Line)
	}
	if name != nil {
		keys = keys.With(name.Under("name"))
	}
	s.app = keys
	if s.stage == "" {
		s.stage = keys.Get("defaultStage").String()
		s.predeclared["stage"] = starlark.String(s.stage)
	}
	if stages := stageNames([]*tree.Node{keys}); len(stages) > 0 && !slices.Contains(stages, s.stage) {
		return errStageNeeded
	}
	for _, e := range slices.Concat(keys.Get("vars").All(), keys.Get("stages", s.stage, "vars").All()) {
		if _, given := s.given[e.Key]; !given && !s.outer[e.Key].wins && e.Value.Kind == tree.Scalar {
			if err := s.varsDict.SetKey(starlark.String(e.Key), starlark.String(e.Value.Text)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *script) declare(section string, at tree.Place, name, keys *tree.Node) error {
	if name == nil {
		name, keys = keys.Get("name"), keys.Without("name")
	}
	if name.String() == "" {
		return errors.New("the first argument is its name")
	}
	key := [2]string{section, name.Text}
	if first, taken := s.declared[key]; taken {
		return fmt.Errorf("%q is declared twice, first at %s:%d", name.Text, first.File().Name, first.Line)
	}
	s.declared[key] = at
	s.sections[section] = append(s.sections[section], keys.Under(name.Text))
	if len(s.sections["services"])+len(s.sections["jobs"]) > spec.MaxWorkloads {
		return fmt.Errorf("the app is past the limit of %d workloads", spec.MaxWorkloads)
	}
	return nil
}

func (s *script) declareObject(_ tree.Place, first, keys *tree.Node) error {
	if first != nil && len(keys.Entries) > 0 {
		return errors.New("give a path, a dict or keywords, and only one of them")
	}
	if first == nil {
		first = keys
	}
	s.objects = append(s.objects, first)
	return nil
}

// description puts all the calls together as the tree that the same YAML would give.
func (s *script) description() *tree.Node {
	root := s.app
	if root == nil {
		root = tree.NewMapping(s.main.At(1, 1))
	}
	root = s.withObjects(root)
	for _, section := range slices.Sorted(maps.Keys(s.sections)) {
		entries := s.sections[section]
		for _, e := range root.Get(section).All() {
			if at, taken := s.declared[[2]string{section, e.Key}]; taken {
				s.report.fail(at, diag.Duplicate, fmt.Sprintf("%q is also among the %s of app()", e.Key, section),
					"keep one of them")
			} else {
				entries = append(entries, e)
			}
		}
		root = root.With(tree.NewMapping(entries[0].Place, entries...).Under(section))
	}
	return root
}

// withObjects adds the calls of object() to the list of app(). Beside groups, that list is an entry of their mapping.
func (s *script) withObjects(root *tree.Node) *tree.Node {
	list, groups := root.Get("objects"), (*tree.Node)(nil)
	if list.Is(tree.Mapping) && !shorthand.IsObject(list) {
		list, groups = list.Get(shorthand.Unnamed), list
	}
	if len(s.objects) > 0 {
		given := list.List()
		if list.Is(tree.Scalar) {
			given = []*tree.Node{list}
		}
		list = tree.NewList(s.objects[0].Place, slices.Concat(given, s.objects)...)
	}
	switch {
	case list == nil:
		return root
	case groups != nil:
		list = groups.With(list.Under(shorthand.Unnamed))
	case len(s.sections["objects"]) > 0:
		list = tree.NewMapping(list.Place, list.Under(shorthand.Unnamed))
	}
	return root.With(list.Under("objects"))
}

// The bytes that the tree takes for a value, and for a key while its dict is read.
const nodeSize, entrySize = 112, 96

// spend counts a part of the tree, against the description's limit and the script's.
func (s *script) spend(nodes, bytes int) error {
	if s.weight += nodes; s.weight > tree.MaxNodes {
		return fmt.Errorf("the description is past the limit of %d million nodes", tree.MaxNodes/1_000_000)
	}
	return s.meter.Keep(bytes)
}

func (s *script) node(at tree.Place, value starlark.Value, depth int) (*tree.Node, error) {
	n := &tree.Node{Place: at, Kind: tree.Scalar, Plain: true}
	if err := s.spend(1, nodeSize); err != nil {
		return nil, err
	} else if depth > tree.MaxDepth {
		return nil, fmt.Errorf("the value is past the limit of %d levels deep", tree.MaxDepth)
	}
	switch value := value.(type) {
	case starlark.NoneType:
		n.Kind, n.Text = tree.Null, "null"
	case starlark.String:
		n.Text, n.Plain = string(value), false
		s.weight += len(value) / 64
	case starlark.Bool:
		n.Text = strings.ToLower(value.String())
	case starlark.Int, starlark.Float:
		n.Text, n.Computed = value.String(), true
		return n, s.spend(len(n.Text)/64, len(n.Text))
	case *starlark.Dict:
		return s.mapping(at, value.Items(), depth)
	case starlark.Sequence:
		n.Kind = tree.List
		for element := range starlark.Elements(value) {
			item, err := s.node(at, element, depth+1)
			if err != nil {
				return nil, err
			}
			n.Items = append(n.Items, item)
		}
	default:
		return nil, fmt.Errorf("a description cannot hold a %s", value.Type())
	}
	return n, nil
}

func (s *script) mapping(at tree.Place, items []starlark.Tuple, depth int) (*tree.Node, error) {
	if err := s.spend(0, len(items)*entrySize); err != nil {
		return nil, err
	}
	entries := make([]tree.Entry, len(items))
	for i, item := range items {
		key, isText := starlark.AsString(item[0])
		if !isText {
			return nil, fmt.Errorf("a key must be a string, not %s", item[0].Type())
		}
		s.weight += len(key) / 64
		value, err := s.node(at, item[1], depth+1)
		if err != nil {
			return nil, err
		}
		entries[i] = value.Under(key)
	}
	return tree.NewMapping(at, entries...), nil
}
