package load

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/berth/berth/internal/shape"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

var (
	descriptionType = reflect.TypeFor[spec.Description]()
	stageType       = reflect.TypeFor[spec.Stage]()
)

// compose merges the includes, the file and the stage into one tree of long forms, or returns nil.
func (l *loader) compose(root *tree.Node) *tree.Node {
	if l.stage == "" {
		l.stage = root.Get("defaultStage").String()
	}
	layers := l.withIncludes(root)
	if l.exhausted || !l.chooseStage(root, layers) {
		return nil
	}
	var stageLayers []*tree.Node
	for _, layer := range layers {
		if own := layer.Get("stages", l.stage); own.Is(tree.Mapping) {
			stageLayers = append(stageLayers, l.withIncludes(own)...)
		}
	}
	l.variables.declare(slices.Concat(layers, stageLayers)...)

	for _, layer := range layers {
		l.checkStages(layer.Get("stages"))
		l.beforeStage = merge(l.beforeStage, l.normalLayer(layer.Without("stages"), descriptionType), stageType)
	}
	merged := l.beforeStage
	for _, layer := range stageLayers {
		layer = l.normalLayer(layer, stageType)
		merged, l.stageLayer = merge(merged, layer, stageType), merge(l.stageLayer, layer, stageType)
	}
	if l.exhausted {
		return nil
	}
	whole := *merged
	whole.Place = root.Place
	return &whole
}

func (l *loader) normalLayer(layer *tree.Node, t reflect.Type) *tree.Node {
	if l.identifying {
		layer = layer.Filter(func(key string) bool { return key == "name" || key == "namespace" || key == "context" })
	}
	return normalizer{loader: l}.value(layer.Without("include").Under(""), nil, t)
}

// withIncludes returns the files that a mapping includes, weakest first, and then the mapping.
func (l *loader) withIncludes(layer *tree.Node) []*tree.Node {
	// Reading a file costs about as much as this many nodes, which bounds a fan of tiny includes.
	const fileWeight = 200
	if !l.spend(layer.Place, fileWeight+layer.Weight()) {
		return nil
	}
	include, found := layer.Entry("include")
	if !found || !include.Value.IsSet() || l.refuses(include.Place, "include") {
		return []*tree.Node{layer}
	}
	self := identity(layer.File.Name)
	l.including = append(l.including, self)
	defer func() { l.including = l.including[:len(l.including)-1] }()
	l.variables.declare(layer, layer.Get("stages", l.stage))

	var layers []*tree.Node
	for _, item := range (normalizer{loader: l}).value(include, nil, reflect.TypeFor[[]string]()).List() {
		if item.Kind != tree.Scalar {
			continue
		}
		paths, err := matching(item.Place, item.Text)
		if err != nil {
			l.unreadable(item.Place, item.Text, err)
		}
		for _, path := range paths {
			// A glob such as *.yaml may match the file that it stands in.
			if identity(path) != self || !strings.ContainsAny(item.Text, "*?[") {
				layers = append(layers, l.include(item.Place, path)...)
			}
		}
	}
	return append(layers, layer)
}

func (l *loader) include(at tree.Place, path string) []*tree.Node {
	if l.exhausted {
		return nil
	}
	if start := slices.Index(l.including, identity(path)); start >= 0 {
		var cycle []string
		for _, file := range l.including[start:] {
			cycle = append(cycle, filepath.Base(file))
		}
		l.fail(at, "an include cycle: "+strings.Join(append(cycle, filepath.Base(path)), " → "), "remove one of the includes")
		l.exhausted = true
		return nil
	}
	data, err := tree.ReadFile(path)
	if err != nil {
		l.unreadable(at, path, err)
		return nil
	}
	if !l.spend(at, len(data)/64) {
		return nil
	}
	included := l.parse(path, data)
	if included == nil {
		return nil
	}
	return l.withIncludes(included)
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

func stageNames(layers []*tree.Node) []string {
	stages := map[string]bool{}
	for _, layer := range layers {
		for _, e := range layer.Get("stages").All() {
			stages[e.Key] = true
			if e.Value.Kind == tree.Null && e.Value.Text != "" {
				delete(stages, e.Key)
			}
		}
	}
	return slices.Sorted(maps.Keys(stages))
}

// chooseStage settles the stage, and reports whether there is one to go on with.
func (l *loader) chooseStage(root *tree.Node, layers []*tree.Node) bool {
	stages, at := stageNames(layers), root.Place
	var fallback *tree.Node
	for _, layer := range layers {
		if e, found := layer.Entry("stages"); found {
			at = e.Place
		}
		if n := layer.Get("defaultStage"); n != nil {
			fallback = n
		}
	}
	if name := fallback.String(); name != "" && !slices.Contains(stages, name) {
		l.fail(fallback.Place, fmt.Sprintf("there is no stage %q", name), shape.Suggest(name, stages))
		return false
	}
	if l.stage == "" {
		l.stage = fallback.String()
	}
	switch {
	case slices.Contains(stages, l.stage), len(stages) == 0 && (l.stage == "" || l.scripted):
		return true
	case l.stage == "":
		l.fail(at, "the description has the stages "+strings.Join(stages, ", "), "choose one with --stage, or set defaultStage")
	case len(stages) == 0:
		l.fail(at, fmt.Sprintf("there is no stage %q", l.stage), "add it under stages, or leave out --stage")
	default:
		l.fail(at, fmt.Sprintf("there is no stage %q", l.stage), shape.Suggest(l.stage, stages))
	}
	return false
}

// checkStages finds the unknown keys of the stages that are not loaded, and stages that are no mappings.
func (l *loader) checkStages(stages *tree.Node) {
	if stages == nil || l.identifying {
		return
	}
	if stages.Get(l.stage).Is(tree.Mapping) {
		stages = stages.Without(l.stage)
	}
	field := shape.Of(descriptionType).Field("stages")
	normalizer{loader: l, keysOnly: true}.value(stages.Under("stages"), field, field.Type)
}
