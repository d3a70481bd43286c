package load_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/berth/berth/load"
)

func TestALongFailureIsCutShort(t *testing.T) {
	t.Parallel()
	options := load.Options{Vars: map[string]string{"token": "hunter2-0123456789"}}
	for script, want := range map[string]string{
		`fail("a" * 10000000)`:                           "berth.star:1:5: fail: aaa",
		`{}["a" * 10000000]`:                             `aaa" not in dict`,
		`fail("a" + "é" * 10000)`:                        "bytes more",
		`int("z" * 10000)`:                               "bytes more",
		strings.Repeat("a", 100_000):                     "undefined: aaa",
		`fail("." * 1484 + vars["token"] + "." * 10000)`: "bytes more",
	} {
		_, err := load.File(t.Context(), folder(t, "-- berth.star --\n"+script), options)
		if wantError(t, err, want); err == nil {
			continue
		}
		if text := err.Error(); len(text) > 3000 || !utf8.ValidString(text) || strings.Contains(text, "hunter2") {
			t.Errorf("%.50s: got %d bytes: %.3000s", script, len(text), text)
		}
	}
}
