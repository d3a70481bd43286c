package logs

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/berth/berth/internal/redact/podsecrets"
)

// output turns the server's answer into masked lines.
type output struct {
	tail   *tail
	masker *podsecrets.Masker
	follow bool
	// stampedOnly leaves out the kubelet's own words, as about a run whose log it has removed.
	stampedOnly bool
	emit        func(Line)
}

// copy passes on the lines of one answer that no earlier one had.
func (o output) copy(ctx context.Context, body io.Reader) error {
	t, unmaskable := o.tail, o.masker.Check()
	source, isNew := sourceOf(t.pod, t.container), t.position.resume()
	for line := range receive(ctx, body) {
		if line.err == nil && o.follow {
			line.err = o.masker.Update(ctx, line.arrived)
		}
		if errors.Is(line.err, io.EOF) {
			return nil
		} else if line.err != nil {
			return line.err
		} else if unmaskable != nil { // only now, since the options may leave no line to show
			return unmaskable
		}
		stamp, text, _ := strings.Cut(line.text, " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil && o.stampedOnly {
			continue
		} else if err != nil {
			at, text = t.position.last, line.text
		}
		if isNew(at) {
			o.emit(Line{Time: at, Pod: t.pod.Name, Container: t.container, Text: o.mask(text, line.whole), Source: source})
		}
	}
	return ctx.Err()
}

func (o output) mask(text string, whole bool) string {
	text = o.masker.Mask(text)
	if more := o.tail.reader.options.Mask; more != nil {
		text = more(text)
	}
	if !whole {
		text = text[:max(len(text)-longestLine/2, 0)] + "…"
	}
	return text
}

// position is how far a container's output has been passed on.
type position struct {
	// last is the time of the last line, and atLast how many lines have had that time.
	last   time.Time
	atLast int
}

// resume returns a function that is given the time of each line of an answer, and says which are new.
// The server resumes at a whole second, so an answer begins with lines that are known.
func (p *position) resume() func(at time.Time) bool {
	known, repeating := p.atLast, p.atLast > 0
	return func(at time.Time) bool {
		if repeating && at.Equal(p.last) {
			known--
		}
		if repeating = repeating && !at.After(p.last) && known >= 0; repeating {
			return false
		}
		if !at.Equal(p.last) {
			*p = position{last: at}
		}
		p.atLast++
		return true
	}
}
