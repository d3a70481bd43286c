package diag_test

import (
	"testing"

	"github.com/berth/berth/diag"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"plain é\t\"x\"": "plain é\t\"x\"", "\x1b[2Jgone\r\n": `\x1b[2Jgone\r\n`, "\u009b\u202e": `\u009b\u202e`, "\xff": `\xff`,
	} {
		if got := diag.Printable(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestAListIsAnErrorOnlyWithMoreThanWarnings(t *testing.T) {
	at := func(line int) diag.Position { return diag.Position{File: "f", Line: line, Column: 1} }
	list := diag.List{{Position: at(10), Message: "odd", Warning: true}}
	if err := list.Err(); err != nil {
		t.Errorf("got %v", err)
	}
	wrong := diag.Finding{Position: at(9), Message: "wrong", Cure: "mend it"}
	if got, want := append(list, wrong, wrong).Err().Error(), "f:9:1: wrong; mend it\nf:10:1: warning: odd"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
