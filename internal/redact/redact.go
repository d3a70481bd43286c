// Package redact keeps the values of Secrets out of what programs print.
//
// A program that fails often prints its settings. [Secrets.ForPod] reads the Secrets that a pod
// uses and returns a function that masks their values in the pod's output.
package redact

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Mask stands in for a value.
const Mask = "***"

// Shorter values, such as "1" or "yes", would mask ordinary text and give themselves away by that.
const shortest = 4

// Values returns a function that masks the values in a text: as they are, line by line, and
// as base64, URLs and quoted strings spell them.
func Values(values ...string) func(string) string {
	var forms []string
	for _, value := range values {
		forms = append(forms, spellings(value)...)
	}
	slices.Sort(forms)
	forms = slices.Compact(forms)
	return func(text string) string { return mask(text, forms) }
}

func spellings(value string) []string {
	trimmed := strings.TrimSpace(value)
	if len(trimmed) < shortest {
		return nil
	}
	quoted := strconv.Quote(trimmed)
	forms := []string{
		quoted[1 : len(quoted)-1],
		url.QueryEscape(trimmed),
		url.PathEscape(trimmed),
		base64.StdEncoding.EncodeToString([]byte(value)),
	}
	if u, err := url.Parse(trimmed); err == nil {
		password, _ := u.User.Password()
		forms = append(forms, password)
	}
	for line := range strings.Lines(trimmed) {
		forms = append(forms, strings.TrimSpace(line))
	}
	return slices.DeleteFunc(forms, func(form string) bool { return len(form) < shortest })
}

// mask marks every match before it replaces any, so that values which overlap leave nothing behind.
func mask(text string, forms []string) string {
	var hidden []bool
	for _, form := range forms {
		for from, marked := 0, 0; ; from++ {
			i := strings.Index(text[from:], form)
			if i < 0 {
				break
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			from += i
			for marked = max(marked, from); marked < from+len(form); marked++ {
				hidden[marked] = true
			}
		}
	}
	if hidden == nil {
		return text
	}
	var b strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			b.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			b.WriteString(Mask)
		}
	}
	return b.String()
}
