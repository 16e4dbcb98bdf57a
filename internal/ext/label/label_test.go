package label_test

import (
	"testing"

	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/rig"
)

func TestWhenTwoLabelsAreOne(t *testing.T) {
	for _, spellings := range [][]string{
		{"late parcel", "Late\u00a0parcel ", "LATE \t parcel", "\ufefflate par\u00adcel\u200b"},
		{"1", "01", "1.0", "001.00"}, {"0", "0.0"}, {"-1", "-1.0"}, {"ΟΔΟΣ", "οδος"}, {"❤", "❤\ufe0f"},
	} {
		rig.Equal(t, label.NewSet(spellings...).Names(), spellings[:1])
	}
	apart := []string{"A", "A*", "A+", "A.", "_A", "1", "-1", "+1", "1.", "10", "1.1", "1.10", "1 0", "1e0", "*", "**"}
	rig.Equal(t, label.NewSet(apart...).Names(), apart)
	rig.Equal(t, label.NewSet("", " ", "\u200b").Names(), nil)
}

func TestAReplyIsReadLooselyOnlyIfOneLabelCanBeMeant(t *testing.T) {
	labels := label.NewSet("A*", "A", "B", "1.0", "*")
	for reply, want := range map[string]int{"a": 1, "A*\n": 0, "**A**": -1, "**B**.": 2, "`1`": 3, "*": 4, "***": -1, "": -1} {
		rig.Equal(t, labels.Read(reply), want, reply)
	}
}
