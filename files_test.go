package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestFilesGoWholeBeforeTheTask(t *testing.T) {
	first := folder(t, "src/a b.go", "// 注释 ````\n", "[x].md", bom+"key "+testKey+"\r\n", "empty", "")
	second := folder(t, "c.txt", "second", "empty", "hidden by the first root")
	c := setup{args: []string{"-root", first, "-root", second}}.start(t)
	c.ok(args{"files": []string{"src/../src/a b.go", "[x].md", filepath.Join(second, "c.txt"), "c.txt", "empty"}})
	equal(t, c.last().prompt(), "File \"src/../src/a b.go\":\n`````\n// 注释 ````\n`````\n\n"+
		"File \"[x].md\":\n```\nkey [API key]\r\n```\n\n"+
		"File "+string(encode(filepath.Join(second, "c.txt")))+":\n```\nsecond\n```\n\n"+
		"File \"empty\":\n```\n\n```\n\ntask")
}

func TestGlobs(t *testing.T) {
	root := folder(t, "src/a.go", "one", "src/b.go", "two", "src/c.md", "other", "src/.d.go", "secret", ".git/e.go", "secret", "src/dir.go/f", "other")
	c := setup{args: []string{"-root", root}}.start(t)
	for _, glob := range []string{"src/*.go", "*/*.go", "./src/[ab].go", filepath.Join(root, "src", "?.go")} {
		c.ok(args{"files": glob})
		mentions(t, c.last().prompt(), "a.go", "one", "two")
		lacks(t, c.last().prompt(), "secret", "other")
	}
}

func TestRefusedFiles(t *testing.T) {
	home := folder(t, "secret", "s", "root-2/x", "s", "root/ok", "ok", "root/.env", "s", "root/.git/config", "s", "root/dir/x", "x",
		"root/latin1", "caf\xe9", "root/utf16", "h\x00i\x00", "root/big1", strings.Repeat("x", 9*mib), "root/big2", strings.Repeat("x", 9*mib))
	c := setup{args: []string{"-root", filepath.Join(home, "root")}}.start(t)
	for path, why := range map[string]string{
		"../secret": "outside", "../*": "outside", filepath.Join(home, "secret"): "outside", filepath.Join(home, "root-2", "x"): "outside",
		".env": "hidden", ".git/config": "hidden", "dir/../.e*": "hidden", "dir": "regular", "latin1": "UTF-8", "utf16": "UTF-8",
		"gone": "no file", "*.rs": "no file", "[": "no file", "**/x": "each depth", "big2": "16 MiB",
	} {
		c.fails(args{"files": []string{"ok", "big1", path}}, "validation/fix_input", path, why)
	}
	equal(t, len(c.requests()), 0)
	start(t, nil).fails(args{"files": "ok"}, "validation/fix_input", "-root")
}
