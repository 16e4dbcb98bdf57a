package main

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// counts is the provider of the transcripts. Asked to "Count to N", it says a
// number every 200 ms; to anything else it says "ok" at once.
func counts(x *exchange) {
	var n int
	if _, err := fmt.Sscanf(x.prompt(), "Count to %d", &n); err != nil {
		x.answer("ok")
		return
	}
	for i := 1; i <= n && x.request.Context().Err() == nil; i++ {
		time.Sleep(200 * time.Millisecond)
		x.say(fmt.Sprint(i, " "))
	}
	x.end("stop")
}

// In a transcript, → starts a line that the client sends, ← starts the line
// that the server must send next, and … stands for any text. The rest is
// commentary. The page that teaches MCP is one, so it cannot go stale.
func TestTranscripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/transcripts/*.txt")
	for _, path := range append(paths, "docs/learn-mcp.md") {
		bubble(t, filepath.Base(path), func(t *testing.T) {
			c, replies := start(t, counts), 0
			for i, line := range strings.Split(readFile(t, path), "\n") {
				if sent, ok := strings.CutPrefix(line, "→ "); ok {
					c.write(sent)
				} else if want, ok := strings.CutPrefix(line, "← "); ok {
					replies++
					pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$"
					if got := c.next(); !regexp.MustCompile(pattern).MatchString(got) {
						t.Fatalf("%s:%d:\n got %s\nwant %s", path, i+1, got, want)
					}
				}
			}
			c.quiet()
			equal(t, replies > 0, true)
			equal(t, c.stillOpen(), 0)
		})
	}
}

func TestLinesThatNoTranscriptCanShow(t *testing.T) {
	c := start(t, nil)
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for _, tc := range [][2]string{
		{"\n \r\n" + bom + ping + "\r", `"result":{}`},
		{strings.Replace(ping, "1", "\"\xff\"", 1), "-32700"},
		{strings.Repeat("[", 100_000), "-32700"},
		{strings.Repeat(`{"a":`, 100_000), "-32700"},
		{"[" + strings.Repeat("1,", maxRPCBatch) + "1]", "4096"},
		{strings.Repeat(" ", maxLine) + ping, "32 MiB"},
		{strings.Repeat(" ", maxLine-len(ping)) + ping, `"result":{}`},
	} {
		c.write(tc[0])
		mentions(t, c.next(), tc[1])
	}
	io.WriteString(c.stdin, ping) // No newline before the end.
	c.stdin.Close()
	mentions(t, c.next(), `"result":{}`)
}

func TestToolListIsSmallAndPortable(t *testing.T) {
	for _, root := range []string{"", folder(t)} {
		c := setup{args: []string{"-root", root}}.start(t)
		c.send("tools/list", nil)
		line := c.next()
		equal(t, len(line) < 5000, true)
		equal(t, strings.Contains(line, `"files"`), root != "")
		lacks(t, line, "oneOf", "anyOf", "$ref", "additionalProperties")
		equal(t, strings.Count(line, `"type":"array"`), strings.Count(line, `"items"`))
		var listed struct{ Result struct{ Tools []tool } }
		json.Unmarshal([]byte(line), &listed)
		equal(t, len(listed.Result.Tools), 2)
		for _, tool := range listed.Result.Tools {
			equal(t, len(tool.Description) < 2000 && tool.Annotations.ReadOnlyHint, true)
		}
	}
	equal(t, len(instructions) < 2000, true)
}

func TestProgress(t *testing.T) {
	for name, tc := range map[string]struct {
		script      script
		least, most int
	}{
		"a minute of silence": {func(x *exchange) { time.Sleep(time.Minute); x.answer("ok") }, 12, 30},
		"two seconds of flood": {func(x *exchange) {
			for range 2000 {
				time.Sleep(time.Millisecond)
				x.say("a")
			}
			x.end("stop")
		}, 10, 20},
	} {
		bubble(t, name, func(t *testing.T) {
			c := start(t, tc.script)
			c.ok(nil)
			c.quiet()
			if n := len(c.progress); n < tc.least || n > tc.most {
				t.Errorf("%d notifications, want %d to %d", n, tc.least, tc.most)
			}
			for i, p := range c.progress {
				equal(t, p.Progress, i+1)
			}
		})
	}
}

func TestShutdown(t *testing.T) {
	for name, tc := range map[string]struct {
		stop  func(*client)
		after time.Duration
	}{
		"end of input": {func(c *client) { c.stdin.Close() }, grace},
		"signal":       {func(c *client) { c.signal() }, 0},
	} {
		bubble(t, name, func(t *testing.T) {
			c := start(t, stalls)
			c.begin("chat_agent", args{"input_text": "x"})
			synctest.Wait()
			began := time.Now()
			tc.stop(c)
			got := c.outcome()
			equal(t, []string{got.Content, got.Action}, []string{"so far", "retry"})
			equal(t, time.Since(began), tc.after)
			equal(t, <-c.exited, 0)
		})
	}
	bubble(t, "a quick call finishes", func(t *testing.T) {
		c := start(t, counts)
		c.begin("chat_agent", args{"input_text": "Count to 3"})
		c.stdin.Close()
		equal(t, c.outcome().Success, true)
	})
	bubble(t, "a closed stdout hangs up on the provider", func(t *testing.T) {
		p, provider := setup{script: stalls, stderr: io.Discard}.process(t)
		stdin, toServer := io.Pipe()
		defer toServer.Close()
		gone, stdout := io.Pipe()
		gone.Close()
		p.stdin, p.stdout = stdin, stdout
		go io.WriteString(toServer, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"chat_agent","arguments":{"input_text":"x"},"_meta":{"progressToken":1}}}`+"\n")
		equal(t, run(t.Context(), p), 0)
		synctest.Wait()
		equal(t, []int{len(provider.requests()), provider.stillOpen()}, []int{1, 0})
	})
}

func TestLog(t *testing.T) {
	bubble(t, "has a line a call, and no text", func(t *testing.T) {
		c := start(t, inTurn(says("the-answer"), refuses(400, "bad: the-question")))
		c.ok(args{"input_text": "the-question"})
		c.call(args{"input_text": "the-question"})
		c.quiet()
		equal(t, strings.Count(c.log.String(), "\n"), 2)
		mentions(t, c.log.String(), `"id":1,"tool":"chat_agent","ms":0`, `"total_tokens":5`, `"status":400`)
		lacks(t, c.log.String(), "the-question", "the-answer")
	})
	t.Run("never waits for stderr, and counts what it drops", func(t *testing.T) {
		unread, stderr := io.Pipe()
		c := setup{stderr: stderr}.start(t)
		for i := range 40 { // The id is logged, so long ones soon fill the queue.
			c.write(fmt.Sprintf(`{"jsonrpc":"2.0","id":"%d%s","method":"tools/call","params":{"name":"chat_agent"}}`, i, strings.Repeat("x", 100_000)))
			mentions(t, c.next(), "validation")
		}
		for decoder := json.NewDecoder(unread); ; {
			var line struct{ Lines int }
			if err := decoder.Decode(&line); err != nil || line.Lines > 0 {
				equal(t, err, nil)
				break
			}
		}
		unread.Close()
	})
}
