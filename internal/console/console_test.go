package console_test

import (
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/rig"
)

func TestATerminalGetsNoControlCodes(t *testing.T) {
	rig.Equal(t, console.Printable("a\x1b[2J\u009bb\r\n\tc\r"), "a\ufffd[2J\ufffdb\n\tc\ufffd")
	null, _ := os.Open(os.DevNull)
	defer null.Close()
	rig.Equal(t, console.IsTerminal(null), false)
	rig.Equal(t, console.IsTerminal(&rig.Buffer{}), false)
}

func TestAnAnswerIsPrintedAsItArrivesWithoutTheKey(t *testing.T) {
	var out rig.Buffer
	a := console.Answer{Out: &out, Secrets: []string{rig.Key}}
	a.Add("it is " + rig.Key[:9])
	rig.Equal(t, out.String(), "it is ")
	a.Add(rig.Key[9:] + " sk")
	rig.True(t, a.Finish("it is "+rig.Key+" sky"))
	rig.Equal(t, out.String(), "it is [redacted] sky\n")
	rig.Equal(t, a.Finish("other"), false)

	reader, closed := io.Pipe()
	reader.Close()
	failures := 0
	a = console.Answer{Out: closed, OnError: func() { failures++ }}
	a.Add("a")
	a.Add("b")
	rig.Equal(t, failures, 1)
	rig.Equal(t, a.Err, io.ErrClosedPipe)
}

func TestTheLogNeverWaitsAndCountsWhatItDrops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, stderr := io.Pipe()
		log, flush := console.NewLog(stderr, slog.LevelInfo)
		for range 2000 {
			log.Info("call")
			synctest.Wait()
		}
		go func() { flush(); stderr.Close() }()
		text, _ := io.ReadAll(reader)
		rig.Equal(t, strings.Count(string(text), `"call"`), 1025)
		rig.Mentions(t, string(text), `"lines":975`)
	})
}
