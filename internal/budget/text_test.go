package budget

import (
	"errors"
	"testing"

	"go.starlark.net/starlark"
	"pgregory.net/rapid"
)

func TestASharedValueIsMeasuredOnce(t *testing.T) {
	for _, cyclic := range []bool{false, true} {
		first := starlark.NewList(nil)
		list := first
		for range 60 {
			list = starlark.NewList([]starlark.Value{starlark.Tuple{list}, starlark.Tuple{list}})
		}
		if cyclic {
			_ = first.Append(list) // it is not frozen
		}
		var r ruler
		if r.repr(list); !errors.Is(r.err, errMemory) || r.entered > 10_000 {
			t.Errorf("cyclic %v: got %v after %d containers", cyclic, r.err, r.entered)
		}
	}
}

func TestASharedValueCountsAtItsDeepest(t *testing.T) {
	nest := func(value starlark.Value) starlark.Value {
		for range maxDepth * 2 / 3 {
			value = starlark.Tuple{value}
		}
		return value
	}
	shared := nest(starlark.None)
	var r ruler
	if r.repr(starlark.Tuple{shared, nest(shared)}); !errors.Is(r.err, errDeepValue) {
		t.Errorf("got %v", r.err)
	}
}

func TestNoTextIsLongerThanMeasured(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lists := make([]*starlark.List, 6)
		for i := range lists {
			lists[i] = starlark.NewList(nil)
		}
		index := rapid.IntRange(0, len(lists)-1)
		for range rapid.IntRange(0, 16).Draw(t, "links") {
			_ = lists[index.Draw(t, "from")].Append(lists[index.Draw(t, "to")]) // it is not frozen
		}
		r := ruler{bytes: rememberFrom}
		if r.repr(lists[0]); r.bytes-rememberFrom < len(lists[0].String()) {
			t.Fatalf("measured %d bytes for %s", r.bytes-rememberFrom, lists[0])
		}
	})
}
