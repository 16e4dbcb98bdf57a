//go:build unix

package main

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestLinksAndPipes(t *testing.T) {
	home := folder(t, "out/private-name", "s", "root/ok", "fine", "root/.env", "s", "root/dir/x", "fine")
	root := filepath.Join(home, "root")
	for link, target := range map[string]string{
		"alias": root, "root/in": filepath.Join(root, "ok"), "root/away": "../out/private-name",
		"root/door": "../out", "root/dotted": ".env", "root/loop": "loop",
	} {
		equal(t, os.Symlink(target, filepath.Join(home, link)), nil)
	}
	equal(t, syscall.Mkfifo(filepath.Join(root, "pipe"), 0o600), nil)

	c := setup{args: []string{"-root", filepath.Join(home, "alias")}}.start(t)
	for _, path := range []string{"in", "*/*", filepath.Join(home, "alias", "ok")} {
		c.ok(args{"files": path})
		mentions(t, c.last().prompt(), "fine")
	}
	for path, why := range map[string]string{"away": "outside", "door/private-name": "outside", "dotted": "hidden", "loop": "link", "pipe": "regular"} {
		c.fails(args{"files": path}, "validation/fix_input", path, why)
	}
	lacks(t, c.fails(args{"files": "door/*"}, "validation/fix_input").Error, "private-name")
}
