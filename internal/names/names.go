// Package names derives Kubernetes names from other text.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// The longest names that Kubernetes takes.
const (
	MaxLabel = 63
	// MaxShort holds for a CronJob or StatefulSet, whose controllers append to the name.
	MaxShort = 52
)

// Hash returns eight characters that depend on all of text.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:4])
}

// Fit returns name, or if that is too long its start and a hash of the whole.
func Fit(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	hash := Hash(name)
	return strings.TrimRight(name[:limit-len(hash)-1], "-._") + "-" + hash
}

// WithSuffix returns name-suffix, shortening the name and never the suffix.
func WithSuffix(name, suffix string, limit int) string {
	return Fit(name, limit-len(suffix)-1) + "-" + suffix
}

// Label turns any text into a DNS label. It returns "" if text has no letter or digit.
func Label(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	return Fit(strings.Join(words, "-"), MaxLabel)
}
