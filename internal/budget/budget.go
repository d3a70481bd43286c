// Package budget runs Starlark within limits on steps, time, memory and depth.
//
// The interpreter counts only steps, and one step can ask for gigabytes or recurse until the stack ends, which no Go
// program survives. So a script is rewritten to pass such steps through hooks, which measure first.
// One step can also take hours, and nothing interrupts it. So [Meter.Run] does not wait for such a step.
package budget

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

const (
	maxSteps  = 10_000_000
	maxTime   = 10 * time.Second
	maxMemory = 96 << 20
	// maxOperand bounds what * makes and what + adds.
	maxOperand = 16 << 20
	// maxDepth bounds expressions, calls and values alike.
	maxDepth  = 10_000
	maxTokens = 1_000_000
	// Reading digits and multiplying take more than linear time, so numbers stop well short of the memory.
	maxDigits     = 100_000
	maxFactorBits = 1 << 16
)

// Refusal says which limit a script is past.
type Refusal struct {
	Message, Cure string
	// At is set for a limit on the source, and for a script that was left running. Otherwise the interpreter's error has the place.
	At syntax.Position
}

func (r *Refusal) Error() string { return r.Message }

func past(cure, format string, amount int) *Refusal {
	return &Refusal{Message: "the script is past its budget of " + fmt.Sprintf(format, amount), Cure: cure}
}

func (r *Refusal) at(position syntax.Position) *Refusal { return &Refusal{r.Message, r.Cure, position} }

const loopCure, sizeCure = "look for a loop that does not end", "make fewer or smaller values"

var (
	errSteps      = past(loopCure, "%d million steps", maxSteps/1_000_000)
	errTime       = past("look for a long loop, or a comparison or search among huge values", "%ds", int(maxTime/time.Second))
	errMemory     = past(sizeCure, "%d MiB", maxMemory>>20)
	errOperand    = past(sizeCure, "%d MiB for one value", maxOperand>>20)
	errDigits     = past("use a smaller number", "%d digits for one number", maxDigits)
	errTokens     = past("make what repeats with a loop", "%d million tokens in one file", maxTokens/1_000_000)
	errDeepSyntax = past("split it, or use a loop", "%d levels for one expression or statement", maxDepth)
	errDeepCalls  = past("use a loop", "%d calls within calls", maxDepth)
	errDeepValue  = past("look for a value that is put inside itself", "%d levels for one value", maxDepth)
)

// Meter is the budget of one thread, over all the files that it runs.
type Meter struct {
	thread *starlark.Thread
	ledger ledger
	hooks  starlark.StringDict
	// targets holds the x of each x[k] = v whose k is being evaluated.
	targets []starlark.Value
	// collecting is the bytes of the comprehensions that have not ended.
	collecting int
	timeLimit  time.Duration
	reached    progress
}

// New returns the budget of a thread, which must run only within [Meter.Run].
func New(thread *starlark.Thread) *Meter {
	m := &Meter{thread: thread, timeLimit: maxTime}
	m.hooks = m.builtins()
	maps.Copy(m.hooks, m.syntaxHooks())
	// Any step may be the one that does not end, so the interpreter reports each.
	thread.SetMaxExecutionSteps(1)
	thread.OnMaxSteps = m.beforeStep
	return m
}

func (m *Meter) beforeStep(thread *starlark.Thread) {
	switch {
	case thread.Steps >= maxSteps:
		thread.Cancel(errSteps.Message)
	case thread.CallStackDepth() > maxDepth:
		thread.Cancel(errDeepCalls.Message)
	}
	m.reached.set(thread.DebugFrame(0).Position())
}

// RefusalOf returns the limit that has ended a script, or nil.
func RefusalOf(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	// Of a cancellation the interpreter keeps only the text.
	for _, refusal := range []*Refusal{errSteps, errTime, errDeepCalls} {
		if err.Error() == Canceled+refusal.Message {
			return refusal
		}
	}
	return nil
}

// Canceled starts the interpreter's message about a thread that was ended.
const Canceled = "Starlark computation cancelled: "

// Hooks returns the names that a file from [Meter.Parse] needs among its predeclared ones.
func (m *Meter) Hooks() starlark.StringDict { return m.hooks }

// Parse parses a file, and rewrites it to keep within the budget.
func (m *Meter) Parse(options *syntax.FileOptions, name, text string) (*syntax.File, error) {
	start := syntax.MakePosition(&name, 1, 1)
	m.reached.set(start)
	tokens, err := countTokens(name, text)
	if err != nil {
		return nil, err
	}
	// The text and the compiled program stay, and the tree needs room for a while.
	if m.Keep(len(text)+tokens*itemSize) != nil || m.afford(tokens*headerSize) != nil {
		return nil, errMemory.at(start)
	}
	file, err := options.Parse(name, text, 0)
	if err != nil {
		return nil, err
	}
	return file, rewrite(file)
}

// Keep counts memory that the caller holds for the script until it ends.
func (m *Meter) Keep(bytes int) error { return m.ledger.keep(bytes) }
