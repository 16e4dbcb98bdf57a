//go:build unix

package files_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"thinking-agent-mcp/internal/rig"
)

func TestLinksAndPipes(t *testing.T) {
	home := rig.Folder(t, "out/private-name", "s", "root/ok", "fine", "root/.env", "s", "root/a.key", "s", "root/dir/x", "fine")
	root := filepath.Join(home, "root")
	for link, target := range map[string]string{
		"alias": root, "root/in": filepath.Join(root, "ok"), "root/away": "../out/private-name",
		"root/door": "../out", "root/dotted": ".env", "root/plain": "a.key", "root/loop": "loop",
	} {
		t.Run(link, func(t *testing.T) {
			rig.Equal(t, os.Symlink(target, filepath.Join(home, link)), nil)
		})
	}
	rig.Equal(t, syscall.Mkfifo(filepath.Join(root, "pipe"), 0o600), nil)

	alias := filepath.Join(home, "alias")
	for _, path := range []string{"in", "*/*", filepath.Join(alias, "ok")} {
		rig.Equal(t, read(t, alias, path).files[0].Text, "fine")
	}
	for path, why := range map[string]string{"away": "outside", "door/private-name": "outside", "dotted": "hidden", "plain": "secrets", "loop": "link", "pipe": "regular"} {
		t.Run(path, func(t *testing.T) {
			rig.Mentions(t, read(t, alias, path).problems, path, why)
		})
	}
	rig.Lacks(t, read(t, alias, "door/*").problems[0], "private-name")
}

func TestALinkBringsNoIgnoredFileIntoAGlob(t *testing.T) {
	root := rig.Folder(t, ".gitignore", "*.log\n", "a.log", "mine", "b.md", "open")
	os.Symlink("a.log", filepath.Join(root, "a.txt"))
	os.Symlink("b.md", filepath.Join(root, "b.txt"))
	got := read(t, root, "*.txt").files
	rig.Equal(t, len(got), 1)
	rig.Equal(t, got[0].Text, "open")
}

func TestAJournalIsPrivateAndFollowsNoLink(t *testing.T) {
	out := newOut(t, "mine", "mine")
	out.AppendJournal("a", []byte("x"))
	info, _ := os.Stat(filepath.Join(out.Path, ".thinking-agent", "a.jsonl"))
	rig.Equal(t, info.Mode().Perm(), 0o600)
	os.Symlink("../mine", filepath.Join(out.Path, ".thinking-agent", "b.jsonl"))
	err := out.AppendJournal("b", []byte("x"))
	rig.Mentions(t, err.Error(), "not a regular file")
}

func TestAFolderThatCannotBeWrittenIsRefusedAtTheStart(t *testing.T) {
	out := newOut(t)
	os.Remove(out.Path) // Permissions would not stop a test that runs as root.
	_, problems := out.Claim([]string{"a"}, false)
	rig.Mentions(t, []string(problems), "cannot be written")
}
