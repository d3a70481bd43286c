package ui

import (
	"errors"
	"strconv"
	"strings"

	"github.com/berth/berth/diag"
	"github.com/berth/berth/internal/redact"
	"github.com/berth/berth/release"
)

// Error prints why a command failed.
func (c *Console) Error(err error) {
	var findings diag.List
	var blocked *release.BlockedError
	switch {
	case errors.As(err, &findings):
		c.Findings(findings)
	case errors.As(err, &blocked):
		c.Findings(findingsOf(blocked.Problems, false))
	default:
		first, rest, _ := strings.Cut(strings.TrimSpace(err.Error()), "\n")
		lines := c.err.prose(2, red.of("✗ "), plain.of(first))
		for text := range strings.Lines(rest) {
			lines = append(lines, line{plain.of("  " + strings.TrimRight(text, "\n"))})
		}
		c.tell("error", err.Error(), lines)
		c.annotate("error", diag.Position{}, err.Error())
	}
}

// Findings prints errors and warnings on standard error, each with its line and its cure.
func (c *Console) Findings(findings diag.List) {
	for _, f := range findings {
		f.Message = redact.Shorten(f.Message) // it may quote a value of any size
		c.tell(levelOf(f), f.Error(), c.err.finding(f))
		c.annotate(levelOf(f), f.Position, f.Message, f.Cure)
	}
}

func levelOf(f diag.Finding) string {
	if f.Warning {
		return "warning"
	}
	return "error"
}

func findingsOf(problems []release.Problem, warning bool) diag.List {
	findings := make(diag.List, len(problems))
	for i, p := range problems {
		findings[i] = diag.Finding{Code: p.Code, Position: p.Position, Message: p.Message, Cure: p.Cure, Remedy: p.Remedy, Warning: warning}
		if p.Object.Kind != "" {
			findings[i].Message = p.Object.String() + ": " + p.Message
		}
	}
	return findings
}

// finding lays a finding out as compilers do, so that editors can jump to it.
func (s *stream) finding(f diag.Finding) []line {
	accent, head := red, line{}
	if where := f.Position.String(); where != "" && where != "." {
		head = line{bold.of(where + ": ")}
	} else if !f.Warning {
		head = line{red.of("✗ ")}
	}
	if f.Warning {
		accent, head = yellow, append(head, yellow.of("warning: "))
	}
	lines := s.prose(2, append(head, plain.of(f.Message))...)
	lines = append(lines, s.excerpt(f.Position, accent)...)
	return append(lines, s.cure(f.Cure)...)
}

// excerpt returns a position's line, with a caret under its column.
func (s *stream) excerpt(at diag.Position, accent style) []line {
	if strings.TrimSpace(at.Text) == "" {
		return nil
	}
	number := "  " + strconv.Itoa(at.Line)
	// A tab is shown, since it may be the mistake, and as one column, so that the caret lines up.
	text := []rune(strings.ReplaceAll(at.Text, "\t", "⇥"))
	column := at.Column - 1
	columns := 1 << 20
	if s.size != nil {
		columns, _ = s.size()
	}
	if room := columns - len(number) - 4; column >= room && column <= len(text) && room > 20 {
		text, column = append([]rune("…"), text[column-room/2:]...), room/2+1
	}
	lines := []line{line{dim.of(number + " │ "), plain.of(string(text))}.cut(columns)}
	if column >= 0 && column <= len(text) {
		before := strings.Repeat(" ", line{plain.of(string(text[:column]))}.width())
		lines = append(lines, line{dim.of(strings.Repeat(" ", len(number)) + " │ "), plain.of(before), accent.of("^")})
	}
	return lines
}

// cure returns what to try. Lines after its first are there to be copied, so they are not broken.
func (s *stream) cure(cure string) []line {
	if cure == "" {
		return nil
	}
	first, rest, _ := strings.Cut(cure, "\n")
	lines := s.prose(4, cyan.of("  → "), plain.of(first))
	for text := range strings.Lines(rest) {
		lines = append(lines, line{plain.of("    " + strings.TrimRight(text, "\n"))})
	}
	return lines
}
