package limits

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/berth/berth/test/internal/program"
)

const (
	memory, operand, digits = "96 MiB", "16 MiB for one value", "100000 digits"
	tokens, steps           = "1 million tokens", "10 million steps"
	deepSyntax, deepValue   = "10000 levels for one expression", "10000 levels for one value"

	text = "s = 'x' * 10000000\n"
	// Small values that print as terabytes, and one that nests without end.
	wideList  = "a = ['x' * 1000]\nfor i in range(40): a = [a, a]\n"
	wideTuple = "a = ('x' * 1000,)\nfor i in range(40): a = (a, a)\n"
	deepTuple = "a = ()\nfor i in range(500000): a = (a,)\n"
)

func hoard(expr string) string { return "all = []\nwhile True: all.append(" + expr + ")" }

func calls(depth int) string {
	var script strings.Builder
	for i := range depth {
		fmt.Fprintf(&script, "def f%d(): f%d()\n", i, i+1)
	}
	return script.String() + fmt.Sprintf("def f%d(): pass\nf0()", depth)
}

func TestScriptsAreRefusedWithinAGibibyte(t *testing.T) {
	berth, err := program.Current(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	repeat := strings.Repeat
	for name, c := range map[string]struct{ script, limit string }{
		"long sum":        {"n = 1" + repeat("+1", 4_000_000), tokens},
		"long list":       {"n = [" + repeat("1,", 8_000_000) + "]", tokens},
		"deep sum":        {"n = 1" + repeat("+1", 240_000), deepSyntax},
		"deep attribute":  {"n = ''" + repeat(".a", 200_000), deepSyntax},
		"deep call":       {"n = str" + repeat("()", 300_000), deepSyntax},
		"deep target":     {"n" + repeat("[0]", 200_000) + " = 1", deepSyntax},
		"many elifs":      {"if 1: pass\n" + repeat("elif 1: pass\n", 100_000), deepSyntax},
		"many clauses":    {"n = [1 for a in [1]" + repeat(" if 1", 200_000) + "]", deepSyntax},
		"many ifs":        {repeat("if 1: n = 1\n", 140_000) + "range(1 << 30)", steps},
		"many operators":  {repeat("n = [1] + [1]\n", 76_000) + "range(1 << 30)", steps},
		"many lists":      {"n = [" + repeat("[],", 330_000) + "]\nrange(1 << 30)", steps},
		"many numbers":    {"n = [" + repeat("1,", 990_000) + "]\nrange(1 << 30)", steps},
		"long number":     {"n = " + repeat("9", 8_000_000), digits},
		"number of text":  {"int('9' * 10000000)", digits},
		"deep calls":      {calls(50_000), "10000 calls"},
		"join":            {text + "','.join([s] * 1000)", memory},
		"join by getattr": {text + "getattr(s, 'join')(['a'] * 1000)", memory},
		"join as a key":   {text + "sorted([[s] * 1000], key = ''.join)", memory},
		"replace":         {text + "s.replace('', s)", memory},
		"format":          {text + "('{0}' * 1000).format(s)", memory},
		"interpolation":   {text + "'%(s)s' * 1000 % {'s': s}", memory},
		"%= of an item":   {text + "d = ['%s' * 1000]\nd[0] %= (s,) * 1000", memory},
		"separator":       {text + "print(sep = s, *range(1000))", memory},
		"split":           {text + "s.split('x')", memory},
		"rsplit":          {"'a'.rsplit(None, 1 << 40)", memory},
		"splitlines":      {"('\\n' * 16000000).splitlines()", memory},
		"list of a view":  {text + "list(s.codepoints())", memory},
		"+= of a range":   {"a = []\na += range(10000000)", memory},
		"spread":          {"max(*range(10000000))", memory},
		"set":             {"set(range(10000000))", memory},
		"union":           {"set().union(*[range(i << 20, (i + 1) << 20) for i in range(100)])", memory},
		"zip":             {"zip(*[range(1000000)] * 1000)", memory},
		"enumerate":       {"enumerate(range(5000000))", memory},
		"str":             {wideList + "str(a)", memory},
		"fail":            {wideList + "fail(a)", memory},
		"str of pairs":    {"a = []\nfor i in range(60): a = [a, a]\nstr(a)", memory},
		"fail of pairs":   {"a = 1\nfor i in range(60): a = [a, a]\nfail(a)", memory},
		"wide key":        {wideTuple + "{}[a]", memory},
		"wide member":     {wideTuple + "set([a])", memory},
		"deep str":        {"a = []\nfor i in range(500000): a = [a]\n'%s' % a", deepValue},
		"deep key":        {deepTuple + "{a: 1}", deepValue},
		"deep pair":       {deepTuple + "dict([(a, 1)])", deepValue},
		"deep lookup":     {deepTuple + "a in {}", deepValue},
		"doubling":        {"a = [1]\nwhile True: a.extend(a)", memory},
		"repeat":          {"'x' * 1000000000", operand},
		"texts":           {text + hoard("s + 'y'"), memory},
		"long texts":      {text + hoard("''.join([s] * 4)"), memory},
		"parts of texts":  {text + hoard("s.upper()[:1]"), memory},
		"slices":          {"a = [1] * 1000000\n" + hoard("a[1:]"), memory},
		"rows":            {hoard("zip(range(100000))[0]"), memory},
		"numbers":         {"n = int('9' * 90000)\n" + hoard("-n"), memory},
		"dicts":           {hoard("{}"), memory},
		"arguments":       {"def f(**k): return k\n" + hoard("f()"), memory},
		"entries":         {"d = {}\nfor i in range(10000000): d[i] = i", memory + "|" + steps},
		"comprehension":   {"[{} for i in range(10000000)]", memory},
		"dict of a loop":  {"{i: i for i in range(10000000)}", memory},
		"sort keys":       {text + "sorted(range(1000), key = lambda i: s + 'y')", memory},
		"description":     {"service('a', args = range(10000000))", memory},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "berth.star"), []byte(c.script), 0o600); err != nil {
				t.Fatal(err)
			}
			cmd := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -d 1048576 && exec "$0" check`, berth)
			cmd.Dir = dir
			output, _ := cmd.CombinedOutput()
			// On a machine that is busy enough, the time runs out first.
			if !regexp.MustCompile(`berth\.star:\d+:\d+.*past its budget of (10s|` + c.limit + `)`).Match(output) {
				t.Errorf("want the line and %q, got\n%.600s", c.limit, output)
			}
		})
	}
}
