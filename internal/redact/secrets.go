package redact

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Secrets masks the secret values of one app. The zero value is ready, and safe for concurrent use.
//
// A value that is known to be [Secrets.Sensitive] is always masked. So is one from [Secrets.Learn],
// unless the app shows it anyway, as the name of an object or an image, or as a port.
type Secrets struct {
	mu        sync.Mutex
	learned   map[slot][]string
	sensitive []string
	disclosed [][]byte

	forText, forDiff *matcher // nil after a change
}

// slot is one key of a Secret, through all its versions.
type slot struct{ secret, key string }

var generatedSuffix = regexp.MustCompile(`-[0-9a-f]{10}$`)

// IsNamedAfterContent reports whether a Secret's name has the suffix that berth makes from its values.
func IsNamedAfterContent(name string) bool { return generatedSuffix.MatchString(name) }

// Learn notes the values of an object, if it is a Secret.
func (s *Secrets) Learn(obj *unstructured.Unstructured) {
	if obj == nil || obj.GetKind() != "Secret" || obj.GetAPIVersion() != "v1" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.learned == nil {
		s.learned = map[slot][]string{}
	}
	name := generatedSuffix.ReplaceAllString(obj.GetName(), "")
	for _, field := range []string{"data", "stringData"} {
		data, _ := obj.Object[field].(map[string]any)
		for key, value := range data {
			text := fmt.Sprint(value)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				text = string(decoded)
			}
			if at := (slot{name, key}); !slices.Contains(s.learned[at], text) {
				s.learned[at], s.forText = append(s.learned[at], text), nil
			}
		}
	}
}

// Disclose notes the app's other objects, as JSON, in place of those of an earlier call. To mask a word
// that names one of them or its image would hide nothing, and would show that it is a secret's value.
func (s *Secrets) Disclose(bodies [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disclosed, s.forText = bodies, nil
}

// Sensitive notes values to mask wherever they stand. One of less than four bytes is masked as a whole word.
func (s *Secrets) Sensitive(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sensitive, s.forText = append(s.sensitive, values...), nil
}

// HasKey reports whether a known Secret has a key of this name.
func (s *Secrets) HasKey(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for at := range s.learned {
		if at.key == name {
			return true
		}
	}
	return false
}

// Mask returns a text without the values.
func (s *Secrets) Mask(text string) string {
	m, _ := s.matchers()
	return m.find(text).String()
}

// MaskDiff masks the two values of one field. Where a secret value stands on one side only, whatever
// takes its place on the other is masked too: that is its older or newer version, known or not.
func (s *Secrets) MaskDiff(before, after string) (string, string) {
	_, m := s.matchers()
	return maskPair(m.find(before), m.find(after))
}

func (s *Secrets) matchers() (forText, forDiff *matcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.forText == nil {
		s.forText, s.forDiff = s.build()
	}
	return s.forText, s.forDiff
}

// build is more careful with diffs, which quote objects, than with sentences, where "1" is a count.
func (s *Secrets) build() (forText, forDiff *matcher) {
	text, inDiffs := matcher{tokens: map[string]bool{}}, map[string]bool{}
	for _, value := range s.sensitive {
		text.add(value)
	}
	app := newDisclosure(s.disclosed)
	for _, versions := range s.learned {
		for _, value := range versions {
			trimmed := strings.TrimSpace(value)
			if len(trimmed) < shortest && len(versions) > 1 {
				inDiffs[trimmed] = true // it was rotated, so it is no mere setting
			}
			if IsSetting(trimmed) || app.shows(trimmed) {
				continue
			}
			text.addLong(value)
			for _, part := range parts(trimmed) {
				if !IsSetting(part) && !app.shows(part) {
					inDiffs[part], text.tokens[part] = true, app.holds(part)
				}
			}
		}
	}
	text.compact()
	return &text, &matcher{anywhere: text.anywhere, words: text.words, tokens: inDiffs}
}

// IsSetting reports whether a value is one of those that .env files keep beside their passwords.
func IsSetting(value string) bool {
	return len(value) <= 2 && strings.Trim(value, "0123456789") == "" ||
		slices.Contains([]string{"true", "false", "yes", "no", "on", "off", "null"}, strings.ToLower(value))
}

var credentialKey = regexp.MustCompile(`(?i)pass|pw|secret|token|key|auth|bearer`)

// SuggestsCredential reports whether a key is named like a password or a token.
func SuggestsCredential(key string) bool { return credentialKey.MatchString(key) }

// parts returns what a variable may have put into a value: all of a short one, and the likely
// credentials of a URL or a config file.
func parts(value string) []string {
	const longestFile, shortestUnnamed = 16 << 10, 8
	if len(value) < shortest {
		return []string{value}
	} else if len(value) > longestFile {
		return nil
	}
	var found []string
	previous := ""
	for at, token := range tokens(value) {
		rest := strings.TrimLeft(value[at+len(token):], `"' `)
		isKey := strings.HasPrefix(rest, ":") || strings.HasPrefix(rest, "=") && strings.Trim(rest, "=") != ""
		if !isKey && (len(token) >= shortestUnnamed || credentialKey.MatchString(previous) || strings.HasPrefix(rest, "@")) {
			found = append(found, token)
		}
		previous = token
	}
	return found
}
