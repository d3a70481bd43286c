// Package format describes the description format to people and editors, from the types of package spec:
// its short forms, each key's documentation, the JSON Schema and the reference page.
package format

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/internal/names"
	"github.com/berth/berth/internal/shape"
	"github.com/berth/berth/internal/tree"
	"github.com/berth/berth/spec"
)

// Shorthand is the other ways in which a mapping or list may be written. Each function returns the
// long form of a node of its kind, or nil if the node is no form of it.
type Shorthand struct {
	// Doc lists the short forms.
	Doc                   string
	Scalar, List, Mapping func(*tree.Node) *tree.Node
}

// Long returns the long form of n, or nil.
func (s Shorthand) Long(n *tree.Node) *tree.Node {
	switch {
	case n.Kind == tree.Scalar && s.Scalar != nil:
		return s.Scalar(n)
	case n.Kind == tree.List && s.List != nil:
		return s.List(n)
	case n.Kind == tree.Mapping && s.Mapping != nil:
		return s.Mapping(n)
	}
	return n
}

// ShorthandOf returns the short forms of a value of type t under a field, which may be nil.
func ShorthandOf(field *shape.Field, t reflect.Type) Shorthand {
	if field != nil && field.Type == t {
		if s, ok := fieldShorthands[field.Name]; ok {
			return s
		}
	}
	return shorthands[t]
}

var (
	checkShorthand = Shorthand{Doc: "a path, `tcp`, `grpc` or `none`, or a command as a list", Scalar: checkOfWord, List: under("exec"), Mapping: checkWithPort}
	argvShorthand  = Shorthand{Doc: "a single word (put each of several in a list, as in `[sh, -c, \"echo hi\"]`)", Scalar: listOfWord}
	oneItem        = func(n *tree.Node) *tree.Node { return tree.NewList(n.Place, n) }
)

var fieldShorthands = map[string]Shorthand{
	"Container.Command": argvShorthand,
	"Container.Args":    argvShorthand,
	"Hooks.PostStart":   argvShorthand,
	"Hooks.PreStop":     argvShorthand,
	"Check.Exec":        argvShorthand,
	"Content.Files":     {Doc: "one path, or a mapping of keys to paths", Scalar: oneItem, Mapping: filesOfMapping},
	"App.Objects":       {Doc: "one path", Scalar: oneItem},
}

var shorthands = map[reflect.Type]Shorthand{
	reflect.TypeFor[[]string]():            {Scalar: oneItem},
	reflect.TypeFor[spec.Service]():        {Mapping: hostAsRoutes},
	reflect.TypeFor[spec.Namespace]():      {Doc: "its name", Scalar: under("name"), Mapping: renderedNamespace},
	reflect.TypeFor[spec.Port]():           {Doc: "the number", Scalar: under("port")},
	reflect.TypeFor[spec.EnvVar]():         {Doc: "the text", Scalar: under("value")},
	reflect.TypeFor[spec.Health]():         checkShorthand,
	reflect.TypeFor[spec.Check]():          checkShorthand,
	reflect.TypeFor[spec.GRPCCheck]():      {Doc: "`true`", Scalar: switchedOn},
	reflect.TypeFor[spec.Resources]():      {Mapping: resourcesInFull},
	reflect.TypeFor[spec.Volume]():         {Doc: "`empty` or `podinfo`", Scalar: oneOfWords("empty", "podinfo")},
	reflect.TypeFor[spec.EmptyVolume]():    {Doc: "`true`", Scalar: switchedOn},
	reflect.TypeFor[spec.Expose]():         {Doc: "the type", Scalar: exposeOfWord},
	reflect.TypeFor[spec.ServicePort]():    {Doc: "`PORT` or `PORT:TARGET`", Scalar: servicePortOfText},
	reflect.TypeFor[spec.VolumeItem]():     {Doc: "the key", Scalar: under("key")},
	reflect.TypeFor[spec.Route]():          {Doc: "`HOST`, `/PATH` or `HOST/PATH`", Scalar: routeOfText},
	reflect.TypeFor[spec.TLS]():            {Doc: "`true`, `false` or the Secret's name", Scalar: switchOr(under("secret"))},
	reflect.TypeFor[spec.Replicas]():       {Doc: "a number or `external`", Scalar: replicasOfWord},
	reflect.TypeFor[spec.Budget]():         {Doc: "`false`", Scalar: switchOr(oneOfWords("none"))},
	reflect.TypeFor[spec.Allow]():          {Doc: "a list of services, jobs and `{namespace: NAME}`", Scalar: under("services"), List: allowOfList},
	reflect.TypeFor[spec.ServiceAccount](): {Doc: "an existing account's name", Scalar: under("name")},
	reflect.TypeFor[spec.Retries]():        {Doc: "the number of attempts", Scalar: under("attempts")},
	reflect.TypeFor[spec.PolicyTLS]():      {Doc: "the mode", Scalar: under("mode")},
	reflect.TypeFor[spec.LoadBalancer]():   {Doc: "the algorithm", Scalar: under("simple")},
	reflect.TypeFor[spec.Claim]():          {Doc: "the size", Scalar: under("size")},
	reflect.TypeFor[spec.EgressPort]():     {Doc: "the number", Scalar: under("port")},

	reflect.TypeFor[map[string]spec.Port]():       {Doc: "a list of numbers, for ports without names", List: portsOfList},
	reflect.TypeFor[map[string]*spec.Egress]():    {Doc: "a list, whose entries are named after their first host", List: egressOfList},
	reflect.TypeFor[map[string]spec.EgressPort](): {Doc: "a list of numbers", List: egressPortsOfList},
}

func under(key string) func(*tree.Node) *tree.Node {
	return func(n *tree.Node) *tree.Node { return tree.NewMapping(n.Place, n.Under(key)) }
}

func flag(at tree.Place, key string) *tree.Node { return under(key)(tree.NewText(at, "true")) }

// oneOfWords reads a word as the key of that name, switched on.
func oneOfWords(words ...string) func(*tree.Node) *tree.Node {
	return func(n *tree.Node) *tree.Node {
		if !slices.Contains(words, n.Text) {
			return nil
		}
		return flag(n.Place, n.Text)
	}
}

func switchedOn(n *tree.Node) *tree.Node {
	switch on, ok := tree.Bool(n.Text); {
	case !ok:
		return nil
	case on:
		return tree.NewMapping(n.Place)
	}
	return &tree.Node{Place: n.Place, Kind: tree.Null, Text: "null"}
}

// switchOr reads true as the defaults and false as none.
func switchOr(other func(*tree.Node) *tree.Node) func(*tree.Node) *tree.Node {
	return func(n *tree.Node) *tree.Node {
		on, ok := tree.Bool(n.Text)
		if !ok {
			return other(n)
		}
		return under("none")(tree.NewText(n.Place, strconv.FormatBool(!on)))
	}
}

func isOff(n *tree.Node) bool {
	on, ok := tree.Bool(n.Text)
	return ok && !on
}

func listOfWord(n *tree.Node) *tree.Node {
	if strings.ContainsAny(n.Text, " \t\n") {
		return nil
	}
	return tree.NewList(n.Place, n)
}

func checkOfWord(n *tree.Node) *tree.Node {
	switch {
	case strings.HasPrefix(n.Text, "/"):
		return under("http")(n)
	case isOff(n):
		return flag(n.Place, "none")
	}
	return oneOfWords("tcp", "grpc", "none")(n)
}

// checkWithPort reads `tcp: 5432` as `tcp: true, port: 5432`, and grpc alike.
func checkWithPort(n *tree.Node) *tree.Node {
	for _, key := range []string{"tcp", "grpc"} {
		value := n.Get(key)
		if _, err := strconv.Atoi(value.String()); err == nil && n.Get("port") == nil {
			n = n.With(value.Under("port")).With(tree.NewText(value.Place, "true").Under(key))
		} else if value != nil && (value.Kind == tree.Null && value.Text == "" || value.Kind == tree.Mapping && len(value.Entries) == 0) {
			n = n.With(tree.NewText(value.Place, "true").Under(key))
		}
	}
	return n
}

func exposeOfWord(n *tree.Node) *tree.Node {
	if isOff(n) {
		n = tree.NewText(n.Place, "none")
	}
	return under("type")(n)
}

func replicasOfWord(n *tree.Node) *tree.Node {
	if n.Text == "external" {
		return flag(n.Place, "external")
	}
	return under("count")(n)
}

func renderedNamespace(n *tree.Node) *tree.Node {
	if n.Get("render") != nil {
		return n
	}
	return n.With(tree.NewText(n.Place, "true").Under("render"))
}

// resourcesInFull spells out cpu and memory, so that they merge with requests and limits.
func resourcesInFull(n *tree.Node) *tree.Node {
	for _, to := range [][2]string{{"requests", "cpu"}, {"requests", "memory"}, {"limits", "memory"}} {
		short, found := n.Entry(to[1])
		section := n.Get(to[0])
		if !found || section.Get(to[1]) != nil || section != nil && section.Kind != tree.Mapping {
			continue
		}
		if section == nil {
			section = tree.NewMapping(short.Place)
		}
		n = n.With(section.With(short).Under(to[0]))
	}
	if n.Get("requests").Is(tree.Null) {
		return n
	}
	return n.Without("cpu", "memory")
}

// hostAsRoutes reads a mapping or a list under host as routes.
func hostAsRoutes(n *tree.Node) *tree.Node {
	host := n.Get("host")
	if n.Get("routes") != nil || !host.Is(tree.Mapping) && !host.Is(tree.List) {
		return n
	}
	if host.Kind == tree.Mapping {
		host = tree.NewList(host.Place, host)
	}
	return n.Without("host").With(host.Under("routes"))
}

func routeOfText(n *tree.Node) *tree.Node {
	switch slash := strings.Index(n.Text, "/"); {
	case slash < 0 || strings.Contains(n.Text, "://"):
		return under("host")(n)
	case slash == 0:
		return under("path")(n)
	default:
		return tree.NewMapping(n.Place, tree.NewText(n.Place, n.Text[:slash]).Under("host"), tree.NewText(n.Place, n.Text[slash:]).Under("path"))
	}
}

func servicePortOfText(n *tree.Node) *tree.Node {
	port, target, found := strings.Cut(n.Text, ":")
	if !found {
		return under("port")(n)
	}
	return tree.NewMapping(n.Place, tree.NewText(n.Place, port).Under("port"), tree.NewText(n.Place, target).Under("target"))
}

// portsOfList reads each number as an unnamed port, which the Service calls tcp-NUMBER.
func portsOfList(n *tree.Node) *tree.Node {
	return byName(n, func(item *tree.Node) (string, *tree.Node) {
		if _, err := strconv.ParseUint(item.String(), 10, 32); err != nil {
			return "", nil
		}
		return "tcp-" + item.Text, flag(item.Place, "unnamed").With(item.Under("port"))
	})
}

func allowOfList(n *tree.Node) *tree.Node {
	lists := map[string][]*tree.Node{}
	for _, item := range n.Items {
		switch {
		case item.Kind == tree.Scalar:
			lists["service"] = append(lists["service"], item)
		case len(item.Entries) == 1 && slices.Contains([]string{"service", "job", "namespace"}, item.Entries[0].Key):
			lists[item.Entries[0].Key] = append(lists[item.Entries[0].Key], item.Entries[0].Value)
		default:
			return nil
		}
	}
	list := func(key string) tree.Entry { return tree.NewList(n.Place, lists[key]...).Under(key + "s") }
	return tree.NewMapping(n.Place, list("service"), list("job"), list("namespace"))
}

func filesOfMapping(n *tree.Node) *tree.Node {
	list := tree.NewList(n.Place)
	for _, e := range n.Entries {
		if e.Value.Kind != tree.Scalar {
			return nil
		}
		item := *e.Value
		item.Text = e.Key + "=" + item.Text
		list.Items = append(list.Items, &item)
	}
	return list
}

func egressOfList(n *tree.Node) *tree.Node {
	return byName(n, func(item *tree.Node) (string, *tree.Node) {
		return names.Label(item.Get("hosts", "0").String() + item.Get("hosts").String()), item
	})
}

func egressPortsOfList(n *tree.Node) *tree.Node {
	return byName(n, func(item *tree.Node) (string, *tree.Node) {
		if number := item.Get("number"); number != nil { // as Istio calls it
			item = item.Without("number").With(number.Under("port"))
		}
		switch number := item.String() + item.Get("port").String(); number {
		case "443":
			return "https", item
		case "80":
			return "http", item
		default:
			return names.Label("tcp-" + number), item
		}
	})
}

// byName turns a list into a mapping, by each item's `name` or else the name that describe gives it.
func byName(n *tree.Node, describe func(*tree.Node) (string, *tree.Node)) *tree.Node {
	var entries []tree.Entry
	seen := map[string]bool{}
	for _, item := range n.Items {
		name, item := describe(item)
		if own := item.Get("name").String(); own != "" {
			name, item = own, item.Without("name")
		}
		if name == "" || seen[name] {
			return nil
		}
		seen[name] = true
		entries = append(entries, item.Under(name))
	}
	return tree.NewMapping(n.Place, entries...)
}
