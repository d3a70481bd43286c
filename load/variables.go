package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/internal/shape"
	"github.com/berth/berth/internal/tree"
)

// variables is what `${{ name }}` can stand for.
type variables struct {
	declared  map[string]*tree.Node
	values    map[string]string
	resolving map[string]bool
	used      map[string]bool
	// generated gives the full name of a config or secret. It is nil until the description is merged.
	generated func(at tree.Place, section, name string) (string, bool)
}

func newVariables() variables {
	return variables{declared: map[string]*tree.Node{}, values: map[string]string{}, resolving: map[string]bool{}, used: map[string]bool{}}
}

func (v *variables) declare(layers ...*tree.Node) {
	clear(v.values)
	for _, layer := range layers {
		for _, e := range layer.Get("vars").All() {
			v.declared[e.Key] = e.Value
		}
	}
}

func namesGenerated(text string) bool {
	for _, rest := range strings.Split(text, "${{")[1:] {
		if rest = strings.TrimSpace(rest); strings.HasPrefix(rest, "configs.") || strings.HasPrefix(rest, "secrets.") {
			return true
		}
	}
	return false
}

// expand replaces the variables in a scalar. One that names a config or secret is returned as it is
// until those are known. With lenient, unknown variables stay as text.
func (l *loader) expand(n *tree.Node, lenient bool) *tree.Node {
	if n.Kind != tree.Scalar || n.Expanded || !strings.Contains(n.Text, "${{") || l.variables.generated == nil && namesGenerated(n.Text) {
		return n
	}
	var text strings.Builder
	for rest := n.Text; ; {
		before, after, found := strings.Cut(rest, "${{")
		text.WriteString(before)
		if !found {
			return tree.NewText(n.Place, text.String())
		}
		length := len(after) - len(strings.TrimLeftFunc(after, isNameRune))
		name, closed := strings.TrimSpace(after[:length]), strings.HasPrefix(after[length:], "}}")
		switch {
		case strings.HasSuffix(before, "$") && !lenient: // $${{ is a plain ${{
			text.WriteString("{{")
			rest = after
		case lenient && (!closed || !l.knows(name)):
			text.WriteString("${{")
			rest = after
		case !closed || name == "":
			return l.invalid(n.Place, "${{ opens a variable, and no name and }} follow", "write ${{ name }}, or $${{ for the plain text")
		default:
			value, ok := l.lookup(n.Place, name)
			if !ok || !l.spend(n.Place, len(value)/32) {
				return &tree.Node{Place: n.Place, Kind: tree.Invalid}
			}
			text.WriteString(value)
			rest = after[length+len("}}"):]
		}
	}
}

func isNameRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(" \u00a0_.-", r)
}

func (l *loader) knows(name string) bool {
	section, key, _ := strings.Cut(name, ".")
	_, given := l.options.Vars[name]
	return given || name == "stage" || l.variables.declared[name] != nil ||
		(section == "configs" || section == "secrets") && l.tree.Get(section, key).IsSet()
}

func (l *loader) lookup(at tree.Place, name string) (string, bool) {
	v := &l.variables
	v.used[name] = true
	if section, key, _ := strings.Cut(name, "."); section == "configs" || section == "secrets" {
		return v.generated(at, section, key)
	}
	if name == "stage" {
		return l.stage, true
	}
	if value, given := l.options.Vars[name]; given {
		return value, true
	}
	if value, known := v.values[name]; known {
		return value, true
	}
	switch declared := v.declared[name]; {
	case declared == nil:
		cure := "declare it under vars, or write $${{ for the plain text"
		if len(l.findings) < shape.MostSuggestions {
			if nearest := shape.Nearest(name, append(slices.Collect(maps.Keys(v.declared)), "stage")); nearest != "" {
				cure = fmt.Sprintf("try %q", nearest)
			}
		}
		l.fail(at, fmt.Sprintf("unknown variable %q", name), cure)
	case declared.Kind == tree.Null:
		l.fail(at, fmt.Sprintf("variable %q has no default", name), "set it with --var "+name+"=VALUE")
	case v.resolving[name] || len(v.resolving) > tree.MaxDepth:
		l.fail(declared.Place, fmt.Sprintf("variable %q is defined by itself", name), "give it a value")
		l.exhausted = true
	case namesGenerated(declared.Text):
		l.fail(declared.Place, "a variable cannot hold the name of a config or secret", "write that where it is used")
	default:
		v.resolving[name] = true
		value := l.expand(declared, false)
		delete(v.resolving, name)
		if value.Kind == tree.Scalar {
			v.values[name] = value.Text
			return value.Text, true
		}
	}
	return "", false
}

// checkVariables finds names that cannot be used, and given values that would do nothing.
func (l *loader) checkVariables(root *tree.Node) {
	declared := slices.Collect(maps.Keys(l.variables.declared))
	for name, value := range l.variables.declared {
		if name == "stage" || strings.ContainsAny(name, ". ") || strings.TrimFunc(name, isNameRune) != "" {
			l.fail(value.Place, fmt.Sprintf("%q cannot be the name of a variable", name), "use letters, digits, _ and -, and not the built-in stage")
		}
	}
	for name := range l.options.Vars {
		if name == "stage" {
			l.fail(root.Place, "--var cannot set the stage", "use --stage")
		} else if l.variables.declared[name] == nil && !l.variables.used[name] && !l.scripted {
			l.fail(root.Place, fmt.Sprintf("--var sets the unknown variable %q", name), shape.Suggest(name, declared))
		}
	}
}
