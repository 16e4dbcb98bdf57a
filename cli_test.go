package main

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

func TestCallCommand(t *testing.T) {
	status, out, _, p := setup{script: says("one\n\ntwo")}.command(t, "", "call", "-system_prompt", "role", "-stop", "a", "-stop", "b", "two", "words")
	equal(t, []any{status, out}, []any{0, "one\n\ntwo\n"})
	equal(t, p.last().body.Messages, []message{{"system", "role"}, {"user", "two words"}})
	equal(t, p.last().body.Stop, []string{"a", "b"})

	_, out, _, p = setup{}.command(t, bom+"piped\n", "call", "-json")
	mentions(t, out, `{"success":true,`)
	equal(t, []any{p.last().prompt(), p.last().body.Stop}, []any{"piped\n", []string(nil)})

	_, _, _, p = setup{}.command(t, "", "call", "-root", folder(t, "a.txt", "inside"), "-files", "a.txt", "x")
	mentions(t, p.last().prompt(), "inside")
}

func TestCallPrintsJustTheFinalContent(t *testing.T) {
	for _, tc := range []struct {
		script      script
		flags, want string
	}{
		{inTurn(cut("it was cut in the very mid"), says("was cut in the very middle")), "-max_rounds=2", "it was cut in the very middle\n"},
		{says("ANSWER: 7"), "-samples=5", "ANSWER: 7\n"},
		{says("```json\n{}\n```"), "-json_schema={}", "{}\n"},
		{func(x *exchange) { x.say("a " + testKey[:9]); x.say(testKey[9:] + " sk"); x.end("stop") }, "-seed=1", "a [API key] sk\n"},
		{func(x *exchange) { x.say("paid for"); x.reset() }, "-seed=1", "paid for\n"},
	} {
		_, out, _, _ := setup{script: tc.script}.command(t, "", "call", tc.flags, "x")
		equal(t, out, tc.want)
	}
}

func TestCallPrintsTextAsItArrives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out lockedBuffer
		p, _ := setup{script: stalls, args: []string{"call", "x"}, stderr: io.Discard}.process(t)
		p.stdout = &out
		status := make(chan int)
		go func() { status <- run(t.Context(), p) }()
		synctest.Wait()
		equal(t, out.String(), "so far")
		equal(t, <-status, 1)
	})
}

func TestExitStatus(t *testing.T) {
	for _, tc := range []struct {
		command, stdin string
		status         int
		words          string
	}{
		{"-version", "", 0, version},
		{"-h", "", 0, "-root DIR"},
		{"call -h", "", 0, "-max_rounds integer"},
		{"call x", "", 1, "Invalid token"},
		{"check", "", 1, "Invalid token"},
		{"call -top_p 2 x", "", 1, "top_p"},
		{"call", "caf\xe9", 1, "UTF-8"},
		{"call", strings.Repeat("é", maxPrompt/2+1), 1, "16 MiB"},
		{"-nope", "", 2, "-nope"},
		{"nope", "", 2, "nope"},
		{"check more", "", 2, "more"},
		{"call text -json", "", 2, "before the text"},
	} {
		status, out, errs, _ := setup{script: refuses(401, "Invalid token")}.command(t, tc.stdin, strings.Fields(tc.command)...)
		equal(t, status, tc.status)
		mentions(t, map[bool]string{true: out, false: errs}[status == 0], tc.words)
	}
}

func TestTheTypeScriptServersScriptIsIgnored(t *testing.T) {
	c := setup{args: []string{"/old/build/index.js", "-root", folder(t, "a.txt", "inside")}}.start(t)
	c.ok(args{"files": "a.txt"})
	mentions(t, c.last().prompt(), "inside")
}

func TestCheckSaysWhereSettingsCameFrom(t *testing.T) {
	s := setup{env: env{baseURLSetting: "http://me:hush@127.0.0.1:1/v1?key=" + testKey}, workDir: folder(t, ".env", "THINKING_AGENT_TIMEOUT=55")}
	status, out, errs, p := s.command(t, "", "check")
	equal(t, []int{status, len(p.requests())}, []int{0, 1})
	mentions(t, out, "asked", "127.0.0.1:1/v1", "from the environment", ".env", "from the default", "OK")
	lacks(t, out+errs, testKey, "hush")
}

func TestATerminalGetsNoControlCodes(t *testing.T) {
	equal(t, printable("a\x1b[2J\u009bb\r\n\tc\r"), "a\ufffd[2J\ufffdb\n\tc\ufffd")
}
