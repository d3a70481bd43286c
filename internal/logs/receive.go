package logs

import (
	"bufio"
	"context"
	"io"
	"iter"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
)

// longestLine bounds a line. Of a longer one half as much is shown, so that a secret's value which
// the bound has cut in two, and which masking would miss, is not.
const longestLine = 2 << 20

// These bound the lines of one container that wait for a look at its Secrets.
const (
	mostLinesAhead = 2048
	mostBytesAhead = 2 * longestLine
)

// received is a line as it came, or the error that ended the stream.
type received struct {
	text    string
	whole   bool
	arrived time.Time
	err     error
}

// receive reads ahead, so that one look at the Secrets serves all the lines that came before it.
// It goes on until the body or the context ends.
func receive(ctx context.Context, body io.Reader) iter.Seq[received] {
	lines, room := make(chan received, mostLinesAhead), semaphore.NewWeighted(mostBytesAhead)
	size := func(text string) int64 { return int64(min(len(text), mostBytesAhead)) }
	go func() {
		defer close(lines)
		for in := bufio.NewReader(body); ; {
			text, whole, err := readLine(in)
			if room.Acquire(ctx, size(text)) != nil {
				return
			}
			select {
			case lines <- received{text, whole, time.Now(), err}:
			case <-ctx.Done():
				return
			}
			if err != nil {
				return
			}
		}
	}()
	return func(yield func(received) bool) {
		for line := range lines {
			if room.Release(size(line.text)); !yield(line) {
				return
			}
		}
	}
}

// readLine returns a line without its end, or as much of it as longestLine allows.
func readLine(in *bufio.Reader) (text string, whole bool, err error) {
	var b strings.Builder
	for whole = true; ; {
		part, more, err := in.ReadLine()
		if err != nil && b.Len() == 0 {
			return "", false, err
		}
		if whole = whole && b.Len() < longestLine; whole {
			b.Write(part)
		}
		if !more {
			return b.String(), whole, nil
		}
	}
}
