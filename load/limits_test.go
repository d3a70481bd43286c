package load_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/berth/berth/load"
	"github.com/berth/berth/render"
)

func lines(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i) + "\n")
	}
	return text.String()
}

// pastALimit is input that must be refused, and the words that name its limit.
func pastALimit() []struct{ name, archive, want string } {
	return []struct{ name, archive, want string }{
		{"size", "name: a\n#" + strings.Repeat("x", 16<<20), "limit of 16 MiB"},
		{"depth", "x-a: " + strings.Repeat("[", 101) + strings.Repeat("]", 101), "limit of 100 levels"},
		{"great depth", "x-a: " + strings.Repeat("[", 1<<20), "limit of 100 levels"},
		{"depth by aliases", "x-0: &a0 a\n" + lines(110, func(i int) string { return fmt.Sprintf("x-%d: &a%[1]d [*a%d]", i+1, i) }), "limit of 100 levels"},
		{"alias bomb", "x-0: &a0 [a, a]\n" + lines(40, func(i int) string { return fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i) }), "2 million nodes"},
		{"alias of itself", "x-a: &a [*a]", "contains it"},
		{"many nodes", "x-a: [" + strings.Repeat("a,", 8_000_000) + "]", "2 million nodes"},
		{"variable bomb", "name: '${{ v40 }}'\nvars:\n  v0: xx\n" + lines(40, func(i int) string { return fmt.Sprintf("  v%d: ${{ v%d }}${{ v%[2]d }}", i+1, i) }), "2 million nodes"},
		{"include fan", "-- berth.yaml --\ninclude: [0.yaml]\n-- 40.yaml --\n" + lines(40, func(i int) string { return fmt.Sprintf("-- %d.yaml --\ninclude: [%d.yaml, %[2]d.yaml]", i, i+1) }), "2 million nodes"},
		{"profile fan", "services: {a: {use: p0}}\nprofiles:\n  p40: {}\n" + lines(40, func(i int) string { return fmt.Sprintf("  p%d: {use: [p%d, p%[2]d]}", i, i+1) }), "over all workloads"},
		{"workloads", "name: a\nservices:\n" + lines(10_001, func(i int) string { return fmt.Sprintf("  s%d: {image: a}", i) }), "limit of 10000"},
		{"endless script", "-- berth.star --\nwhile True:\n    pass", "budget of 10 million steps"},
		{"script of workloads", "-- berth.star --\nfor i in range(1000000):\n    service('s%d' % i)", "limit of 10000"},
		{"script of a list in itself", "-- berth.star --\na = []\na.append(a)\nservice('a', args = a)", "limit of 100 levels"},
		{"script that repeats text", "-- berth.star --\ns = 'x' * 1000000000", "16 MiB for one value"},
		{"script that repeats a list", "-- berth.star --\nn = 500000000\nn *= [1]", "16 MiB for one value"},
		{"script that squares", "-- berth.star --\nn = 3\nwhile True:\n    n = n * n", "16 MiB for one value"},
		{"script that lists a range", "-- berth.star --\nlist(range(1000000000))", "budget of 10 million steps"},
		{"script that doubles", "-- berth.star --\ns = 'x'\nwhile True:\n    s += s", "16 MiB for one value"},
		{"script of one long sum", "-- berth.star --\nn = 1" + strings.Repeat("+1", 4_000_000), "berth.star:1:500004: the script is past its budget of 1 million tokens"},
		{"script of one deep sum", "-- berth.star --\n\nn = 1" + strings.Repeat("+1", 20_000), "berth.star:2:"},
		{"script that joins", "-- berth.star --\ns = 'x' * 1000000\ns.join(s.elems())", "berth.star:2:7: the script is past its budget of 96 MiB"},
		{"script that replaces", "-- berth.star --\ns = 'x' * 1000000\ns.replace('x', s)", "make fewer or smaller values"},
		{"script of a dict in itself", "-- berth.star --\nd = {'a': 0}\nd.update(a = d, **{str(i): i for i in range(100000)})\nservice('a', env = d)", "budget of 96 MiB"},
		// Digits are slow to write, so texts fill most of the budget. On a busy machine the time would run out first.
		{"script of long numbers", "-- berth.star --\nheld = ['x' * 10000000 for i in range(9)]\nservice('a', args = [int('9' * 10000)] * 2000)", "berth.star:2:8: service: the script is past its budget of 96 MiB"},
		{"module that cannot be frozen", "-- berth.star --\nload('a.star', 'a')\n-- a.star --\ndef f():\n    def g(): return g\n    return g\na = f()", "10000 levels for one value"},
		{"script that hoards", "-- berth.star --\nall = []\nwhile True:\n    all.append('x' * 100000)", "budget of 96 MiB"},
	}
}

func TestLimits(t *testing.T) {
	for _, test := range pastALimit() {
		t.Run(test.name, func(t *testing.T) {
			_, err := load.File(t.Context(), folder(t, test.archive), load.Options{})
			wantError(t, err, test.want)
		})
	}
}

func BenchmarkRefusal(b *testing.B) {
	for _, test := range pastALimit() {
		b.Run(test.name, func(b *testing.B) {
			dir := folder(b, test.archive)
			b.ReportAllocs()
			for b.Loop() {
				_, err := load.File(b.Context(), dir, load.Options{})
				wantError(b, err, test.want)
			}
		})
	}
}

func TestLongTextIsNotCountedAsNodes(t *testing.T) {
	t.Parallel()
	commas := strings.Repeat("[a, b: c, - d,", 400_000)
	mustLoad(t, folder(t, fmt.Sprintf("name: a\nx-block: |\n  %s\nx-quoted: &q '%[1]s'\n", commas)), load.Options{})
}

// FuzzLoad holds that no input panics, and that what loads renders or is refused with findings.
func FuzzLoad(f *testing.F) {
	seeds, _ := filepath.Glob("../render/testdata/keys/*.yaml")
	examples, _ := filepath.Glob("../examples/*/berth.yaml")
	for _, path := range append(seeds, examples...) {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		// A secret's slow hash would leave the fuzzer few runs.
		f.Add(strings.ReplaceAll(string(data), "\nsecrets:", "\nx-secrets:"))
	}
	f.Add("x-a: &a {image: a, <<: {port: 1}}\nname: a\nvars: {v: '${{ stage }}'}\nprofiles: {p: *a}\nservices: {a: {use: p, host: {tls: y}}}")
	f.Fuzz(func(t *testing.T, description string) {
		app, err := load.Bytes(t.Context(), "berth.yaml", []byte(description), load.Options{})
		if (app == nil) == (err == nil) {
			t.Fatalf("got %v and %v", app, err)
		}
		if app != nil {
			if result, err := render.App(app); (result == nil) == (err == nil) {
				t.Fatalf("got %v and %v", result, err)
			}
		}
	})
}
