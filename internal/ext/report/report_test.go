package report_test

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/rig"
)

func TestANoteSaysWhenUnsureIsNotAll(t *testing.T) {
	var all, some report.Summary
	rig.Equal(t, all.ListUnsure(2, 2, strconv.Itoa), nil)
	rig.Mentions(t, some.ListUnsure(5, 2, strconv.Itoa), "2 of 5")
	rig.Equal(t, some.Unsure, []string{"0", "1"})
}

func TestASavedFileGetsItsCredentialsBack(t *testing.T) {
	var saved strings.Builder
	report.OneFile("a", func(w io.Writer, restore bool) { fmt.Fprint(w, restore) }).Outputs[0].Write(&saved)
	rig.Equal(t, saved.String(), "true")
}

func TestAWordIsQuotedOnlyIfAShellWouldChangeIt(t *testing.T) {
	rig.Equal(t, report.ShellQuote("out/é-2.csv"), "out/é-2.csv")
	rig.Equal(t, report.ShellQuote("it's $x"), `'it'\''s $x'`)
}
