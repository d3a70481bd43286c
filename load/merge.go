package load

import (
	"reflect"
	"slices"

	"github.com/berth/berth/internal/shape"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

var initType = reflect.TypeFor[[]spec.InitContainer]()

// merge lays over on base; both are long forms of type t, which is nil within a patch. Mappings merge
// by key, and anything else replaces. A null stays in the result, to remove what is later put beneath it.
func merge(base, over *tree.Node, t reflect.Type) *tree.Node {
	switch {
	case over == nil:
		return base
	case base == nil || over.Whole:
		return over
	case base.Kind == tree.Null && (over.Kind == tree.Mapping || over.Kind == tree.List):
		whole := *over
		whole.Whole = true
		return &whole
	case t == initType && base.Kind == tree.List && over.Kind == tree.List:
		return mergeByName(base, over)
	case base.Kind != tree.Mapping || over.Kind != tree.Mapping:
		return over
	}
	var keys *shape.Struct
	if t != nil && t.Kind() == reflect.Struct {
		keys = shape.Of(t)
		base, over = reconcile(base, over, keys)
	}
	entries := make([]tree.Entry, 0, len(base.Entries)+len(over.Entries))
	for _, e := range base.Entries {
		if top, found := over.Entry(e.Key); found {
			top.Value = merge(e.Value, top.Value, typeOf(e.Key, t, keys))
			e = top
		}
		entries = append(entries, e)
	}
	for _, e := range over.Entries {
		if _, found := base.Entry(e.Key); !found {
			entries = append(entries, e)
		}
	}
	merged := tree.NewMapping(over.Place, entries...)
	merged.Whole = base.Whole
	return merged
}

func typeOf(key string, parent reflect.Type, keys *shape.Struct) reflect.Type {
	if keys != nil && keys.Field(key) != nil {
		return shape.Deref(keys.Field(key).Type)
	}
	if parent != nil && parent.Kind() == reflect.Map {
		return shape.Deref(parent.Elem())
	}
	return nil
}

// reconcile settles the keys that stand for each other: alternatives, port and ports, host and routes.
func reconcile(base, over *tree.Node, keys *shape.Struct) (*tree.Node, *tree.Node) {
	for _, e := range over.Entries {
		chosen := keys.Field(e.Key)
		if chosen == nil || len(chosen.Alternatives) == 0 || !isChosen(e.Value, chosen) {
			continue
		}
		base = base.Filter(func(key string) bool {
			probe := e.Key == "none" && (key == "ready" || key == "live" || key == "startup")
			return !probe && !chosen.Excludes(keys.Field(key))
		})
	}
	if keys.Field("ports") != nil && over.Get("port").Is(tree.Mapping) && over.Get("ports") == nil {
		for _, name := range []string{"http", "grpc", "tcp"} {
			if base.Get("ports", name).IsSet() {
				port := over.Get("port")
				over = over.Without("port").With(tree.NewMapping(port.Place, port.Under(name)).Under("ports"))
				break
			}
		}
	}
	if keys.Field("routes") != nil {
		if over.Get("host") != nil && namesEveryHost(base.Get("routes")) {
			base = base.Without("routes")
		}
		if routes := over.Get("routes"); routes.Is(tree.Null) || namesEveryHost(routes) {
			base = base.Without("host")
		}
	}
	return base, over
}

func isChosen(n *tree.Node, field *shape.Field) bool {
	if field.Type.Kind() == reflect.Bool {
		on, _ := tree.Bool(n.Text)
		return on
	}
	return n.IsSet()
}

func namesEveryHost(routes *tree.Node) bool {
	return routes.Is(tree.List) && !slices.ContainsFunc(routes.Items, func(route *tree.Node) bool { return !route.Get("host").IsSet() })
}

func mergeByName(base, over *tree.Node) *tree.Node {
	merged := tree.NewList(over.Place, slices.Clone(base.Items)...)
	merged.Whole = base.Whole
	places := map[string]int{}
	for i, item := range base.Items {
		places[item.Get("name").String()] = i
	}
	for _, item := range over.Items {
		name := item.Get("name").String()
		if i, found := places[name]; found && name != "" {
			merged.Items[i] = merge(merged.Items[i], item, initType.Elem())
			delete(places, name)
		} else {
			merged.Items = append(merged.Items, item)
		}
	}
	return merged
}
