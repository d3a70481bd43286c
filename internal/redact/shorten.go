package redact

import (
	"fmt"
	"strings"
)

// LongestMessage is how many bytes [Shorten] leaves whole.
const LongestMessage = 4000

// Shorten leaves out the middle of a long message. Mask it first, since a part of a value cannot be found.
func Shorten(message string) string {
	const head, tail = 1500, 500
	if len(message) <= LongestMessage {
		return message
	}
	start, end := strings.ToValidUTF8(message[:head], ""), strings.ToValidUTF8(message[len(message)-tail:], "")
	return fmt.Sprintf("%s… (%d bytes more) …%s", start, len(message)-len(start)-len(end), end)
}
