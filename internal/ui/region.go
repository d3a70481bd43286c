package ui

import (
	"fmt"
	"io"
	"time"
)

const (
	// eraseBelow erases the cursor's line and all below. It does that from the second column, since some
	// terminals take an erasure from the top left corner for a cleared screen, and keep that in their history.
	eraseBelow = "\r \x1b[J\r"
	frameTime  = 100 * time.Millisecond
)

// region is the bottom of a terminal, drawn again and again.
//
// Between frames the cursor rests on the region's first line, which is blank, and a frame begins by
// erasing all below. So nothing depends on how many rows the last frame has come to fill, which
// changes when the window does.
type region struct {
	stream *stream
	// draw returns at most so many lines. It is called with the console's lock held.
	draw func(rows int) []line
	last string
	stop func()
}

func (r *region) frame() string {
	columns, rows := r.stream.size()
	rows = max(rows-2, 1)
	lines := r.draw(rows)
	lines = lines[:min(len(lines), rows)]
	if r.last = ""; len(lines) == 0 {
		return ""
	}
	for i, l := range lines {
		lines[i] = l.cut(columns - 1)
	}
	r.last = fmt.Sprintf("\n%s\x1b[%dA", r.stream.format(lines), len(lines)+1)
	return r.last
}

// show keeps a drawing at the bottom of a terminal until hide is called.
func (c *Console) show(s *stream, draw func(rows int) []line) {
	c.hide()
	r := &region{stream: s, draw: draw}
	r.stop = every(frameTime, func() { c.redraw(r) })
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live = r
}

func (c *Console) redraw(r *region) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := r.last; c.live == r && r.frame() != last {
		// A terminal that knows mode 2026 shows the frame at once, without flicker.
		_, _ = io.WriteString(r.stream, "\x1b[?2026h"+eraseBelow+r.last+"\x1b[?2026l")
	}
}

func (c *Console) hide() {
	c.mu.Lock()
	r := c.live
	if c.live = nil; r != nil {
		_, _ = io.WriteString(r.stream, eraseBelow)
	}
	c.mu.Unlock()
	if r != nil {
		r.stop()
	}
}
