package load

import (
	"fmt"
	"runtime/metrics"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// The budget of a Starlark description. Steps alone would not do: one step can copy a huge list.
const (
	maxSteps        = 10_000_000
	maxScriptMemory = 128 << 20
	maxScriptTime   = 10 * time.Second
)

var (
	errSteps  = fmt.Errorf("the script is past its budget of %d million steps", maxSteps/1_000_000)
	errMemory = fmt.Errorf("the script is past its budget of %d MiB", maxScriptMemory>>20)
)

// guard cancels the thread when the context ends or the script outgrows its budget, until it is stopped.
func (s *script) guard(thread *starlark.Thread) (stop func()) {
	heap := func() int64 {
		sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		metrics.Read(sample)
		return int64(sample[0].Value.Uint64())
	}
	done, before, start := make(chan struct{}), heap(), time.Now()
	go func() {
		ticker := time.NewTicker(time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			switch {
			case s.ctx.Err() != nil:
				thread.Cancel(s.ctx.Err().Error())
			case heap()-before > maxScriptMemory:
				thread.Cancel(errMemory.Error())
			case time.Since(start) > maxScriptTime:
				thread.Cancel(fmt.Sprintf("the script is past its budget of %s", maxScriptTime))
			}
		}
	}()
	return func() { close(done) }
}

// factorName is a name that no script can spell.
const factorName = "*"

// boundedBuiltins check range and *, with which one step could exhaust the memory before the guard looks.
func boundedBuiltins() starlark.StringDict {
	return starlark.StringDict{
		"range": starlark.NewBuiltin("range", func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
			numbers, err := starlark.Call(thread, starlark.Universe["range"], args, kwargs)
			if err == nil && starlark.Len(numbers) > maxSteps {
				return nil, errSteps
			}
			return numbers, err
		}),
		factorName: starlark.NewBuiltin(factorName, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
			return factor{args[0]}, nil
		}),
	}
}

// boundProducts makes the right operand of every * and *= a factor.
func boundProducts(file *syntax.File) {
	wrap := func(operand syntax.Expr, at syntax.Position) syntax.Expr {
		return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: factorName}, Lparen: at, Args: []syntax.Expr{operand}, Rparen: at}
	}
	syntax.Walk(file, func(n syntax.Node) bool {
		if product, ok := n.(*syntax.BinaryExpr); ok && product.Op == syntax.STAR {
			product.Y = wrap(product.Y, product.OpPos)
		} else if assignment, ok := n.(*syntax.AssignStmt); ok && assignment.Op == syntax.STAR_EQ {
			assignment.RHS = wrap(assignment.RHS, assignment.OpPos)
		}
		return true
	})
}

// factor is a right operand that measures its product before making it.
type factor struct{ starlark.Value }

func (f factor) Binary(op syntax.Token, left starlark.Value, _ starlark.Side) (starlark.Value, error) {
	if isHuge(left, f.Value) || isHuge(f.Value, left) {
		return nil, errMemory
	}
	return starlark.Binary(op, left, f.Value)
}

// isHuge reports whether a value taken so many times is past the budget.
func isHuge(value, times starlark.Value) bool {
	// Multiplying numbers takes more than linear time, so they stop well short of the memory.
	const itemSize, mostBits = 16, 1 << 16
	count, isInt := times.(starlark.Int)
	if !isInt {
		return false
	}
	switch value := value.(type) {
	case starlark.Int:
		_, small := value.Int64()
		return !small && value.BigInt().BitLen() > mostBits
	case starlark.String, starlark.Bytes:
		return float64(starlark.Len(value))*float64(count.Float()) > maxScriptMemory
	case *starlark.List, starlark.Tuple:
		return float64(starlark.Len(value))*float64(count.Float()) > maxScriptMemory/itemSize
	}
	return false
}
