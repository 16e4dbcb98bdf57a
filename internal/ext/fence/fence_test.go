package fence_test

import (
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/rig"
)

func TestNothingInABlockCanCloseIt(t *testing.T) {
	for _, text := range []string{"a\n", "```\n", "a\n`````go\n~~~\n"} {
		block, _ := strings.CutPrefix(strings.Join(fence.Block("Heading", text), ""), "Heading:\n")
		rig.Equal(t, fence.Strip(block), text)
		rig.Equal(t, fence.IsOpen(block), false)
	}
}

func TestOnlyOneWholeBlockIsStripped(t *testing.T) {
	for text, open := range map[string]bool{"plain": false, "```\na": true, "```\na\n```\n```\nb\n```": false, "```a```": false, "~~~\n```": true} {
		t.Run(text, func(t *testing.T) {
			rig.Equal(t, fence.Strip(text), text)
			rig.Equal(t, fence.IsOpen(text), open)
		})
	}
}

func TestAModelsFenceComesOffAndTheTextsOwnStay(t *testing.T) {
	const code = "```go\na\n```"
	for _, tc := range []struct{ original, reply, want string }{
		{"a", "```md\nb\n```", "b"},
		{"a", "b\n```", "b"},
		{"a", "```\nb", "b"},
		{"a", "Gladly!\n\n```\nb\n```\n\nI kept the numbers.", "b"},
		{"a", "````\nb\n````\nRun:\n" + code, "b"},
		{"a long text", "a long text\n" + code, "a long text\n" + code},
		{"a\n" + code, "b\n" + code + "\n" + code, "b\n" + code + "\n" + code},
		{"a\n" + code, "Here:\n```md\nb\n" + code + "\n```", "b\n" + code},
		{code, code, code},
		{code, "````\n" + code + "\n````", code},
		{"a\n" + code, "```\nb\n" + code + "\n```", "b\n" + code},
	} {
		got, _ := fence.Unwrap(tc.reply, tc.original)
		rig.Equal(t, got, tc.want, tc.reply)
	}
}
