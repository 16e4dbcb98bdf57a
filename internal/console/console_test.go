package console_test

import (
	"io"
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"thinking-agent-mcp/internal/console"
	. "thinking-agent-mcp/internal/rig"
)

func TestATerminalGetsNoControlCodes(t *testing.T) {
	Equal(t, console.Printable("a\x1b[2J\u009bb\r\n\tc\r"), "a\ufffd[2J\ufffdb\n\tc\ufffd")
	null, _ := os.Open(os.DevNull)
	defer null.Close()
	Equal(t, console.IsTerminal(null), false)
	Equal(t, console.IsTerminal(&Buffer{}), false)
}

func TestAnAnswerIsPrintedAsItArrivesWithoutTheKey(t *testing.T) {
	var out Buffer
	a := console.Answer{Out: &out, Key: Key}
	a.Add("it is " + Key[:9])
	Equal(t, out.String(), "it is ")
	a.Add(Key[9:] + " sk")
	True(t, a.Finish("it is "+Key+" sky"))
	Equal(t, out.String(), "it is [redacted] sky\n")
	Equal(t, a.Finish("other"), false)

	reader, closed := io.Pipe()
	reader.Close()
	failures := 0
	a = console.Answer{Out: closed, OnError: func() { failures++ }}
	a.Add("a")
	a.Add("b")
	Equal(t, failures, 1)
	Equal(t, a.Err, io.ErrClosedPipe)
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
		Equal(t, strings.Count(string(text), `"call"`), 1025)
		Mentions(t, string(text), `"lines":975`)
	})
}
