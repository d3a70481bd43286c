package ui

import (
	"hash/fnv"
	"strings"
	"time"

	"github.com/berth/berth/internal/logs"
)

// Log prints a line of a container's output behind the name of its pod, which is padded to a width.
func (c *Console) Log(l logs.Line, width int, timestamp bool) {
	colors := []style{cyan, green, purple, blue, yellow}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(l.Pod))
	name := colors[hash.Sum32()%uint32(len(colors))].of(l.Source)
	out := line{name, dim.of(strings.Repeat(" ", max(width-widthOf(name.text), 0)) + " │ ")}
	if timestamp {
		out = append(out, dim.of(l.Time.Format(time.RFC3339)+" "))
	}
	c.print(c.out, append(out, plain.of(l.Text)))
}
