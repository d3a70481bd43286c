// Package headroom puts a program's first garbage collection off until its heap has 24 MiB.
//
// Most commands never get that far, and would otherwise collect while their libraries are still being
// set up. Importing the package is all it takes. It imports so little that it is set up before they are.
package headroom

import (
	"os"
	"runtime"
	"runtime/debug"
)

// firstPercent scales the runtime's smallest heap of 4 MiB.
const firstPercent = 600

func init() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(firstPercent)
		runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}
