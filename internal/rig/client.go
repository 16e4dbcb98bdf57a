package rig

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
	"time"

	"thinking-agent-mcp/internal/wire"
)

// A Client is a running server, seen from the other end of its pipes.
type Client struct {
	*Provider
	t        testing.TB
	Stdin    io.WriteCloser
	Lines    chan string
	Log      *Buffer
	Signal   context.CancelFunc
	Exited   chan int
	lastID   int
	Progress []Progress
}

func Start(t testing.TB, s Script) *Client { return Setup{Script: s}.Start(t) }

func (s Setup) Start(t testing.TB) *Client {
	p := s.Process()
	ctx, signal := context.WithCancel(context.Background())
	stdin, toServer := io.Pipe()
	fromServer, stdout := io.Pipe()
	c := &Client{Provider: p.Provider, t: t, Stdin: toServer, Lines: make(chan string, 4096), Log: &Buffer{}, Signal: signal, Exited: make(chan int, 1)}
	p.Stdin, p.Stdout, p.Stderr = stdin, stdout, cmp.Or(s.Stderr, io.Writer(c.Log))
	go func() {
		c.Exited <- p.Run(ctx)
		close(c.Exited)
		stdout.Close()
	}()
	go func() {
		defer close(c.Lines)
		for in := bufio.NewReader(fromServer); ; {
			line, err := in.ReadString('\n')
			if err != nil {
				return
			}
			c.Lines <- strings.TrimSuffix(line, "\n")
		}
	}()
	t.Cleanup(func() {
		signal()
		toServer.Close()
		for range c.Lines {
		}
	})
	return c
}

func (c *Client) Write(line string) { io.WriteString(c.Stdin, line+"\n") }

func (c *Client) Next() string {
	c.t.Helper()
	line, ok := <-c.Lines
	if !ok {
		c.t.Fatalf("the server closed stdout; its log: %s", c.Log)
	}
	return line
}

// Quiet checks, on the fake clock, that the server has no more to say.
func (c *Client) Quiet() {
	c.t.Helper()
	time.Sleep(time.Minute)
	if len(c.Lines) > 0 {
		c.t.Fatalf("unexpected output: %.300s", <-c.Lines)
	}
}

func (c *Client) Send(method string, params Args) int {
	c.lastID++
	c.Write(string(wire.Encode(Args{"jsonrpc": "2.0", "id": c.lastID, "method": method, "params": params})))
	return c.lastID
}

func (c *Client) Begin(tool string, a Args) int {
	return c.Send("tools/call", Args{"name": tool, "arguments": a, "_meta": Args{"progressToken": "p"}})
}

func (c *Client) Cancel(id int) {
	c.Write(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id))
}

// An Outcome is a result as a caller reads it, declared apart from the
// server's own types so that a renamed field fails a test.
type Outcome struct {
	ID, Type, Action, Error, Message, Model, Content string

	Success                 bool
	Errors, Notes           []string
	Status                  int     `json:"status_code"`
	RetryAfter              float64 `json:"retry_after"`
	Finish                  string  `json:"finish_reason"`
	Rounds                  int
	Next, Progress, Working string
	State                   string `json:"status"`
	Files, Pieces           int
	Counts                  map[string]int
	Missed, Unsure, Changed []string
	Estimate                map[string][2]int
	By                      map[string]map[string]int
	Audit                   struct {
		Of, Checked, Agreed int
		Accuracy            [2]int
		Confusions          []string
	}
	Saved *struct {
		Path, Begins        string
		Bytes, Lines, Files int
	}
	Results []Outcome
	Usage   *struct {
		Completion int `json:"completion_tokens"`
		Total      int `json:"total_tokens"`
	}
	Vote struct {
		Answer  string
		Decided bool
		Samples int
		Tally   []struct {
			Answer string
			Count  int
		}
	}

	Call int    // The id of the request.
	Text string // The whole of it, as sent.
}

// Outcome reads up to the next tool result.
func (c *Client) Outcome() (o Outcome) {
	c.t.Helper()
	for {
		var m struct {
			ID     int
			Params *Progress
			Result struct {
				Content []struct{ Text string }
				IsError bool
			}
		}
		line := c.Next()
		if json.Unmarshal([]byte(line), &m); m.Params != nil {
			c.Progress = append(c.Progress, *m.Params)
			continue
		}
		if len(m.Result.Content) != 1 || json.Unmarshal([]byte(m.Result.Content[0].Text), &o) != nil || o.Success == m.Result.IsError {
			c.t.Fatalf("not a tool result: %.300s", line)
		}
		o.Call, o.Text = m.ID, m.Result.Content[0].Text
		return o
	}
}

// Call makes a call of the tool that a is meant for; input_text may be left out.
func (c *Client) Call(a Args) Outcome {
	c.t.Helper()
	whole := Args{"input_text": "task"}
	maps.Copy(whole, a)
	_, isPlan := a["tasks"]
	switch {
	case isPlan:
		c.Begin("chat_agent_batch", a)
	case a["next"] != nil:
		c.Begin("chat_agent_wait", a)
	case a["returns"] != nil || a["labels"] != nil || a["fields"] != nil:
		c.Begin("chat_agent_map", whole)
	default:
		c.Begin("chat_agent", whole)
	}
	return c.Outcome()
}

func (c *Client) OK(a Args) Outcome {
	c.t.Helper()
	o := c.Call(a)
	if !o.Success {
		c.t.Fatalf("the call failed: %.600s", o.Text)
	}
	return o
}

// Look makes a call of chat_agent_map with just these arguments, which must succeed.
func (c *Client) Look(a Args) Outcome {
	c.t.Helper()
	c.Begin("chat_agent_map", a)
	o := c.Outcome()
	if !o.Success {
		c.t.Fatalf("the call failed: %.600s", o.Text)
	}
	return o
}

// Fails wants a failure such as "api/retry", whose error has all the words.
func (c *Client) Fails(a Args, kind string, words ...string) Outcome {
	c.t.Helper()
	o := c.Call(a)
	if o.Type+"/"+o.Action != kind || o.Message != o.Error {
		c.t.Fatalf("want %s, got %.600s", kind, o.Text)
	}
	Mentions(c.t, o.Error, words...)
	return o
}

// Sent checks fields of the latest request; nil means that one is absent.
func (c *Client) Sent(want Args) {
	c.t.Helper()
	c.Last().check(c.t, want)
}

func (x *Exchange) check(t testing.TB, want Args) {
	t.Helper()
	got := x.Fields
	for name, value := range want {
		if value == nil && got[name] != nil || value != nil && !bytes.Equal(got[name], wire.Encode(value)) {
			t.Errorf("%s was sent as %.300s, want %.300s", name, got[name], wire.Encode(value))
		}
	}
}

func (c *Client) Stages() (messages []string) {
	for _, p := range c.Progress {
		messages = append(messages, p.Message)
	}
	return messages
}

type Progress struct {
	Progress int
	Message  string
}

// Follow returns a reply, and all those that its "next" leads to.
func (c *Client) Follow(first Outcome) []Outcome {
	c.t.Helper()
	all := []Outcome{first}
	for next := first.Next; next != ""; next = all[len(all)-1].Next {
		all = append(all, c.Call(Args{"next": next}))
	}
	return all
}
