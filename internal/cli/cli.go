// Package cli is berth's command line.
//
// [Main] builds the commands that root.go lists, runs one and returns the exit status. Each command
// is a function in a file of its name, with its options in local variables. It reads flags, calls
// the libraries, and hands what they return to package ui. It returns its error, and never exits.
package cli

//go:generate go test . -run ^TestCommandsPage$ -update

import (
	"context"
	"io"
	"log"
	"log/slog"
	"os"

	"k8s.io/klog/v2"

	"github.com/berth/berth/internal/connect"
	"github.com/berth/berth/internal/ui"
)

// invocation is what the commands of one run of the program share.
type invocation struct {
	*ui.Console
	// abort ends the command's context. The run then fails with that cause, whatever the command returns.
	abort context.CancelCauseFunc
	// cluster is set once the command has chosen one, and sameCluster to the flags that choose it again.
	cluster     *connect.Cluster
	sameCluster string
	// printedJSON says that standard output has its document, so that an error must not add one.
	printedJSON bool
}

// Main runs the program with the process's arguments and streams, and returns its exit status.
func Main() int {
	// What libraries log is either returned as an error too, or of no use to the reader.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	log.SetOutput(io.Discard)

	console := ui.NewConsole(os.Stdin, os.Stdout, os.Stderr, os.Getenv)
	return run(untilInterrupted(console), console, os.Args)
}

func run(ctx context.Context, console *ui.Console, args []string) int {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	inv := &invocation{Console: console, abort: abort}
	root, args := newRoot(inv, args[0]), commandLine(args)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if writeErr := console.Close(); err == nil {
		err = writeErr
	}
	if err == nil {
		return exitDone
	}
	return inv.fail(ctx, cmd, err)
}

// JSON prints the command's result.
func (inv *invocation) JSON(value any) {
	inv.printedJSON = true
	inv.Console.JSON(value)
}
