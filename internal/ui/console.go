// Package ui is everything that berth prints.
//
// A [Console] holds the three standard streams. Its methods show results on standard output, and
// progress, warnings and errors on standard error. [Console.Progress] is the view of an operation's
// events: a live table on a terminal, plain lines elsewhere, or JSON.
//
// All text is put together from spans, and making a span spells out whatever a terminal would act on.
// On GitHub Actions no line can start a workflow command, except the annotations made here.
package ui

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// Console is where a command reads and writes. Its methods are safe for concurrent use.
type Console struct {
	// In is standard input. Out is standard output, for data that must arrive unchanged, and Err
	// standard error, for a log that has a format of its own.
	In       io.Reader
	Out, Err io.Writer

	out, err *stream
	getenv   func(string) string
	// machine says that every line of standard error is a JSON object.
	machine bool
	// plain says that progress is shown line by line, on a terminal too.
	plain bool

	mu       sync.Mutex
	live     *region
	warned   map[string]bool
	writeErr error
}

// NewConsole returns a console on the streams. It finds out by itself which are terminals.
func NewConsole(in io.Reader, out, err io.Writer, getenv func(string) string) *Console {
	return &Console{
		In: in, Out: out, Err: err, getenv: getenv,
		out: newStream(out, getenv), err: newStream(err, getenv), warned: map[string]bool{},
	}
}

// Printf prints one line of a result.
func (c *Console) Printf(format string, args ...any) { c.print(c.out, line{plain.f(format, args...)}) }

// Done prints the one line that is the result of a command that succeeded.
func (c *Console) Done(format string, args ...any) {
	c.print(c.out, c.out.prose(2, green.of("✓ "), plain.f(format, args...))...)
}

// Notef prints a remark on standard error.
func (c *Console) Notef(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	c.tell("note", text, c.err.prose(2, plain.of(text)))
}

// Warn prints a warning on standard error, unless it has printed the same before.
func (c *Console) Warn(message string) {
	c.mu.Lock()
	seen := c.warned[message]
	c.warned[message] = true
	c.mu.Unlock()
	if !seen {
		c.tell("warning", message, c.err.prose(2, yellow.of("warning: "), plain.of(message)))
	}
}

// Interactive reports whether there is someone to answer a question.
func (c *Console) Interactive() bool {
	file, ok := c.In.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && c.err.size != nil && !c.machine
}

// Confirm asks a question to which anything but yes means no.
func (c *Console) Confirm(ctx context.Context, question string) (bool, error) {
	c.write(c.err, strings.TrimSuffix(c.err.format([]line{{bold.of(question), plain.of(" [y/N] ")}}), "\n"))
	answer := make(chan string, 1)
	go func() {
		text, _ := bufio.NewReader(c.In).ReadString('\n')
		answer <- text
	}()
	select {
	case <-ctx.Done():
		c.write(c.err, "\n")
		return false, ctx.Err()
	case text := <-answer:
		if !strings.HasSuffix(text, "\n") {
			c.write(c.err, "\n")
		}
		text = strings.ToLower(strings.TrimSpace(text))
		return text == "y" || text == "yes", nil
	}
}

// Close takes down what is live on the terminal, and returns the first error in writing a result.
func (c *Console) Close() error {
	c.hide()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.writeErr
}

// tell prints a message on standard error: as lines for people, or as an object of some type.
func (c *Console) tell(kind, message string, lines []line) {
	if c.machine {
		c.writeJSON(c.err, newMessage(kind, message), "")
		return
	}
	c.print(c.err, lines...)
}

func (c *Console) print(s *stream, lines ...line) {
	if len(lines) > 0 {
		c.write(s, s.format(lines))
	}
}

// write puts text above whatever is live.
func (c *Console) write(s *stream, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.live != nil && s.size != nil {
		text = eraseBelow + text + c.live.frame()
	}
	if _, err := io.WriteString(s, text); err != nil && s == c.out && c.writeErr == nil {
		c.writeErr = err
	}
}
