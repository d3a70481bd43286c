package load

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzEnvFile holds that any text is read without a panic, and that any value survives double quotes.
func FuzzEnvFile(f *testing.F) {
	for _, seed := range []string{"A=1", "export A='b' # c", "A=\"b\nc\"\\", "$x\\n\"", "\r\n"} {
		f.Add(seed)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", `\r`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseEnvFile(".env", []byte(text))
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			return
		}
		values, findings := parseEnvFile(".env", []byte(`A="`+quote.Replace(text)+`"`))
		if len(findings) > 0 || values["A"] != text {
			t.Errorf("%q came back as %q, %v", text, values["A"], findings)
		}
	})
}
