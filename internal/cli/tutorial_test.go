package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestTutorial types the tutorial into one shell, with a sandbox of its own. Each text block must be
// in the output of the commands before it, and those must fail just where that output shows an error.
func TestTutorial(t *testing.T) {
	t.Parallel()
	home, bin := t.TempDir(), t.TempDir()
	if output, err := exec.Command("go", "build", "-o", bin, "../../cmd/berth-sandbox").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	env := append(os.Environ(), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "GITHUB_ACTIONS=", "NO_COLOR=1",
		"BERTH_SANDBOX_DIR="+filepath.Join(home, "sandbox"), "KUBECONFIG="+filepath.Join(home, "none"))
	shell := func(script string) ([]byte, error) {
		bash := exec.Command("bash", "-c", script)
		bash.Dir, bash.Env = home, env
		return bash.CombinedOutput()
	}
	t.Cleanup(func() { _, _ = shell("berth-sandbox down") })

	blocks := blocksOf(t, "../../docs/tutorial.md")
	const failed = "A COMMAND FAILED"
	script := "trap 'echo " + failed + "' ERR\n"
	for i, b := range blocks {
		if b.language == "sh" {
			script += fmt.Sprintf("exec > '%s/%d.log' 2>&1\n%s", home, i, b.text)
		} else if name, ok := strings.CutPrefix(b.notes[0], "file="); ok {
			script += fmt.Sprintf("cat > %s <<'END'\n%sEND\n", name, b.text)
		}
	}
	if output, err := shell(script); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	for i, b := range blocks {
		if b.language != "sh" {
			continue
		}
		shown := ""
		if i+1 < len(blocks) && blocks[i+1].language == "text" {
			shown = blocks[i+1].text
		}
		output, _ := os.ReadFile(filepath.Join(home, fmt.Sprint(i, ".log")))
		fails := strings.HasPrefix(shown, "✗") || strings.HasPrefix(shown, "berth.yaml:")
		if strings.Contains(string(output), failed) != fails || !excerpt(shown).MatchString(steady(string(output))) {
			t.Fatalf("%s: the page shows\n%s\nand the output is\n%s", b.where, shown, output)
		}
	}
}

// excerpt matches output that has the lines shown, with any others in place of "…".
func excerpt(shown string) *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(steady(shown)), "…\n", `(?:.*\n)*`))
}

var (
	times   = regexp.MustCompile(`(\d+ min )?[\d.]+ (s|min)\b`)
	crashes = regexp.MustCompile(`crash \(.*\)`)
	gaps    = regexp.MustCompile(`  +`)
)

// steady removes what depends on the speed of the machine.
func steady(text string) string {
	return gaps.ReplaceAllString(crashes.ReplaceAllString(times.ReplaceAllString(text, "TIME"), "crash"), "  ")
}
