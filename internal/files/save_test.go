package files_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "thinking-agent-mcp/internal/rig"
)

func TestWhatIsSaved(t *testing.T) {
	for answer, want := range map[string]string{
		"a\n\nb":                        "a\n\nb",
		"\n````go\na\n```\n````\n":      "a\n```\n",
		"```\na\n```\nand\n```\nb\n```": "```\na\n```\nand\n```\nb\n```",
		"key " + Key:                    "key [API key]",
	} {
		out := Folder(t)
		got := Setup{Script: Says(answer), Args: []string{"-out", out}}.Start(t).OK(Args{"save_to": "new/f"})
		Equal(t, []any{ReadFile(t, filepath.Join(out, "new/f")), got.Saved.Path, got.Saved.Bytes, got.Saved.Lines, got.Saved.Begins, got.Content},
			[]any{want, filepath.Join(out, "new/f"), len(want), len(slices.Collect(strings.Lines(want))), want, ""})
	}
	Start(t, nil).Fails(Args{"save_to": "f"}, "validation/fix_input", "-out")
}

func TestOnlyAWholeAnswerIsSaved(t *testing.T) {
	out := Folder(t)
	race := func(x *Exchange) { os.WriteFile(filepath.Join(out, "late"), []byte("mine"), 0o644); x.Answer("whole") }
	c := Setup{Script: InTurn(Cut("half"), race, Says("1: a")), Args: []string{"-out", out, "-root", Folder(t, "f", "x\ny\n")}}.Start(t)
	Equal(t, c.Fails(Args{"save_to": "cut"}, "api/fix_input", "not whole").Content, "half")
	Equal(t, c.Fails(Args{"save_to": "late"}, "validation/fix_input", "exists").Content, "whole")
	Equal(t, c.Fails(Args{"save_to": "gap", "files": "f", "labels": "a,b", "returns": "labels"}, "api/fix_input", "not whole").Content, "f:1:a\n")
	Equal(t, snapshot(t, out), map[string]string{filepath.Join(out, "late"): "mine"})
}

func TestSavingInAPlan(t *testing.T) {
	c := Setup{Script: Says("draft"), Args: []string{"-out", Folder(t)}}.Start(t)
	c.Fails(Args{"tasks": []Args{{"input_text": "x", "save_to": "twin"}, {"input_text": "x", "save_to": "a/../Twin"}}}, "validation/fix_input", "another task's")
	got := c.OK(Args{"tasks": []Args{{"input_text": "x", "save_to": "a"}, {"input_text": "x", "needs": 1}}})
	Mentions(t, c.Last().Prompt(), "draft")
	Equal(t, []int{got.Results[0].Saved.Bytes, len(c.Requests())}, []int{5, 2})
}

func snapshot(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if entry.Type().IsRegular() {
			files[path] = ReadFile(t, path)
		}
		return err
	})
	return files
}

func TestNothingIsWrittenOutsideOutOrOverAFile(t *testing.T) {
	home := Folder(t, "out/old", "mine", "out/dir/old", "mine", "out/.git/old", "mine", "old", "mine", "out-2/old", "mine")
	out := filepath.Join(home, "out")
	for link, target := range map[string]string{"up": "..", "git": ".git", "loose": "../new", "alias": "old"} {
		os.Symlink(target, filepath.Join(out, link)) // Where there are no links, these are plain names.
	}
	c, want := Setup{Args: []string{"-out", out}}.Start(t), snapshot(t, home)
	before, rng := len(want), rand.New(rand.NewPCG(1, 15))
	for i := range 600 {
		path := []string{"", "", "", home + "/", out + "/"}[rng.IntN(5)]
		for j := range 1 + rng.IntN(4) {
			path += strings.Repeat("/", min(j, 1)) + []string{"..", ".", "old", "dir", "out", "out-2", ".git", "up", "git", "loose", "alias", fmt.Sprint("new", i)}[rng.IntN(12)]
		}
		asked := len(c.Requests())
		if got := c.Call(Args{"save_to": path}); got.Success {
			rel, inside := strings.CutPrefix(got.Saved.Path, out+string(filepath.Separator))
			Equal(t, []any{path, inside, strings.Contains(rel, "."), want[got.Saved.Path]}, []any{path, true, false, ""})
			want[got.Saved.Path] = "ok"
		} else {
			Equal(t, len(c.Requests()), asked)
		}
	}
	Equal(t, snapshot(t, home), want)
	Equal(t, len(want) > before+20, true)
}
