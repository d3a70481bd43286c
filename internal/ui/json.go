package ui

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// JSON prints a result as one JSON document.
func (c *Console) JSON(value any) { c.writeJSON(c.out, value, "  ") }

// JSONLine prints one of a series of results, on one line.
func (c *Console) JSONLine(value any) { c.writeJSON(c.out, value, "") }

// message is a line of JSON progress that is not one of the operation's events.
type message struct {
	Type    string    `json:"type"`
	Time    time.Time `json:"time"`
	Message string    `json:"message"`
}

func newMessage(kind, text string) message { return message{kind, time.Now(), text} }

func (c *Console) writeJSON(s *stream, value any, indent string) {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.writeErr = err
		return
	}
	c.write(s, inertJSON(encoded.String()))
}

// inertJSON escapes what JSON allows in a string, but a terminal or a CI runner would act on.
func inertJSON(encoded string) string {
	var b strings.Builder
	for _, r := range encoded {
		if r != '\n' && unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return strings.ReplaceAll(b.String(), "##[", `##\u005b`)
}
