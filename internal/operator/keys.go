package operator

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/berth/berth/diag"
)

// sourceName is what positions call an App's description.
const sourceName = "App.spec"

// keys tells the key on each line of a spelled description. An App's author never sees those lines.
type keys []*key

// key is a key of a mapping, or the index of a list's item. The description itself is nil.
type key struct {
	parent  *key
	name    string
	isIndex bool
}

// String returns a path such as spec.services.api.volumes["/data"].
func (k *key) String() string {
	switch {
	case k == nil:
		return "spec"
	case k.isIndex:
		return k.parent.String() + "[" + k.name + "]"
	case k.name == "" || strings.ContainsFunc(k.name, needsQuotes):
		return k.parent.String() + "[" + strconv.Quote(k.name) + "]"
	}
	return k.parent.String() + "." + k.name
}

func needsQuotes(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-", r)
}

// isFileMode reports whether the key is the mode of a volume, which goes by its mount path.
func (k *key) isFileMode() bool {
	return k.name == "mode" && k.parent != nil && strings.HasPrefix(k.parent.name, "/") && k.parent.parent != nil && k.parent.parent.name == "volumes"
}

func (k keys) at(position diag.Position) string {
	if position.File != sourceName || position.Line < 1 || position.Line > len(k) {
		return ""
	}
	return k[position.Line-1].String()
}

var positionInText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(regexp.QuoteMeta(sourceName) + `:(\d+)(:\d+)?`)
})

// replaceLines puts keys in the place of the positions that a message mentions.
func (k keys) replaceLines(text string) string {
	return positionInText().ReplaceAllStringFunc(text, func(position string) string {
		line, _ := strconv.Atoi(positionInText().FindStringSubmatch(position)[1])
		if path := k.at(diag.Position{File: sourceName, Line: line}); path != "" {
			return path
		}
		return "spec"
	})
}

// spell writes JSON values as YAML in which each key and each item of a list begins a line.
func spell(description map[string]any) ([]byte, keys) {
	s := speller{keys: keys{nil}}
	s.value(nil, description)
	return s.text, s.keys
}

type speller struct {
	text []byte
	keys keys
}

func (s *speller) newLine(parent *key, name string, isIndex bool) *key {
	k := &key{parent, name, isIndex}
	s.text, s.keys = append(s.text, "\n "...), append(s.keys, k)
	return k
}

func (s *speller) value(at *key, value any) {
	switch value := value.(type) {
	case map[string]any:
		s.text = append(s.text, '{')
		for _, name := range slices.Sorted(maps.Keys(value)) {
			child := s.newLine(at, name, false)
			s.text = append(strconv.AppendQuoteToASCII(s.text, name), ": "...)
			s.value(child, value[name])
			s.text = append(s.text, ',')
		}
		s.text = append(s.text, '}')
	case []any:
		s.text = append(s.text, '[')
		for i, item := range value {
			s.value(s.newLine(at, strconv.Itoa(i), true), item)
			s.text = append(s.text, ',')
		}
		s.text = append(s.text, ']')
	case string:
		// JSON's own quoting leaves characters as they are that YAML refuses, or takes for line breaks.
		s.text = strconv.AppendQuoteToASCII(s.text, value)
	case int64:
		if at.isFileMode() && 0 <= value && value <= 0o777 {
			s.text = fmt.Appendf(s.text, `"%04o"`, value) // kubectl has made 420 of the 0644 that was typed
		} else {
			s.text = strconv.AppendInt(s.text, value, 10)
		}
	case float64:
		s.text = strconv.AppendFloat(s.text, value, 'f', -1, 64)
	case bool:
		s.text = strconv.AppendBool(s.text, value)
	default:
		s.text = append(s.text, "null"...)
	}
}
