//go:build unix

package files_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	. "thinking-agent-mcp/internal/rig"
)

func TestLinksAndPipes(t *testing.T) {
	home := Folder(t, "out/private-name", "s", "root/ok", "fine", "root/.env", "s", "root/dir/x", "fine")
	root := filepath.Join(home, "root")
	for link, target := range map[string]string{
		"alias": root, "root/in": filepath.Join(root, "ok"), "root/away": "../out/private-name",
		"root/door": "../out", "root/dotted": ".env", "root/loop": "loop",
	} {
		Equal(t, os.Symlink(target, filepath.Join(home, link)), nil)
	}
	Equal(t, syscall.Mkfifo(filepath.Join(root, "pipe"), 0o600), nil)

	c := Setup{Args: []string{"-root", filepath.Join(home, "alias")}}.Start(t)
	for _, path := range []string{"in", "*/*", filepath.Join(home, "alias", "ok")} {
		c.OK(Args{"files": path})
		Mentions(t, c.Last().Prompt(), "fine")
	}
	for path, why := range map[string]string{"away": "outside", "door/private-name": "outside", "dotted": "hidden", "loop": "link", "pipe": "regular"} {
		c.Fails(Args{"files": path}, "validation/fix_input", path, why)
	}
	Lacks(t, c.Fails(Args{"files": "door/*"}, "validation/fix_input").Error, "private-name")
}
