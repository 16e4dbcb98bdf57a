package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/tool"
)

// counts is the provider of the transcripts. Asked to "Count to N", it says a
// number every 200 ms; to anything else it says "ok" at once.
func counts(x *rig.Exchange) {
	var n int
	if _, err := fmt.Sscanf(x.Prompt(), "Count to %d", &n); err != nil {
		x.Answer("ok")
		return
	}
	for i := 1; i <= n && x.Request.Context().Err() == nil; i++ {
		time.Sleep(200 * time.Millisecond)
		x.Say(fmt.Sprint(i, " "))
	}
	x.End("stop")
}

// In a transcript, → starts a line that the client sends, ← starts the line
// that the server must send next, and … stands for any text. The rest is
// commentary. The page that teaches MCP is one, so it cannot go stale.
func TestTranscripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/transcripts/*.txt")
	for _, path := range append(paths, "docs/learn-mcp.md") {
		rig.Bubble(t, filepath.Base(path), func(t *testing.T) {
			c, replies := rig.Start(t, counts), 0
			for i, line := range strings.Split(rig.ReadFile(t, path), "\n") {
				if sent, ok := strings.CutPrefix(line, "→ "); ok {
					c.Write(sent)
				} else if want, ok := strings.CutPrefix(line, "← "); ok {
					replies++
					pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$"
					if got := c.Next(); !regexp.MustCompile(pattern).MatchString(got) {
						t.Fatalf("%s:%d:\n got %s\nwant %s", path, i+1, got, want)
					}
				}
			}
			c.Quiet()
			rig.True(t, replies > 0)
			rig.Equal(t, c.StillOpen(), 0)
		})
	}
}

func TestLinesThatNoTranscriptCanShow(t *testing.T) {
	c := rig.Start(t, nil)
	const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	for _, tc := range [][2]string{
		{"\n \r\n" + rig.BOM + ping + "\r", `"result":{}`},
		{strings.Replace(ping, "1", "\"\xff\"", 1), "-32700"},
		{strings.Repeat("[", 100_000), "-32700"},
		{strings.Repeat(`{"a":`, 100_000), "-32700"},
		{"[" + strings.Repeat("1,", maxRPCBatch) + "1]", "4096"},
		{strings.Repeat(" ", maxLine) + ping, "32 MiB"},
		{strings.Repeat(" ", maxLine-len(ping)) + ping, `"result":{}`},
	} {
		c.Write(tc[0])
		rig.Mentions(t, c.Next(), tc[1])
	}
	io.WriteString(c.Stdin, ping) // No newline before the end.
	c.Stdin.Close()
	rig.Mentions(t, c.Next(), `"result":{}`)
}

func TestProgress(t *testing.T) {
	for name, tc := range map[string]struct {
		script      rig.Script
		least, most int
	}{
		"a minute of silence": {func(x *rig.Exchange) { time.Sleep(time.Minute); x.Answer("ok") }, 12, 30},
		"two seconds of flood": {func(x *rig.Exchange) {
			for range 2000 {
				time.Sleep(time.Millisecond)
				x.Say("a")
			}
			x.End("stop")
		}, 10, 20},
	} {
		rig.Bubble(t, name, func(t *testing.T) {
			c := rig.Start(t, tc.script)
			c.OK(nil)
			c.Quiet()
			if n := len(c.Progress); n < tc.least || n > tc.most {
				t.Errorf("%d notifications, want %d to %d", n, tc.least, tc.most)
			}
			for i, p := range c.Progress {
				rig.Equal(t, p.Progress, i+1)
			}
		})
	}
}

func TestShutdown(t *testing.T) {
	for name, tc := range map[string]struct {
		stop  func(*rig.Client)
		after time.Duration
	}{
		"end of input": {func(c *rig.Client) { c.Stdin.Close() }, gracePeriod},
		"signal":       {func(c *rig.Client) { c.Signal() }, 0},
	} {
		rig.Bubble(t, name, func(t *testing.T) {
			c := rig.Start(t, rig.Stalls)
			c.Begin("chat_agent", rig.Args{"input_text": "x"})
			synctest.Wait()
			began := time.Now()
			tc.stop(c)
			got := c.Outcome()
			rig.Equal(t, got.Content, "so far")
			rig.Equal(t, got.Action, "retry")
			rig.Equal(t, time.Since(began), tc.after)
			rig.Equal(t, <-c.Exited, 0)
		})
	}
	rig.Bubble(t, "a quick call finishes", func(t *testing.T) {
		c := rig.Start(t, counts)
		c.Begin("chat_agent", rig.Args{"input_text": "Count to 3"})
		c.Stdin.Close()
		rig.True(t, c.Outcome().Success)
	})
	rig.Bubble(t, "a closed stdout hangs up on the provider", func(t *testing.T) {
		p := rig.Setup{Script: rig.Stalls}.Process()
		provider := p.Provider
		stdin, toServer := io.Pipe()
		defer toServer.Close()
		gone, stdout := io.Pipe()
		gone.Close()
		p.Stdin, p.Stdout = stdin, stdout
		go io.WriteString(toServer, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"chat_agent","arguments":{"input_text":"x"},"_meta":{"progressToken":1}}}`+"\n")
		rig.Equal(t, p.Run(t.Context()), 0)
		synctest.Wait()
		rig.Equal(t, len(provider.Requests()), 1)
		rig.Equal(t, provider.StillOpen(), 0)
	})
}

func TestLog(t *testing.T) {
	rig.Bubble(t, "has a line a call, and no text", func(t *testing.T) {
		c := rig.Start(t, rig.InTurn(rig.Says("the-answer"), rig.Refuses(400, "bad: the-question")))
		c.OK(rig.Args{"input_text": "the-question"})
		c.Call(rig.Args{"input_text": "the-question"})
		c.Quiet()
		rig.Equal(t, strings.Count(c.Log.String(), "\n"), 2)
		rig.Mentions(t, c.Log.String(), `"id":1,"tool":"chat_agent","ms":0`, `"total_tokens":5`, `"status":400`)
		rig.Lacks(t, c.Log.String(), "the-question", "the-answer")
	})
	t.Run("never waits for stderr, and counts what it drops", func(t *testing.T) {
		unread, stderr := io.Pipe()
		c := rig.Setup{Stderr: stderr}.Start(t)
		for range 1100 {
			c.Write(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"chat_agent"}}`)
			rig.Mentions(t, c.Next(), "validation")
		}
		for decoder := json.NewDecoder(unread); ; {
			var line struct{ Lines int }
			if err := decoder.Decode(&line); err != nil || line.Lines > 0 {
				rig.Equal(t, err, nil)
				break
			}
		}
		unread.Close()
	})
}

// exampleTool is the lesson's wordCount, under a name that will not clash with a reader's copy.
func exampleTool() tool.Tool {
	declare := func(text *string) args.Set {
		return args.Set{args.RequiredString(text, "text", "The text to count.")}
	}
	return tool.Tool{
		Name:        "word_count",
		Title:       "Count words",
		Description: "Counts the words in a text.",
		InputSchema: declare(new(string)).Schema(),
		Annotations: tool.Annotations{ReadOnlyHint: true},
		Run: func(_ context.Context, call tool.Call) tool.Output {
			var text string
			problems, _ := declare(&text).Parse(call.Arguments, nil)
			if problems != nil {
				return tool.Output{Text: strings.Join(problems, "; "), Failed: true}
			}
			return tool.Output{Text: fmt.Sprint(len(strings.Fields(text)))}
		},
	}
}

func Example_addingATool() {
	s := &server{tools: []tool.Tool{exampleTool()}, log: slog.New(slog.DiscardHandler)}
	call := `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"word_count","arguments":{"text":"one two three"}}}`
	s.serve(context.Background(), strings.NewReader(call), os.Stdout)
	// Output: {"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"3"}]}}
}

func TestTheLessonShowsThatTool(t *testing.T) {
	body := regexp.MustCompile(`(?s)func exampleTool(.*?\n}\n)`).FindStringSubmatch(rig.ReadFile(t, "mcp_test.go"))[1]
	rig.Mentions(t, rig.ReadFile(t, "docs/learn-mcp.md"), "func wordCount"+body)
}

// A stalledClient reads only when the test says so.
type stalledClient struct {
	rig.Process
	stdin  *io.PipeWriter
	stdout *bufio.Reader
	signal context.CancelFunc
	exited chan int
}

func startStalled(t *testing.T, s rig.Script) stalledClient {
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	ctx, signal := context.WithCancel(t.Context())
	d := stalledClient{rig.Setup{Script: s}.Process(), toServer, bufio.NewReader(fromServer), signal, make(chan int, 1)}
	d.Stdin, d.Stdout = stdin, stdout
	go func() { d.exited <- d.Run(ctx); stdout.Close() }()
	t.Cleanup(func() { toServer.Close(); fromServer.Close() })
	return d
}

func (d stalledClient) send(lines ...string) {
	io.WriteString(d.stdin, strings.Join(lines, "\n")+"\n")
	synctest.Wait()
}

const (
	callOne   = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"chat_agent","arguments":{"input_text":"x"},"_meta":{"progressToken":1}}}`
	cancelOne = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	pingTwo   = `{"jsonrpc":"2.0","id":2,"method":"ping"}`
)

func TestAClientThatStopsReading(t *testing.T) {
	rig.Bubble(t, "can still cancel and leave", func(t *testing.T) {
		d := startStalled(t, rig.Stalls)
		d.send(callOne, pingTwo, pingTwo)
		d.send(cancelOne)
		rig.Equal(t, len(d.Provider.Requests()), 1)
		rig.Equal(t, d.Provider.StillOpen(), 0)
		d.stdin.Close()
		rig.Equal(t, <-d.exited, 0)
	})
	rig.Bubble(t, "is taken for gone if it only asks", func(t *testing.T) {
		d := startStalled(t, nil)
		go io.WriteString(d.stdin, strings.Repeat(pingTwo+"\n", maxUnread+2))
		rig.Equal(t, <-d.exited, 0)
	})
	rig.Bubble(t, "gets no progress that was waiting when it cancelled", func(t *testing.T) {
		d := startStalled(t, rig.Stalls)
		d.send(callOne)
		time.Sleep(progressTick - time.Millisecond)
		d.send(pingTwo) // Holds up the writer just before the first progress.
		time.Sleep(time.Second)
		d.send(cancelOne)
		d.stdin.Close()
		rest, _ := io.ReadAll(d.stdout)
		rig.Equal(t, string(rest), `{"jsonrpc":"2.0","id":2,"result":{}}`+"\n")
	})
	rig.Bubble(t, "keeps an id that it has used again after a cancel", func(t *testing.T) {
		d := startStalled(t, rig.Stalls)
		d.send(pingTwo, callOne)
		d.send(cancelOne) // Its end now waits behind the ping's reply.
		d.send(callOne)
		d.stdout.ReadString('\n')
		synctest.Wait()
		d.send(strings.Replace(pingTwo, `"id":2`, `"id":1`, 1))
		line, _ := d.stdout.ReadString('\n')
		rig.Mentions(t, line, "still running")
		d.signal()
		<-d.exited
	})
	rig.Bubble(t, "but a slow one gets its whole reply after a signal", func(t *testing.T) {
		d := startStalled(t, rig.Says(strings.Repeat("x", rig.MiB)))
		d.send(callOne)
		d.signal()
		var line bytes.Buffer
		for err := error(nil); err == nil; time.Sleep(time.Second) {
			_, err = io.CopyN(&line, d.stdout, 32<<10)
		}
		rig.True(t, json.Valid(line.Bytes()))
		rig.True(t, line.Len() > rig.MiB)
	})
}
