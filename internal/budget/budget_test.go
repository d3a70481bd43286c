package budget_test

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/berth/berth/internal/budget"
)

var options = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true}

// run runs a script as a module, with some functions of the test's own.
func run(script string, predeclared starlark.StringDict) (starlark.StringDict, uint64, error) {
	thread := &starlark.Thread{Print: func(*starlark.Thread, string) {}}
	meter := budget.New(thread)
	var globals starlark.StringDict
	ended, err := meter.Run(never, func() (err error) {
		globals, err = execute(meter, thread, script, predeclared)
		return err
	})
	if !ended {
		return nil, 0, err
	}
	return globals, thread.Steps, err
}

func never() error { return nil }

func execute(meter *budget.Meter, thread *starlark.Thread, script string, predeclared starlark.StringDict) (starlark.StringDict, error) {
	file, err := meter.Parse(options, "a.star", script)
	if err != nil {
		return nil, err
	}
	names := meter.Hooks()
	for name, value := range predeclared {
		names[name] = value
	}
	program, err := starlark.FileProgram(file, names.Has)
	if err != nil {
		return nil, err
	}
	globals, err := program.Init(thread, names)
	if err == nil {
		err = budget.Freeze(globals)
	}
	return globals, err
}

func outcome(globals starlark.StringDict, err error) string {
	if failure, ok := errors.AsType[*starlark.EvalError](err); ok {
		for depth := range failure.CallStack {
			if at := failure.CallStack.At(depth).Pos; at.Filename() == "a.star" {
				return fmt.Sprintf("%s: %s", at, failure.Msg)
			}
		}
	}
	return fmt.Sprint(globals["x"], err)
}

func TestAScriptMeansWhatItDoesWithoutABudget(t *testing.T) {
	for _, script := range []string{
		"x = [1 + 2 * 3 - 4, 7 // 2, 7 / 2, 7 % 4, 1 << 70, (1 << 70) >> 3, 6 & 3, 6 | 3, 6 ^ 3, -(1 + 1), ~(1 + 1), not 1, 2 * [1], 'a' + 'b']",
		"a = [1]\nb = a\na += (2,)\na += range(2)\na += a\nc = a + [3]\na *= 2\nx = a, b, c",
		"a = {1: 2}\nb = a\na |= {3: 4}\na |= a\ns = set([1])\nt = s\ns |= set([2])\nx = b, a | {5: 6}, s, t",
		"calls = []\nd = {'k': '%s!'}\ndef f(v):\n    calls.append(v)\n    return v\nf(d)[f('k')] %= f(1)\nn = [9]\nn[0] <<= 2\n(n[0]) >>= 1\nm = 9\nm %= 4\nx = d, calls, n, m",
		"x = '%s %r %d %% %x %f' % ('a', 'b', 1, 255, 1e30), '%(a)s%(a)r' % {'a': 'b'}, '%s' % [1], '%s' % {}",
		"x = '{} {!r} {{}}'.format(1, 'a'), '{1}{0}{a}'.format(1, 2, a = [3]), ', '.join({'a': 1, 'b': 2}), 'aaa'.replace('a', 'bb', 2)",
		"x = 'a b c'.split(), 'a,b,c'.rsplit(',', 1), ' a b '.rsplit(None, 1), 'a\\nb'.splitlines(), 'abc'[::-1], [1, 2, 3][1:], (1, 2)[::2]",
		"def f(a, b = [1], *c, d, **e):\n    'doc'\n    return a, b, c, d, e\ng = lambda *a, **k: (a, k)\nx = f(1, *[2, 3], **{'d': 4, 'z': 5}), g(1, z = 2)",
		"x = [(a, [b for b in range(a)]) for a in range(3) if a], {k: v for k, v in zip('ab'.elems(), [1, 2])}, list(enumerate('ab'.codepoints()))",
		"d = {}\nd[1], [d[(2, 3)], y] = 1, (2, 3)\nfor d['i'] in [1, 2]: pass\nd[1] += 1\nx = d, (2, 3) in d, 4 not in d, d.items(), d.get((2, 3)), dict([(1, 2)], a = 3)",
		"a = [1]\na.append(a)\nx = str(a), repr('a'), str(str), str('a'.join), type([].append), getattr('-', 'join')(['a', 'b']), sorted([2, 10], key = str), zip()",
		"x = set(['a'] * 1000000), len(('x' * 10000000).replace('x', 'yy')), len(','.join(['x' * 1000] * 20000))",
		"x = 1" + strings.Repeat(" + 1", 5000),
		"x = '#' + \"'\" + '''\n\\''' ''' # '\n",
		"x = 1 + 'a'", "x = {} * 2", "x = 1 << -1", "x = '%d' % 'a'", "x = '%s %s' % 1", "x = '%(a' % {}", "x = '{0}{'.format()", "x = ','.join([1])", "x = ','.join()",
		"x = {}[(1, 2)]", "x = {[]: 1}", "x = {1: 1, 1: 2}", "x = [].jion", "x = (1).join", "x = list(1)", "x = dict([1])", "x = set([[]])", "x = len(*1)",
		"x = zip(1)", "x = enumerate()", "x = ()\nx[0] = 1", "x = 1\nx.a += 1", "fail('a', 1, sep = '-')", "x = y", "f() = 1", "x = len(a = 1, [1])",
	} {
		thread := &starlark.Thread{}
		want := outcome(starlark.ExecFileOptions(options, thread, "a.star", script, nil))
		globals, _, err := run(script, nil)
		if got := outcome(globals, err); got != want {
			t.Errorf("%.200s\n got %.500s\nwant %.500s", script, got, want)
		}
	}
}

func TestHooksCostNoSteps(t *testing.T) {
	const script = "d = {}\nfor i in range(1000):\n    d[i] = ['%d' % j for j in (i + 1, -i)][1:]\n    d[i] += ['a'.upper()]"
	plain := &starlark.Thread{}
	if _, err := starlark.ExecFileOptions(options, plain, "a.star", script, nil); err != nil {
		t.Fatal(err)
	}
	if _, steps, err := run(script, nil); err != nil || steps > plain.Steps {
		t.Errorf("got %d steps and %v, want at most %d", steps, err, plain.Steps)
	}
}

func TestOnlyAScriptsOwnMemoryCounts(t *testing.T) {
	var others []byte
	grow := starlark.NewBuiltin("grow", func(*starlark.Thread, *starlark.Builtin, starlark.Tuple, []starlark.Tuple) (starlark.Value, error) {
		others = make([]byte, 200<<20)
		return starlark.None, nil
	})
	// It makes more than its budget, and holds a third of it.
	const script = `
grow()
held = ['x' * 1000000 for i in range(30)]
for i in range(120):
    s = held[0] + 'y'
same = [str(held[0]) + '' for i in range(200)]
`
	if _, _, err := run(script, starlark.StringDict{"grow": grow}); err != nil {
		t.Error(err)
	}
	runtime.KeepAlive(others)
}
