// Package earlylog discards what libraries write to the standard logger while they are being set up.
//
// Under a limit on address space, Starlark would otherwise start every command with a note on its integers.
// Importing the package is all it takes: it needs only log, and its path sorts before Starlark's.
package earlylog

import (
	"io"
	"log"
)

func init() { log.SetOutput(io.Discard) }
