package tree

import (
	"strconv"
	"strings"
)

// Bool reads text as a boolean, in any spelling that kubectl takes.
func Bool(text string) (value, ok bool) {
	switch text {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON", "y", "Y":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF", "n", "N":
		return false, true
	}
	return false, false
}

// Untyped returns what kubectl would make of a scalar where no type says what is expected:
// a string, bool, int64 or float64.
func (n *Node) Untyped() any {
	if !n.Plain {
		return n.Text
	}
	if value, ok := Bool(n.Text); ok {
		return value
	}
	if n.Text == "" || !strings.ContainsAny(n.Text[:1], "0123456789+-.") {
		return n.Text
	}
	digits := strings.ReplaceAll(n.Text, "_", "")
	if value, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return value
	}
	if value, err := strconv.ParseFloat(digits, 64); err == nil && strings.Trim(digits, "0123456789+-.eE") == "" {
		return value
	}
	return n.Text
}
