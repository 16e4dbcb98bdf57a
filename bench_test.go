package main

// The figures in docs/performance.md. Each benchmark goes through the protocol
// to a provider on loopback, and its time and memory include both of those ends.

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

const succeeded = `"text":"{\"success\":true`

// benchClient starts a server whose provider answers with so many tokens after a delay.
func benchClient(b *testing.B, tokens int, delay time.Duration) *client {
	const chunk = `data: {"id":"chatcmpl-0123456789","object":"chat.completion.chunk","created":1,"model":"bench","choices":[{"index":0,"delta":{"content":"word "},"finish_reason":null}]}` + "\n\n"
	stream := []byte(strings.Repeat(chunk, tokens) + event(args{}, "stop") + usageEvent + "data: [DONE]\n\n")
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		time.Sleep(delay)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Write(stream)
	}))
	b.Cleanup(provider.Close)
	s := onSockets(provider.URL)
	s.stderr = io.Discard
	return s.start(b)
}

// repeatCall makes the same call over and over, width at a time.
func repeatCall(b *testing.B, c *client, width int, tool string, a args) {
	params := string(encode(args{"name": tool, "arguments": a})) + "}\n"
	b.ReportAllocs()
	b.ResetTimer()
	for i := range b.N + width {
		if i >= width && !strings.Contains(c.next(), succeeded) {
			b.Fatal("a call failed")
		}
		if i < b.N {
			fmt.Fprintf(c.stdin, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":%s`, i, params)
		}
	}
}

// fanIn is a plan of n tasks, and one more that needs them all.
func fanIn(n int) args {
	var needs []int
	for i := range n {
		needs = append(needs, i+1)
	}
	return args{"tasks": append(slices.Repeat([]args{{"input_text": "part"}}, n), args{"input_text": "sum up", "needs": needs})}
}

func code(size int) string { return strings.Repeat("a line of code\n", size/15) }

func BenchmarkStart(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		_, out, _, _ := setup{}.command(b, `{"jsonrpc":"2.0","id":1,"method":"initialize"}`+"\n"+`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`)
		mentions(b, out, "inputSchema")
	}
}

func BenchmarkCall(b *testing.B) {
	for _, tc := range []struct {
		name          string
		tokens, width int
		input         string
	}{
		{"short", 1, 1, "ping"},
		{"short-16-wide", 1, 16, "ping"},
		{"2000-token-answer", 2000, 1, "ping"},
		{"90KB-prompt", 1, 1, code(90_000)},
	} {
		b.Run(tc.name, func(b *testing.B) {
			repeatCall(b, benchClient(b, tc.tokens, 0), tc.width, "chat_agent", args{"input_text": tc.input})
		})
	}
}

// BenchmarkGrowth empties the runtime's pools before each call. Small buffers
// would otherwise survive in them and large ones not, which flatters small inputs.
func BenchmarkGrowth(b *testing.B) {
	for _, tc := range []struct {
		name, tool string
		arguments  args
	}{
		{"13-tasks", "chat_agent_batch", fanIn(12)},
		{"128-tasks", "chat_agent_batch", fanIn(127)},
		{"1MiB-prompt", "chat_agent", args{"input_text": code(mib)}},
		{"10MiB-prompt", "chat_agent", args{"input_text": code(10 * mib)}},
	} {
		b.Run(tc.name, func(b *testing.B) {
			c := benchClient(b, 20, 0)
			line := append(encode(args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": args{"name": tc.tool, "arguments": tc.arguments}}), '\n')
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				runtime.GC()
				runtime.GC()
				b.StartTimer()
				c.stdin.Write(line)
				mentions(b, c.next(), succeeded)
			}
		})
	}
}

func BenchmarkPlanOf16AndASummaryAt1s(b *testing.B) {
	repeatCall(b, benchClient(b, 20, time.Second), 1, "chat_agent_batch", fanIn(16))
}

func BenchmarkVote(b *testing.B) {
	for b.Loop() {
		samples, accuracy, of16 := simulatedVotes(b, 20_000)
		b.ReportMetric(samples, "samples")
		b.ReportMetric(accuracy, "%right")
		b.ReportMetric(of16, "%right-with-16")
	}
}

// BenchmarkFiles compares the arguments that a caller types to have the
// server's source reviewed, by naming it and by pasting it.
func BenchmarkFiles(b *testing.B) {
	here, _ := filepath.Abs(".")
	c := setup{args: []string{"-root", here}}.start(b)
	named := args{"input_text": "Review this Go program. List its bugs, the worst first.", "files": serverSources(b)}
	for b.Loop() {
		c.ok(named)
	}
	typed, pasted := len(encode(named)), len(encode(args{"input_text": c.last().prompt()}))
	b.ReportMetric(float64(typed), "B-named")
	b.ReportMetric(float64(pasted), "B-pasted")
	b.ReportMetric(100*float64(typed)/float64(pasted), "%typed")
}
