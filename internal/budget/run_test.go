package budget_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.starlark.net/starlark"

	"github.com/berth/berth/internal/budget"
)

func builtin(name string, body func()) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(*starlark.Thread, *starlark.Builtin, starlark.Tuple, []starlark.Tuple) (starlark.Value, error) {
		body()
		return starlark.None, nil
	})
}

func TestAStepThatDoesNotEndIsLeftBehind(t *testing.T) {
	for want, timeout := range map[string]time.Duration{
		"a.star:3:5: the script is past its budget of 10s": time.Hour,
		"a.star:3:5: context deadline exceeded":            time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			release, thread := make(chan struct{}), &starlark.Thread{}
			meter := budget.New(thread)
			ended, err := meter.Run(ctx.Err, func() error {
				_, err := execute(meter, thread, "def f():\n    x = 1\n    wait()\n    after()\nf()", starlark.StringDict{
					"wait":  builtin("wait", func() { <-release }),
					"after": builtin("after", func() { t.Error("the script went on after its step") }),
				})
				return err
			})
			close(release)
			if refusal := budget.RefusalOf(err); ended || refusal == nil || fmt.Sprint(refusal.At, ": ", refusal) != want {
				t.Errorf("got %v and %#v, want %s", ended, err, want)
			}
		})
	}
}

func TestACanceledLoopEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		thread := &starlark.Thread{}
		meter := budget.New(thread)
		ended, err := meter.Run(never, func() error {
			_, err := execute(meter, thread, "while True: nap()", starlark.StringDict{"nap": builtin("nap", func() { time.Sleep(time.Millisecond) })})
			return err
		})
		if refusal := budget.RefusalOf(err); !ended || refusal == nil || !budget.IsOutOfTime(refusal.Message) {
			t.Errorf("got %v and %v", ended, err)
		}
	})
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.Contains(cause, "a bug") {
			t.Errorf("got %s", cause)
		}
	}()
	_, _ = budget.New(&starlark.Thread{}).Run(never, func() error { panic("a bug") })
}

func TestLongStepsAreRefused(t *testing.T) {
	const (
		wide  = "x = [1] * 100; y = [1] * 100\nfor i in range(6): x = [x] * 100; y = [y] * 100\n"
		texts = "x = ['a' * 8000000 + 'b'] * 900000\ny = 'a' * 8000000 + 'c'\n"
		child = "BERTH_TEST_LONG_STEP"
	)
	for name, script := range map[string]string{
		"equal":  wide + "x == y",
		"sorted": wide + "sorted([x, y])",
		"max":    wide + "max(x, y)",
		"in":     texts + "y in x",
		"index":  texts + "x.index(y)",
		"remove": texts + "x.remove(y)",
		"strip":  "x = 'é' * 4000000\ny = 'ü' * 4000000 + 'é'\nx.strip(y)",
	} {
		t.Run(name, func(t *testing.T) {
			// Only the end of its process stops the step.
			if os.Getenv(child) == "" {
				cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=30s")
				cmd.Env = append(os.Environ(), child+"=1", "GORACE=atexit_sleep_ms=0")
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Errorf("%v\n%.2000s", err, output)
				}
				return
			}
			thread := &starlark.Thread{}
			meter := budget.New(thread)
			meter.SetTimeLimit(200 * time.Millisecond)
			_, err := meter.Run(never, func() error {
				_, err := execute(meter, thread, script, nil)
				return err
			})
			// On a busy machine the time is up before the last line.
			refusal := budget.RefusalOf(err)
			if _, placed := errors.AsType[*starlark.EvalError](err); refusal == nil || !budget.IsOutOfTime(refusal.Message) || !placed && !refusal.At.IsValid() {
				t.Errorf("got %v", err)
			}
		})
	}
}
