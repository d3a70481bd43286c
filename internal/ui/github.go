package ui

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/berth/berth/diag"
)

// disarmed returns a line in which GitHub's runner finds no workflow command. The runner takes one from
// a line that starts with "::" after any white space, and in an older form from "##[" anywhere.
func disarmed(text string) string {
	if strings.HasPrefix(strings.TrimLeftFunc(text, isBlank), "::") {
		text = strings.Replace(text, "::", `\::`, 1)
	}
	return strings.ReplaceAll(text, "##[", `##\[`)
}

// isBlank includes invisible characters, which the runner's comparison may pass over.
func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.In(r, unicode.Cf, unicode.Mn) }

var (
	escapeData     = strings.NewReplacer("%", "%25", "\n", "%0A", "##[", `##\[`)
	escapeProperty = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C", "##[", `##\[`)
)

// annotate marks a line of the description, if this is GitHub Actions. The level is "error" or "warning".
func (c *Console) annotate(level string, at diag.Position, paragraphs ...string) {
	if !c.err.guarded || c.machine {
		return
	}
	properties := "title=berth"
	if at.File != "" {
		properties += ",file=" + escapeProperty.Replace(diag.Printable(c.inRepository(at.File)))
	}
	if at.Line > 0 {
		properties += fmt.Sprintf(",line=%d", at.Line)
	}
	if at.Column > 0 {
		properties += fmt.Sprintf(",col=%d", at.Column)
	}
	var lines []string
	for _, paragraph := range paragraphs {
		for text := range strings.Lines(paragraph) {
			lines = append(lines, diag.Printable(strings.TrimSuffix(text, "\n")))
		}
	}
	c.write(c.err, fmt.Sprintf("::%s %s::%s\n", level, properties, escapeData.Replace(strings.Join(lines, "\n"))))
}

// inRepository returns a path as seen from the top of the checkout, whatever folder the step runs in.
func (c *Console) inRepository(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		if relative, err := filepath.Rel(c.getenv("GITHUB_WORKSPACE"), absolute); err == nil && filepath.IsLocal(relative) {
			path = relative
		}
	}
	return filepath.ToSlash(path)
}
