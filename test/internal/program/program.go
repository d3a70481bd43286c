// Package program builds berth for tests that run it as its users do.
package program

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Released is the commit that later ones must stay compatible with.
const Released = "ca1c3dd"

// Current builds berth from the work tree into a folder, and returns its path.
func Current(ctx context.Context, dir string) (string, error) {
	root, err := Root(ctx)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "berth")
	return path, build(ctx, root, path)
}

// Old returns the path of berth as built from the commit [Released]. The first call on a machine builds it.
func Old(ctx context.Context) (string, error) {
	source, err := OldSource(ctx)
	if err != nil {
		return "", err
	}
	path := source + ".bin"
	// Its libraries take minutes to compile, so tests take turns.
	unlock, err := lockedfile.MutexAt(source + ".lock").Lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	// It gets its name only when it is whole.
	partial := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := build(ctx, source, partial); err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

// OldSource returns a folder in the user's cache that holds the files of the commit [Released].
func OldSource(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "berth", "released", Released)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	root, err := Root(ctx)
	if err != nil {
		return "", err
	}
	archive, err := run(ctx, root, "git", "archive", "--format=zip", Released)
	if err != nil {
		return "", fmt.Errorf("this needs the commit %s; in a shallow clone, run git fetch --unshallow: %w", Released, err)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return "", err
	}
	partial := fmt.Sprintf("%s.%d", dir, os.Getpid())
	defer os.RemoveAll(partial)
	if err := os.CopyFS(partial, files); err != nil {
		return "", err
	}
	if err := os.Rename(partial, dir); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return dir, nil
}

// Root returns the folder of the module that the working directory is in.
func Root(ctx context.Context) (string, error) {
	file, err := run(ctx, ".", "go", "env", "GOMOD")
	return filepath.Dir(strings.TrimSpace(string(file))), err
}

func build(ctx context.Context, root, path string) error {
	_, err := run(ctx, root, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./cmd/berth")
	return err
}

func run(ctx context.Context, dir, name string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return output, nil
}
