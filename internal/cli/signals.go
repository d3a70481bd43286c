package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/berth/berth/internal/ui"
)

// errInterrupted is the cause of a context that a signal has ended.
var errInterrupted = errors.New("interrupted")

// echoTime is how long a signal may take to arrive again: wrappers such as timeout send it both to
// the process and to its group.
const echoTime = 200 * time.Millisecond

// untilInterrupted returns a context that Ctrl-C ends. A second one ends the program.
func untilInterrupted(console *ui.Console) context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		first := time.Now()
		cancel(errInterrupted)
		for range signals {
			if time.Since(first) > echoTime {
				_ = console.Close()
				os.Exit(exitKilled)
			}
		}
	}()
	return ctx
}

// outliveReaders keeps the program going when whatever reads its output, such as head, has gone.
func outliveReaders() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// wasStopped reports whether a command has been ended by Ctrl-C or its timeout.
func wasStopped(ctx context.Context) bool {
	cause := context.Cause(ctx)
	return errors.Is(cause, errInterrupted) || errors.Is(cause, context.DeadlineExceeded)
}
