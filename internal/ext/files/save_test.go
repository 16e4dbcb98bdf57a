package files_test

import (
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/rig"
)

func snapshot(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if entry.Type().IsRegular() {
			all[path] = rig.ReadFile(t, path)
		}
		return err
	})
	return all
}

func TestNothingIsWrittenOutsideOutOrOverAFile(t *testing.T) {
	home := rig.Folder(t, "out/old", "mine", "out/dir/old", "mine", "out/.git/old", "mine", "old", "mine", "out-2/old", "mine")
	out := filepath.Join(home, "out")
	for link, target := range map[string]string{"up": "..", "git": ".git", "loose": "../new", "alias": "old"} {
		os.Symlink(target, filepath.Join(out, link)) // Where there are no links, these are plain names.
	}
	folder, _ := files.Open(out)
	o, want := &files.Out{Folder: folder}, snapshot(t, home)
	before, rng := len(want), rand.New(rand.NewPCG(1, 15))
	for i := range 600 {
		path := []string{"", "", "", home + "/", out + "/"}[rng.IntN(5)]
		for j := range 1 + rng.IntN(4) {
			path += strings.Repeat("/", min(j, 1)) + []string{"..", ".", "old", "dir", "out", "out-2", ".git", "up", "git", "loose", "alias", fmt.Sprint("new", i)}[rng.IntN(12)]
		}
		release, problems := o.Claim([]string{path}, false)
		_, err := o.Save([]textfile.Output{document(path, "ok")}, false)
		release()
		rig.Equal(t, err == nil, problems == nil)
		if err == nil {
			rel, inside := strings.CutPrefix(o.Locate(path), out+string(filepath.Separator))
			rig.True(t, inside, path)
			rig.Equal(t, strings.Contains(rel, "."), false, path)
			rig.Equal(t, want[o.Locate(path)], "", path)
			want[o.Locate(path)] = "ok"
		}
	}
	rig.Equal(t, snapshot(t, home), want)
	rig.True(t, len(want) > before+20)
}

func newOut(t *testing.T, texts ...string) *files.Out {
	folder, _ := files.Open(rig.Folder(t, texts...))
	return &files.Out{Folder: folder}
}

func document(path, text string) textfile.Output {
	return textfile.Output{Path: path, Write: func(w io.Writer) { io.WriteString(w, text) }}
}

func TestAPathIsKeptForOneCallAtATime(t *testing.T) {
	out := newOut(t)
	release, _ := out.Claim([]string{"docs/a"}, false)
	for path, free := range map[string]bool{"docs/a": false, "Docs/A": false, "docs": false, "docs/a/b": false, "docs/b": true, "docs/ab": true} {
		t.Run(path, func(t *testing.T) {
			again, problems := out.Claim([]string{path}, false)
			again()
			rig.Equal(t, problems == nil, free, path)
		})
	}
	release()
	_, problems := out.Claim([]string{"docs"}, false)
	rig.Equal(t, len(problems), 0)
	rig.Equal(t, len(snapshot(t, out.Path)), 0)
}

func TestFilesAreSavedAllOrNone(t *testing.T) {
	out := newOut(t)
	late := filepath.Join(out.Path, "late")
	// It appears once all have been checked, and the first has been written.
	racing := textfile.Output{Path: "late", Write: func(io.Writer) {
		rig.Equal(t, rig.Visible(t, out.Path)["de/a"], "") // No file has its name before all are whole.
		os.WriteFile(late, []byte("mine"), 0o644)
	}}
	_, err := out.Save([]textfile.Output{document("de/a", "a"), racing}, false)
	rig.True(t, err != nil)
	rig.Equal(t, snapshot(t, out.Path), map[string]string{late: "mine"})
	_, err = out.Save([]textfile.Output{document("de/a", "a"), document("late", "b")}, false)
	rig.True(t, err != nil)
	rig.Equal(t, snapshot(t, out.Path), map[string]string{late: "mine"})

	receipt, _ := out.Save([]textfile.Output{document("de/a", "a\n"), document("de/b/c", "b\nc")}, false)
	rig.Equal(t, receipt.Bytes, 5)
	rig.Equal(t, receipt.Lines, 3)
	rig.Equal(t, receipt.Start, "a\nb\nc")
	rig.Equal(t, rig.Visible(t, out.Path), map[string]string{"late": "mine", "de/a": "a\n", "de/b/c": "b\nc"})
}

func TestAJournalStaysUntilItIsRemoved(t *testing.T) {
	out := newOut(t)
	rig.Equal(t, out.AppendJournal("name", []byte("a")), nil)
	rig.Equal(t, out.AppendJournal("name", []byte("b")), nil)
	file := out.OpenJournal("name")[0]
	text, _ := io.ReadAll(file)
	file.Close()
	rig.Equal(t, string(text), "ab")
	out.DeleteJournal("name")
	left, _ := os.ReadDir(out.Path)
	rig.Equal(t, len(left), 0)
}
