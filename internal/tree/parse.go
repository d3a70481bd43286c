package tree

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/berth/berth/diag"
)

// Parse reads the YAML or JSON documents of a file, leaving out empty ones. After a mistake that leaves
// the structure known, such as a duplicate key, it returns the documents beside the findings.
func Parse(file *File) ([]*Node, diag.List) {
	p := &parser{file: file, anchored: map[*yaml.Node]*subtree{}}
	if hasTooManyNodes(file.Text) {
		p.stop(file.At(1, 1), tooManyNodes, "split the file")
		return nil, p.findings()
	}
	loader, err := yaml.NewLoader(strings.NewReader(joinSurrogates(p.shieldVariables())))
	var documents []*Node
	for err == nil && !p.stopped {
		var document yaml.Node
		if err = loader.Load(&document); err != nil {
			break
		}
		root := &document
		if root.Kind == yaml.DocumentNode && len(root.Content) == 1 {
			root = root.Content[0]
		}
		if n := p.node(root, 1); n.IsSet() {
			documents = append(documents, n)
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		p.syntaxError(err)
	}
	if p.stopped {
		if file.MayHoldSecrets() {
			file.HideAll()
		}
		return nil, p.findings()
	}
	for _, document := range documents {
		HideSecrets(document)
	}
	return documents, p.findings()
}

var (
	tooManyNodes = fmt.Sprintf("the file is past the limit of %d million nodes after aliases", MaxNodes/1_000_000)
	tooDeep      = fmt.Sprintf("the file is past the limit of %d levels deep", MaxDepth)
)

type parser struct {
	file     *File
	shielded bool
	anchored map[*yaml.Node]*subtree // nil while the anchor is being read
	weight   int
	deepest  int
	stopped  bool
	mistakes []mistake
}

type subtree struct {
	node           *Node
	weight, height int
}

// mistake holds a place and not yet its line, which may turn out to have a secret in it.
type mistake struct {
	at            Place
	message, cure string
}

func (p *parser) fail(at Place, message, cure string) {
	p.mistakes = append(p.mistakes, mistake{at, message, cure})
}

func (p *parser) stop(at Place, message, cure string) {
	if !p.stopped {
		p.fail(at, message, cure)
	}
	p.stopped = true
}

func (p *parser) findings() diag.List {
	var list diag.List
	for _, m := range p.mistakes {
		list = append(list, diag.Finding{Position: m.at.Position(), Message: m.message, Cure: m.cure})
	}
	return list
}

// YAML would take the braces of `{tag: ${{ version }}}` for its own, so two private-use characters
// stand in for them while it parses. Columns stay as they are.
const openBrace, closeBrace = "\uf8f0", "\uf8f1"

var (
	variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{\{(\pZ*[\w.-]+\pZ*)\}\}`) })
	unshield = strings.NewReplacer(openBrace, "{", closeBrace, "}")
)

func (p *parser) shieldVariables() string {
	text := p.file.Text
	p.shielded = strings.Contains(text, "${{") && !strings.ContainsAny(text, openBrace+closeBrace)
	if !p.shielded {
		return text
	}
	return variable().ReplaceAllString(text, "$$"+openBrace+openBrace+"${1}"+closeBrace+closeBrace)
}

var escape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`) })

// joinSurrogates rewrites the one thing in JSON that is not YAML: a character escaped in two halves.
func joinSurrogates(text string) string {
	if !strings.Contains(text, `\ud`) && !strings.Contains(text, `\uD`) || !json.Valid([]byte(text)) {
		return text
	}
	return escape().ReplaceAllStringFunc(text, func(escaped string) string {
		var character string
		if len(escaped) < len(`\ud800\udc00`) || json.Unmarshal([]byte(`"`+escaped+`"`), &character) != nil {
			return escaped
		}
		return character
	})
}

func (p *parser) text(y *yaml.Node) string {
	if p.shielded && strings.Contains(y.Value, openBrace) {
		return unshield.Replace(y.Value)
	}
	return y.Value
}

// spend counts nodes against the limits, and reports whether to go on.
func (p *parser) spend(at Place, weight, depth int) bool {
	p.weight, p.deepest = p.weight+weight, max(p.deepest, depth)
	if p.weight > MaxNodes {
		p.stop(at, tooManyNodes, "use fewer aliases, or split the file")
	} else if depth > MaxDepth {
		p.stop(at, tooDeep, "nest it less")
	}
	return !p.stopped
}

func (p *parser) node(y *yaml.Node, depth int) *Node {
	at := p.file.At(y.Line, y.Column)
	if y.Kind == yaml.AliasNode {
		target := p.anchored[y.Alias]
		if target == nil {
			p.stop(at, "the alias refers to a value that contains it, or to a key", "give the anchor to a value outside")
		} else if p.spend(at, target.weight, depth+target.height) {
			return target.node
		}
		return &Node{Place: at, Kind: Invalid}
	}
	if y.Anchor == "" {
		return p.value(y, at, depth)
	}
	weight, deepest := p.weight, p.deepest
	p.deepest = depth
	n := p.value(y, at, depth)
	p.anchored[y] = &subtree{n, p.weight - weight, p.deepest - depth}
	p.deepest = max(p.deepest, deepest)
	return n
}

func (p *parser) value(y *yaml.Node, at Place, depth int) *Node {
	if !p.spend(at, textWeight(y.Value), depth) {
		return &Node{Place: at, Kind: Invalid}
	}
	tagged := y.Style&yaml.TaggedStyle != 0
	if tagged && !strings.HasPrefix(y.Tag, "!!") || y.Anchor != "" && y.Kind == yaml.ScalarNode && y.Value == "" && y.Style == 0 {
		p.file.hideFrom(at.Line, at.Column+1)
		p.fail(at, "YAML reads a value that starts with ! or & as a tag or an anchor", "put it in quotes")
		return &Node{Place: at, Kind: Invalid}
	}
	switch y.Kind {
	case yaml.MappingNode:
		return p.mapping(y, at, depth)
	case yaml.SequenceNode:
		items := make([]*Node, len(y.Content))
		for i, item := range y.Content {
			items[i] = p.node(item, depth+1)
		}
		return NewList(at, items...)
	}
	n := &Node{Place: at, Kind: Scalar, Text: p.text(y), Plain: y.Style == 0 || tagged && y.Tag != "!!str" && y.Tag != "!!binary"}
	switch n.Text {
	case "", "~", "null", "Null", "NULL":
		if n.Plain {
			n.Kind = Null
		}
	}
	return n
}

func (p *parser) mapping(y *yaml.Node, at Place, depth int) *Node {
	entries := make([]Entry, 0, len(y.Content)/2)
	lines := make(map[string]int32, len(y.Content)/2)
	var merged []*Node
	for i := 0; i+1 < len(y.Content) && !p.stopped; i += 2 {
		key, value := p.node(y.Content[i], depth), p.node(y.Content[i+1], depth+1)
		keyAt := p.file.At(y.Content[i].Line, y.Content[i].Column)
		switch line, seen := lines[key.Text]; {
		case key.Kind == Invalid:
		case key.Kind == Mapping || key.Kind == List:
			p.fail(keyAt, "a key must be text", "write a variable as ${{ name }}, and put other braces in quotes")
		case key.Text == "<<" && key.Plain && value.Kind == List:
			merged = append(merged, value.Items...)
		case key.Text == "<<" && key.Plain:
			merged = append(merged, value)
		case seen:
			p.fail(keyAt, fmt.Sprintf("duplicate key %q, first on line %d", key.Text, line), "keep one of them")
			HideSecrets(NewMapping(at, value.Under(key.Text)))
			if p.file.MayHoldSecrets() {
				hide(value)
			}
		default:
			lines[key.Text] = keyAt.Line
			entries = append(entries, Entry{Place: keyAt, Key: key.Text, Value: value})
		}
	}
	for _, source := range merged {
		if source.Kind != Mapping && source.Kind != Invalid {
			p.fail(at, "<< merges mappings, and this is "+source.Kind.String(), "write <<: *name, with &name on a mapping")
		}
		for _, e := range source.Entries {
			if _, seen := lines[e.Key]; !seen {
				lines[e.Key] = e.Line
				entries = append(entries, e)
			}
		}
	}
	return NewMapping(at, entries...)
}
