// Package yamlout prints JSON values as YAML, in the layout that people write manifests in.
//
// It exists because printing was most of the time of a large render with the general libraries.
// It quotes any text that YAML 1.1 or 1.2 could read as something else.
package yamlout

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Append appends one document, which is made of the values that encoding/json knows and int64.
func Append(out []byte, document map[string]any) []byte {
	if len(document) == 0 {
		return append(out, "{}\n"...)
	}
	return appendMapping(out, document, 0, false)
}

// rank puts first the keys that say what the rest is about.
func rank(key string) int {
	switch key {
	case "apiVersion":
		return -5
	case "kind":
		return -4
	case "name":
		return -3
	case "namespace", "image":
		return -2
	case "metadata":
		return -1
	}
	return 0
}

func compareKeys(a, b string) int {
	if order := rank(a) - rank(b); order != 0 {
		return order
	}
	return strings.Compare(a, b)
}

// appendMapping writes a mapping that has entries. With inline, its first line is already indented.
func appendMapping(out []byte, mapping map[string]any, indent int, inline bool) []byte {
	const longestSimpleKey = 1000
	var room [16]string
	keys := room[:0]
	for key := range mapping {
		keys = append(keys, key)
	}
	slices.SortFunc(keys, compareKeys)
	for i, key := range keys {
		if i > 0 || !inline {
			out = appendSpaces(out, indent)
		}
		start := len(out)
		if out = AppendText(out, key); len(out)-start > longestSimpleKey {
			out = appendSpaces(append(slices.Insert(out, start, '?', ' '), '\n'), indent)
		}
		out = appendValue(append(out, ':'), mapping[key], indent, false)
	}
	return out
}

// appendValue writes what follows a key's colon or an item's dash, which stand at indent.
func appendValue(out []byte, value any, indent int, isItem bool) []byte {
	switch value := value.(type) {
	case map[string]any:
		switch {
		case len(value) == 0:
			return append(out, " {}\n"...)
		case isItem:
			return appendMapping(append(out, ' '), value, indent+2, true)
		}
		return appendMapping(append(out, '\n'), value, indent+2, false)
	case []any:
		if len(value) == 0 {
			return append(out, " []\n"...)
		}
		if out = append(out, '\n'); isItem {
			indent += 2
		}
		for _, item := range value {
			out = appendValue(append(appendSpaces(out, indent), '-'), item, indent, true)
		}
		return out
	case string:
		if fitsBlock(value) {
			return appendBlock(out, value, indent+2)
		}
		out = AppendText(append(out, ' '), value)
	case int64:
		out = strconv.AppendInt(append(out, ' '), value, 10)
	case float64:
		out = strconv.AppendFloat(append(out, ' '), value, 'f', -1, 64)
	case nil:
		out = append(out, " null"...)
	default:
		out = fmt.Append(append(out, ' '), value)
	}
	return append(out, '\n')
}

func appendSpaces(out []byte, n int) []byte {
	for range n {
		out = append(out, ' ')
	}
	return out
}

// AppendText appends text as a scalar of one line, in quotes if it needs them.
func AppendText(out []byte, text string) []byte {
	if isPlain(text) {
		return append(out, text...)
	}
	// Go's escapes are all YAML's too, but for \x, which in YAML is a character and not a byte.
	return strconv.AppendQuote(out, strings.ToValidUTF8(text, "\uFFFD"))
}

func isPlain(text string) bool {
	if text == "" || text[len(text)-1] == ':' || text[len(text)-1] == ' ' {
		return false
	}
	for i := range len(text) {
		switch c := text[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', c == '/', c == '_', c == '$':
		case '0' <= c && c <= '9':
			if i == 0 && !isQuantity(text) {
				return false
			}
		case c == '-' && i == 0:
			if len(text) < 3 || text[1] != '-' || text[2] == '-' || text[2] == ' ' {
				return false
			}
		case i == 0, c < ' ', c > '~', c == '#', c == ':' && text[i+1] == ' ':
			return false
		}
	}
	if len(text) > len("false") {
		return true
	}
	switch strings.ToLower(text) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null":
		return false
	}
	return text[0] != '_'
}

// isQuantity reports whether text is digits and a unit, the one kind of text that starts with a digit
// and is surely no number, date or time.
func isQuantity(text string) bool {
	switch strings.TrimLeft(text, "0123456789") {
	case "m", "s", "%", "Ki", "Mi", "Gi", "Ti", "M", "G":
		return true
	}
	return false
}

// fitsBlock reports whether text has several lines and a literal block would keep every byte of it.
func fitsBlock(text string) bool {
	if !strings.Contains(text, "\n") || strings.ContainsAny(text[:1], " \t\n") || strings.HasSuffix(text, "\n\n") || !utf8.ValidString(text) {
		return false
	}
	for line := range strings.Lines(text) {
		if line != "\n" && strings.TrimSpace(line) == "" {
			return false
		}
	}
	return !strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) })
}

func appendBlock(out []byte, text string, indent int) []byte {
	text, endsLine := strings.CutSuffix(text, "\n")
	if out = append(out, " |"...); !endsLine {
		out = append(out, '-')
	}
	for line := range strings.SplitSeq(text, "\n") {
		if out = append(out, '\n'); line != "" {
			out = append(appendSpaces(out, indent), line...)
		}
	}
	return append(out, '\n')
}
