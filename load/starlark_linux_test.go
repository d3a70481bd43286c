package load_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/berth/berth/load"
)

func TestALoadEndsWithItsContextWhileAScriptIsStuck(t *testing.T) {
	t.Parallel()
	dir := folder(t, "-- berth.star --\napp('a')\nload('pipe.star', 'x')")
	path := filepath.Join(dir, "pipe.star")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := load.File(ctx, dir, load.Options{})
		done <- err
	}()
	// This returns once the script has the pipe open, and the script reads until it is closed.
	pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if err := pipe.Close(); err != nil {
		t.Fatal(err)
	}
}

// countOpens returns a function that says how often a file has been opened.
func countOpens(t *testing.T, path string) func() int {
	t.Helper()
	fd, err := syscall.InotifyInit1(syscall.IN_NONBLOCK | syscall.IN_CLOEXEC)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = syscall.Close(fd) })
	// The closes keep the opens apart, since equal events in a row become one.
	if _, err := syscall.InotifyAddWatch(fd, path, syscall.IN_OPEN|syscall.IN_CLOSE); err != nil {
		t.Skip(err)
	}
	return func() int {
		n, _ := syscall.Read(fd, make([]byte, 4096)) // it fails if there is no event
		return max(n, 0) / syscall.SizeofInotifyEvent / 2
	}
}

func TestCheckRunsAScriptOnceForEachStage(t *testing.T) {
	t.Parallel()
	const body = "\nload('lib.star', 'image')\nservice('a', image = image)"
	for name, c := range map[string]struct {
		files  string
		stages []string
		fails  bool
	}{
		"no stages":       {"-- berth.star --\napp('a')" + body, []string{""}, false},
		"a failure":       {"-- berth.star --\napp('a')" + body + "\nfail('no')", []string{""}, true},
		"stages":          {"-- berth.star --\napp('a', stages = {'x': {}, 'y': {}})" + body, []string{"x", "y"}, false},
		"a default":       {"-- berth.star --\napp('a', stages = {'x': {}, 'y': {}}, defaultStage = 'y')" + body, []string{"x", "y"}, false},
		"included script": {"-- berth.yaml --\nname: a\ninclude: [a.star]\n-- a.star --" + body, []string{""}, false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folder(t, c.files+"\n-- lib.star --\nimage = 'a:1'")
			runs := countOpens(t, filepath.Join(dir, "lib.star"))
			stages, findings := load.Check(t.Context(), dir, load.Options{})
			if got := runs(); got != len(c.stages) || !slices.Equal(stages, c.stages) || (findings.Err() != nil) != c.fails {
				t.Errorf("got %d runs for the stages %q, and %v", got, stages, findings)
			}
		})
	}
}
