package worktest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/rig"
)

// Editor is a worker that edits its piece, and replies as models do: with a remark on either side of a code block, and LF.
func Editor(edit func(string) string) rig.Script {
	return Worker(func(x *rig.Exchange) string {
		return "Here it is:\n\n````go\n" + edit(strings.ReplaceAll(Piece(x), "\r\n", "\n")) + "\n````\n\nI changed nothing else."
	})
}

// Apply returns some files as a unified diff leaves them. It is strict: each line must be just where its hunk says.
func Apply(t testing.TB, patch string, files map[string]string) map[string]string {
	t.Helper()
	after := maps.Clone(files)
	lines := slices.Collect(strings.Lines(patch))
	for len(lines) > 0 {
		name := strings.TrimRight(strings.TrimPrefix(lines[0], "--- a/"), "\t\n")
		rig.Equal(t, strings.TrimRight(lines[1], "\t\n"), "+++ b/"+name)
		lines = lines[2:]
		old := slices.Collect(strings.Lines(files[name]))
		var made []string
		used := 0
		for len(lines) > 0 && strings.HasPrefix(lines[0], "@@") {
			var oldStart, oldLeft, newStart, newLeft int
			fmt.Sscanf(lines[0], "@@ -%d,%d +%d,%d @@", &oldStart, &oldLeft, &newStart, &newLeft)
			made = append(made, old[used:oldStart-1]...)
			used = oldStart - 1
			rig.Equal(t, newStart, len(made)+min(newLeft, 1), lines[0])
			for lines = lines[1:]; oldLeft > 0 || newLeft > 0; lines = lines[1:] {
				sign, text := lines[0][0], lines[0][1:]
				if len(lines) > 1 && lines[1][0] == '\\' {
					text = strings.TrimSuffix(text, "\n")
					lines = lines[1:]
				}
				if sign != '+' {
					rig.Equal(t, text, old[used], name)
					used++
					oldLeft--
				}
				if sign != '-' {
					made = append(made, text)
					newLeft--
				}
			}
		}
		after[name] = strings.Join(append(made, old[used:]...), "")
	}
	return after
}
