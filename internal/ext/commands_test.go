package ext_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
)

func TestAPersonNeedsNoRoot(t *testing.T) {
	top := rig.Folder(t, "here/t.txt", "hay\n", "here/data/u.txt", "needle\n", "there/v.txt", "needle\n", "there/.keys/w.txt", "needle\n", "there/prod.env", "needle\n")
	s := rig.Setup{Script: worktest.Worker(worktest.Labeller), WorkDir: filepath.Join(top, "here")}
	for words, want := range map[string]string{
		"-files ./t.txt":               "./t.txt:1:soft\n",
		"-files data/*":                "data/u.txt:1:sharp\n",
		"-files ../there/v.txt":        "../there/v.txt:1:sharp\n",
		"-root data -files data/u.txt": "data/u.txt:1:sharp\n",
		"-root data -files u.txt":      "u.txt:1:sharp\n",
		"-root data -files data/*":     "u.txt:1:sharp\n",
		"-root data -files t.txt":      "",
		"-files ../there/.keys/w.txt":  "",
		"-files ../there/prod.env":     "",
	} {
		_, stdout, _, _ := s.Command(t, "", strings.Fields("map x -labels sharp,soft -returns labels "+words)...)
		rig.Equal(t, stdout, want, words)
	}
	s.Env = rig.Env{"HOME": s.WorkDir, "USERPROFILE": s.WorkDir}
	for path, status := range map[string]int{"t.txt": 0, "*.txt": 1} {
		got, _, _, _ := s.Command(t, "", "map", "x", "-labels", "sharp,soft", "-files", path)
		rig.Equal(t, got, status, path)
	}
}

func TestAMapReadsAPipe(t *testing.T) {
	for piped, want := range map[string]string{
		"hay, dry\na needle, sharp\n": "stdin:1:soft\nstdin:2:sharp\n",
		"id,what\n1,needle\n":         "stdin.csv:2:sharp\n",
		"[\n\"hay\"\n]":               "stdin.json:2:soft\n",
	} {
		_, stdout, _, _ := rig.Setup{Script: worktest.Worker(worktest.Labeller)}.Command(t, piped, "map", "-labels", "sharp,soft", "-returns", "labels", "x")
		rig.Equal(t, stdout, want)
	}
}

func TestThePrintedCommandsWorkFromAnyFolder(t *testing.T) {
	for _, saveTo := range []string{"new.csv", "sub/new.csv", "../new.csv"} {
		top := rig.Folder(t, "here/t.csv", maptest.HalfLabelled())
		s := rig.Setup{Script: worktest.Worker(worktest.Labeller), WorkDir: filepath.Join(top, "here")}
		words := strings.Fields("map x -files t.csv -columns what -labels sharp,soft -returns table -save-to " + saveTo)
		var stdout string
		for _, flag := range []string{"-known", "-audit", "-known", ""} {
			status, out, stderr, _ := s.Command(t, "", words...)
			rig.Equal(t, status, 0, stderr)
			stdout = out
			line := regexp.MustCompile(`(?m)^  thinking-agent-mcp (.*` + flag + `.*)`).FindStringSubmatch(stderr)[1]
			words = nil
			for _, word := range regexp.MustCompile(`'[^']*'|\S+`).FindAllString(strings.ReplaceAll(line, "LABEL", "soft"), -1) {
				words = append(words, strings.Trim(word, "'"))
			}
		}
		rig.Mentions(t, stdout, "Of 20 rows checked")
		rig.Equal(t, len(rig.Visible(t, top)), 4)
	}
}
