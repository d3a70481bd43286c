// Package startup makes the program start quickly and quietly. Importing it is all it takes.
//
// This cannot be part of package main, which Go initialises last. Go initialises packages in the order of their
// paths, each as soon as its imports are ready, so one that imports only the standard library runs before the
// libraries that it has to get ahead of.
package startup

import (
	"io"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The heap may grow to earlyHeap for the first few collections. Most commands then end without one, and a large render
// with a few. A program that runs on gets the runtime's default back.
const (
	earlyHeap        = 24 << 20
	earlyCollections = 3
)

func init() {
	// Under a limit on address space, Starlark logs a note about its integers while it initialises.
	log.SetOutput(io.Discard)

	if os.Getenv("GOGC") == "" {
		putOffCollection(earlyCollections)
	}
}

func putOffCollection(times int) {
	// The runtime scales its smallest heap by the same percentage as the live one.
	const usual, smallestHeap = 100, 4 << 20
	percent := usual * earlyHeap / smallestHeap
	if times < earlyCollections {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		percent = min(percent, int(usual*earlyHeap/(live[0].Value.Uint64()+1))-usual)
	}
	if times == 0 || percent <= usual {
		debug.SetGCPercent(usual)
		return
	}
	debug.SetGCPercent(percent)
	runtime.AddCleanup(new([64]byte), putOffCollection, times-1)
}
