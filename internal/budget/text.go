package budget

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

// maxText is the longest text that one step can build, since it is copied as it grows.
const maxText = maxMemory / 2

// ruler adds up the text that values would print as. A value that is shared is printed each time, so a small one can
// stand for any amount. It stops at the first limit.
type ruler struct {
	bytes int
	// path numbers the containers that are being printed, outermost first, and entered is how many there have been.
	path    []int
	entered int
	// open holds the depth of the lists and dicts among them. Inside itself, one prints as "...".
	open map[starlark.Value]int
	// Within the container at hand, deepest is the longest path, and cycle the greatest depth that a "..." stands for.
	deepest, cycle int
	known          map[identity]extent
	err            error
}

// identity tells containers apart. Parts of a tuple may start at the same address.
type identity struct {
	address *byte
	length  int
}

// extent is what a container has measured, so that it is not gone through each time that it is shared.
type extent struct {
	bytes, levels int
	// What is part of a cycle prints otherwise elsewhere. Its extent holds only while path[depth-1] is within.
	depth, within int
}

const (
	// rememberFrom spares short texts the table of extents, and mostKnown bounds its memory.
	rememberFrom = 4 << 10
	mostKnown    = 1 << 16
)

func (r *ruler) add(bytes int) {
	if r.bytes += bytes; r.bytes > maxText && r.err == nil {
		r.err = errMemory
	}
}

// cost returns the memory that building the text takes.
func (r *ruler) cost() (int, error) { return 2 * r.bytes, r.err }

func (r *ruler) str(value starlark.Value) {
	if text, ok := value.(starlark.String); ok {
		r.add(len(text))
	} else {
		r.repr(value)
	}
}

func (r *ruler) repr(value starlark.Value) {
	if r.err != nil || value == nil {
		return
	}
	switch value := value.(type) {
	case starlark.String, starlark.Bytes:
		text, _ := textOf(value)
		r.add(quotedLength(text))
	case starlark.Int:
		r.add(1 + bitsOf(value)*3/10)
		if small, ok := value.Int64(); ok {
			for ; small/10 != 0; small /= 10 {
				r.add(1)
			}
		}
	case *starlark.List, *starlark.Dict:
		if depth := r.open[value]; depth > 0 {
			r.add(len("[...]"))
			r.cycle = max(r.cycle, depth)
		} else {
			r.container(value.(starlark.Iterable))
		}
	case starlark.Tuple, *starlark.Set:
		r.container(value.(starlark.Iterable))
	default:
		// A view of a text prints the text, which it does not give away. No character takes more than ten bytes.
		if _, isView := value.(starlark.Iterable); isView && value.Type() != "range" {
			r.add(10 * lengthOf(value))
		} else {
			r.add(len(value.String()))
		}
	}
}

func (r *ruler) container(value starlark.Iterable) {
	id, depth := identity{addressOf(value), starlark.Len(value)}, len(r.path)
	if e, ok := r.known[id]; ok && (e.depth == 0 || e.depth <= depth && r.path[e.depth-1] == e.within) {
		r.cycle = max(r.cycle, e.depth)
		r.reach(depth + e.levels)
		r.add(e.bytes)
		return
	}
	bytes, deepest, cycle := r.bytes, r.deepest, r.cycle
	r.entered++
	r.path, r.deepest, r.cycle = append(r.path, r.entered), 0, 0
	r.reach(depth + 1)
	r.items(value)
	e := extent{bytes: r.bytes - bytes, levels: r.deepest - depth, depth: min(r.cycle, depth)}
	r.path, r.deepest, r.cycle = r.path[:depth], max(deepest, r.deepest), max(cycle, e.depth)
	if depth == 0 || r.bytes < rememberFrom {
		return
	}
	if e.depth > 0 {
		e.within = r.path[e.depth-1]
	}
	if r.known == nil || len(r.known) == mostKnown {
		r.known = map[identity]extent{}
	}
	r.known[id] = e
}

func (r *ruler) reach(depth int) {
	if r.deepest = max(r.deepest, depth); depth > maxDepth {
		r.err = errDeepValue
	}
}

func (r *ruler) items(container starlark.Iterable) {
	switch container.(type) {
	case *starlark.List, *starlark.Dict:
		if r.open == nil {
			r.open = map[starlark.Value]int{}
		}
		r.open[container] = len(r.path)
		defer delete(r.open, container)
	}
	r.add(len("[]"))
	if dict, ok := container.(*starlark.Dict); ok {
		for key, value := range dict.Entries() {
			r.add(len(": , "))
			r.repr(key)
			if r.repr(value); r.err != nil {
				break
			}
		}
	} else {
		for item := range starlark.Elements(container) {
			r.add(len(", "))
			if r.repr(item); r.err != nil {
				break
			}
		}
	}
}

func quotedLength(text string) int {
	length := len(text) + len(`""`)
	for _, c := range text {
		switch {
		case c == '"', c == '\\', '\a' <= c && c <= '\r':
			length++
		case c == utf8.RuneError, !strconv.IsPrint(c):
			length += 3 * min(utf8.RuneLen(c), 2)
		}
	}
	return length
}

// key measures a key of a dict or set. Only a tuple can stand for more than it takes.
func (r *ruler) key(value starlark.Value) {
	if _, ok := value.(starlark.Tuple); ok {
		r.repr(value)
	}
}

// interpolation measures format % args.
func (r *ruler) interpolation(format string, args starlark.Value) {
	r.add(len(format))
	for index := 0; r.err == nil; {
		_, rest, _ := strings.Cut(format, "%")
		if rest == "" {
			return
		}
		arg := args
		if rest[0] == '%' {
			format = rest[1:]
			continue
		} else if dict, ok := args.(*starlark.Dict); ok && rest[0] == '(' {
			var name string
			name, rest, _ = strings.Cut(rest[1:], ")")
			arg, _, _ = dict.Get(starlark.String(name))
		} else if tuple, ok := args.(starlark.Tuple); ok && index < len(tuple) {
			arg = tuple[index]
		} else if index > 0 {
			return // too few arguments
		}
		if index++; rest == "" {
			return
		}
		switch format = rest[1:]; rest[0] {
		case 's':
			r.str(arg)
		case 'r':
			r.repr(arg)
		default:
			// A float that is printed in full has up to 309 digits.
			if number, ok := arg.(starlark.Float); ok && (number > 1e20 || number < -1e20) {
				r.add(309)
			}
			r.repr(arg)
		}
	}
}

// format measures format.format(*args, **kwargs).
func (r *ruler) format(format string, args starlark.Tuple, kwargs []starlark.Tuple) {
	r.add(len(format))
	for next := 0; r.err == nil; {
		_, rest, found := strings.Cut(format, "{")
		if !found {
			return
		} else if format, found = strings.CutPrefix(rest, "{"); found {
			continue
		}
		var field string
		field, format, _ = strings.Cut(rest, "}")
		name, conversion, _ := strings.Cut(strings.TrimSuffix(field, ":"), "!")
		arg := keyword(kwargs, name)
		if name == "" {
			arg, next = positional(args, next), next+1
		} else if strings.Trim(name, "0123456789") == "" {
			index, _ := strconv.Atoi(name)
			arg = positional(args, index)
		}
		if conversion == "r" {
			r.repr(arg)
		} else {
			r.str(arg)
		}
	}
}

func positional(args starlark.Tuple, index int) starlark.Value {
	if index < len(args) {
		return args[index]
	}
	return nil
}

func keyword(kwargs []starlark.Tuple, name string) starlark.Value {
	for _, pair := range kwargs {
		if pair[0] == starlark.String(name) {
			return pair[1]
		}
	}
	return nil
}
