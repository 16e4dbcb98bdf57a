package rig

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// Bubble runs a subtest on a fake clock, where waiting takes no time.
func Bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			t.Cleanup(func() { time.Sleep(24 * time.Hour) }) // A script may still be asleep, and the clock stops with the test.
			test(t)
		})
	})
}

// Equal fails the test unless got equals want. The failure shows the check, and about if that names the case.
func Equal[T any](t testing.TB, got, want T, about ...any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		a, b := fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want)
		for len(a) > 400 && len(b) > 400 && a[:200] == b[:200] { // Skip to where they differ.
			a, b = a[100:], b[100:]
		}
		t.Errorf("%s %.200q\n got %.500s\nwant %.500s", failedCheck(), fmt.Sprint(about...), a, b)
	}
}

// True fails the test unless condition holds.
func True(t testing.TB, condition bool, about ...any) {
	t.Helper()
	if !condition {
		t.Errorf("%s %.200q", failedCheck(), fmt.Sprint(about...))
	}
}

// failedCheck returns the line of source that called its caller.
func failedCheck() string {
	_, path, line, _ := runtime.Caller(2)
	source, _ := os.ReadFile(path)
	lines := strings.Split(string(source), "\n")
	return strings.TrimSpace(lines[min(line, len(lines))-1])
}

func Mentions[T string | []string](t testing.TB, text T, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(fmt.Sprint(text), word) {
			t.Errorf("%q is missing from %.600q", word, text)
		}
	}
}

func Lacks(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("%q should not be in %.600q", word, text)
		}
	}
}

// Folder makes a temporary folder from pairs of a name and a content.
func Folder(t testing.TB, files ...string) string {
	dir := t.TempDir()
	for pair := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, pair[0])
		os.MkdirAll(filepath.Dir(path), 0o755)
		if err := os.WriteFile(path, []byte(pair[1]), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func ReadFile(t testing.TB, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Visible returns the text of each file below dir, by its path, except those in dot folders.
func Visible(t testing.TB, dir string) map[string]string {
	files := map[string]string{}
	fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if entry.IsDir() && path != "." && entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() {
			data, _ := os.ReadFile(filepath.Join(dir, path))
			files[path] = string(data)
		}
		return err
	})
	return files
}
