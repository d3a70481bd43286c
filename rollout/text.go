package rollout

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/berth/berth/diag"
)

const (
	shownLines   = 10  // of a log, in a diagnosis
	evidenceSize = 600 // bytes in one line of a status
)

func unchanged(s string) string { return s }

// tidy makes text from the cluster short, and safe for a terminal.
func tidy(s string) string { return clip(s, evidenceSize) }

func clip(s string, size int) string {
	s = diag.Printable(s[:min(len(s), size+utf8.UTFMax)])
	if len(s) <= size {
		return s
	}
	for !utf8.RuneStart(s[size]) {
		size--
	}
	return s[:size] + "…"
}

func tidyAll(texts []string, redact func(string) string) []string {
	var out []string
	for _, text := range texts {
		if text != "" {
			out = append(out, tidy(redact(text)))
		}
	}
	return out
}

func linesOf(text string, redact func(string) string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, " \t\r\n"); line != "" {
			lines = append(lines, redact(line))
		}
	}
	return lines
}

func containsAny(s string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(s, part) {
			return true
		}
	}
	return false
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// pattern compiles an expression on first use, to keep it out of a program's start.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
