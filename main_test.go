package main

// The program as a whole: its commands, and what it costs.

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/wire"
)

func TestMain(m *testing.M) {
	rig.InProcess(func(ctx context.Context, p rig.Process) int {
		nowhere := filepath.Join("testdata", "no such folder")
		return run(ctx, process{p.Args, func(name string) string { return p.Env[name] }, cmp.Or(p.Stdin, io.Reader(strings.NewReader(""))), p.Stdout, p.Stderr,
			settings.Dirs{Work: cmp.Or(p.WorkDir, nowhere), Exe: cmp.Or(p.ExeDir, nowhere+"2"), Home: p.Env["HOME"]}, func(connections int) chat.Transport {
				if !p.Sockets {
					return p.Provider
				}
				transport := chat.NewTransport(connections).(*http.Transport)
				lastTransport.Store(transport)
				context.AfterFunc(ctx, transport.CloseIdleConnections)
				return transport
			}})
	})
	m.Run()
}

var lastTransport atomic.Pointer[http.Transport] // For the soak, which closes its idle connections.

func TestCallCommand(t *testing.T) {
	status, out, _, p := rig.Setup{Script: rig.Says("one\n\ntwo")}.Command(t, "", "call", "-system_prompt", "role", "-stop", "a", "-stop", "b", "two", "words")
	rig.Equal(t, status, 0)
	rig.Equal(t, out, "one\n\ntwo\n")
	rig.Equal(t, p.Last().Body.Messages, []rig.Message{{Role: "system", Content: "role"}, {Role: "user", Content: "two words"}})
	rig.Equal(t, p.Last().Body.Stop, []string{"a", "b"})

	_, out, _, p = rig.Setup{}.Command(t, rig.BOM+"piped\n", "call", "-json")
	rig.Mentions(t, out, `{"success":true,`)
	rig.Equal(t, p.Last().Prompt(), "piped\n")
	rig.Equal(t, p.Last().Body.Stop, nil)

	_, _, _, p = rig.Setup{}.Command(t, "piped\n", "call", "Sum this up.")
	rig.Equal(t, p.Last().Prompt(), "piped\n\nSum this up.")
}

func TestFlagsMayFollowTheText(t *testing.T) {
	_, _, _, p := rig.Setup{}.Command(t, "", "call", "-stop", "--", "Add", "-5", "- to it", "--max-tokens", "9", "-seed=1")
	rig.Equal(t, p.Last().Prompt(), "Add -5 - to it")
	rig.Equal(t, p.Last().Body.Stop, []string{"--"})
	rig.Equal(t, string(p.Last().Fields["max_tokens"]), "9")
}

// A closedPipe is what head leaves behind.
type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, &os.PathError{Err: syscall.EPIPE} }

func TestAReaderThatStopsEarlyEndsTheCommandQuietly(t *testing.T) {
	var stderr rig.Buffer
	p := rig.Setup{Script: rig.Stalls, Args: []string{"call", "x"}, Stderr: &stderr}.Process()
	p.Stdout = closedPipe{}
	rig.Equal(t, p.Run(t.Context()), 0)
	rig.Equal(t, stderr.String(), "")
}

func TestCallPrintsJustTheFinalContent(t *testing.T) {
	for _, tc := range []struct {
		script      rig.Script
		flags, want string
	}{
		{func(x *rig.Exchange) { x.Say("a " + rig.Key[:9]); x.Say(rig.Key[9:] + " sk"); x.End("stop") }, "-seed=1", "a [redacted] sk\n"},
		{func(x *rig.Exchange) { x.Say("paid for"); x.Reset() }, "-seed=1", "paid for\n"},
	} {
		t.Run(tc.flags, func(t *testing.T) {
			_, out, _, _ := rig.Setup{Script: tc.script}.Command(t, "", "call", tc.flags, "x")
			rig.Equal(t, out, tc.want)
		})
	}
}

func TestCallPrintsTextAsItArrives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out rig.Buffer
		p := rig.Setup{Script: rig.Stalls, Args: []string{"call", "x"}}.Process()
		p.Stdout = &out
		status := make(chan int)
		go func() { status <- p.Run(t.Context()) }()
		synctest.Wait()
		rig.Equal(t, out.String(), "so far")
		rig.Equal(t, <-status, 1)
	})
}

func TestExitStatus(t *testing.T) {
	for _, tc := range []struct {
		command, stdin string
		status         int
		words          string
	}{
		{"-version", "", 0, version},
		{"-h", "", 0, "MCP server"},
		{"call -h", "", 0, "Output limit of each request"},
		{"call x", "", 1, "Invalid token"},
		{"check", "", 1, "Invalid token"},
		{"call -top_p 2 x", "", 1, "top_p"},
		{"call", "caf\xe9", 1, "UTF-8"},
		{"call", strings.Repeat("é", (16*rig.MiB)/2+1), 1, "16 MiB"},
		{"-nope", "", 2, "-nope"},
		{"nope", "", 2, "nope"},
		{"check more", "", 2, "more"},
		{"call text -temprature 0", "", 2, "-temprature"},
		{"call text -seed", "", 2, "needs a value"},
		{"version", "", 0, version},
		{"help call", "", 0, "(default 4096)"},
	} {
		t.Run(tc.command, func(t *testing.T) {
			status, out, errs, _ := rig.Setup{Script: rig.Refuses(401, "Invalid token")}.Command(t, tc.stdin, strings.Fields(tc.command)...)
			rig.Equal(t, status, tc.status)
			rig.Mentions(t, map[bool]string{true: out, false: errs}[status == 0], tc.words)
		})
	}
}

func TestTheTypeScriptServersScriptIsIgnored(t *testing.T) {
	c := rig.Setup{Args: []string{"/old/build/index.js", "-config", filepath.Join(rig.Folder(t, "a.env", "THINKING_AGENT_STOP=[\"END\"]"), "a.env")}}.Start(t)
	c.OK(nil)
	c.Sent(rig.Args{"stop": []string{"END"}})
}

func TestCheckSaysWhereSettingsCameFrom(t *testing.T) {
	s := rig.Setup{Env: rig.Env{rig.URLVar: "http://me:hush@127.0.0.1:1/v1?token=sesame"}, ExeDir: rig.Folder(t, ".env", "THINKING_AGENT_TIMEOUT=55")}
	status, out, errs, p := s.Command(t, "", "check")
	rig.Equal(t, status, 0)
	rig.Equal(t, len(p.Requests()), 1)
	rig.Mentions(t, out, "asked", "127.0.0.1:1/v1", "from the environment", ".env", "from the default", "SILICONFLOW_* variables are in use", "OK")
	rig.Lacks(t, out+errs, rig.Key, "hush", "sesame")
}

var soakCalls = flag.Int("soak", 1000, "the number of calls that TestSoak makes")

type footprint struct{ goroutines, files, heapKiB int }

func measureFootprint() footprint {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	files, _ := os.ReadDir("/dev/fd") // Where there is none, no files are counted.
	return footprint{runtime.NumGoroutine(), len(files), int(m.HeapAlloc >> 10)}
}

// TestSoak makes calls over real sockets, 32 at a time. A tenth of them are
// cancelled, reset, stalled or refused. The server runs on throughout, and is
// measured while idle, before and after.
func TestSoak(t *testing.T) {
	fates := []string{"cancelled", "reset", "stalled", "refused"}
	fateOf := func(id int) string {
		if n := rand.New(rand.NewPCG(uint64(id), 4)).IntN(10 * len(fates)); n < len(fates) {
			return fates[n]
		}
		return "answered"
	}
	var c *rig.Client
	var stdin sync.Mutex
	places := make(chan struct{}, 32)
	provider := httptest.NewUnstartedServer(&rig.Provider{Forget: true, Script: func(x *rig.Exchange) {
		id := x.Body.Seed
		if fateOf(id) == "refused" {
			rig.Refuses(403, "no")(x)
			return
		}
		x.Say(fmt.Sprint(id))
		switch fateOf(id) {
		case "cancelled":
			stdin.Lock()
			c.Cancel(id)
			stdin.Unlock()
			x.Hang()
			<-places
		case "reset":
			x.Reset()
		case "stalled":
			x.Hang()
		default:
			x.End("stop")
		}
	}})
	provider.Config.ErrorLog = log.New(io.Discard, "", 0)
	provider.Start()
	defer provider.Close()
	c = rig.Setup{Stderr: io.Discard, Sockets: true,
		Env: rig.Env{rig.URLVar: provider.URL, idleTimeoutSetting: "1s", "THINKING_AGENT_CONCURRENCY": "32"}}.Start(t)

	want := map[string]string{"answered": "/", "reset": "network/retry", "stalled": "network/retry", "refused": "api/report"}
	replied, tally := make([]bool, *soakCalls), map[string]int{}
	for id := range replied {
		tally[fateOf(id)]++
	}
	c.Send("ping", nil)
	c.Next()
	before := measureFootprint()

	go func() {
		for id := range replied {
			places <- struct{}{}
			stdin.Lock()
			c.Write(fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"chat_agent","arguments":{"input_text":"x","seed":%[1]d},"_meta":{"progressToken":%[1]d}}}`, id))
			stdin.Unlock()
		}
	}()
	for range len(replied) - tally["cancelled"] {
		got := c.Outcome()
		fate := fateOf(got.Call)
		if replied[got.Call] || got.Type+"/"+got.Action != want[fate] || fate != "refused" && got.Content != fmt.Sprint(got.Call) {
			t.Fatalf("call %d, %s, replied before: %v; now %s", got.Call, fate, replied[got.Call], got.Text)
		}
		replied[got.Call], c.Progress = true, nil
		<-places
	}
	for range cap(places) { // Waits for the last of the cancelled.
		places <- struct{}{}
	}

	var after footprint
	settled := func() bool {
		lastTransport.Load().CloseIdleConnections()
		after = measureFootprint()
		return after.goroutines <= before.goroutines && after.files <= before.files && after.heapKiB <= before.heapKiB+2048
	}
	for tries := 0; !settled(); tries++ {
		if time.Sleep(50 * time.Millisecond); tries == 200 {
			t.Fatalf("began at %+v, ended at %+v", before, after)
		}
	}
	rig.Equal(t, len(c.Lines), 0)
	t.Logf("%v; began at %+v, ended at %+v", tally, before, after)
}

const succeeded = `"text":"{\"success\":true`

// benchClient starts a server whose provider answers with so many tokens after a delay.
func benchClient(b *testing.B, tokens int, delay time.Duration) *rig.Client {
	const chunk = `data: {"id":"chatcmpl-0123456789","object":"chat.completion.chunk","created":1,"model":"bench","choices":[{"index":0,"delta":{"content":"word "},"finish_reason":null}]}` + "\n\n"
	stream := []byte(strings.Repeat(chunk, tokens) + rig.Event(rig.Args{}, "stop") + rig.UsageEvent + "data: [DONE]\n\n")
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		time.Sleep(delay)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Write(stream)
	}))
	b.Cleanup(provider.Close)
	s := rig.OnSockets(provider.URL)
	s.Stderr = io.Discard
	s.Env["THINKING_AGENT_BUDGET"] = "0"
	return s.Start(b)
}

// repeatCall makes the same call over and over, width at a time.
func repeatCall(b *testing.B, c *rig.Client, width int, tool string, a rig.Args) {
	params := string(wire.Encode(rig.Args{"name": tool, "arguments": a})) + "}\n"
	b.ReportAllocs()
	b.ResetTimer()
	for i := range b.N + width {
		if i >= width && !strings.Contains(c.Next(), succeeded) {
			b.Fatal("a call failed")
		}
		if i < b.N {
			fmt.Fprintf(c.Stdin, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":%s`, i, params)
		}
	}
}

func code(size int) string { return strings.Repeat("a line of code\n", size/15) }

func BenchmarkStart(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		_, out, _, _ := rig.Setup{}.Command(b, `{"jsonrpc":"2.0","id":1,"method":"initialize"}`+"\n"+`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`)
		rig.Mentions(b, out, "inputSchema")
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
			repeatCall(b, benchClient(b, tc.tokens, 0), tc.width, "chat_agent", rig.Args{"input_text": tc.input})
		})
	}
}

// BenchmarkGrowth empties the runtime's pools before each call. Small buffers
// would otherwise survive in them and large ones not, which flatters small inputs.
func BenchmarkGrowth(b *testing.B) {
	for _, tc := range []struct {
		name, tool string
		arguments  rig.Args
	}{
		{"1MiB-prompt", "chat_agent", rig.Args{"input_text": code(rig.MiB)}},
		{"10MiB-prompt", "chat_agent", rig.Args{"input_text": code(10 * rig.MiB)}},
	} {
		b.Run(tc.name, func(b *testing.B) {
			c := benchClient(b, 20, 0)
			line := append(wire.Encode(rig.Args{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": rig.Args{"name": tc.tool, "arguments": tc.arguments}}), '\n')
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				runtime.GC()
				runtime.GC()
				b.StartTimer()
				c.Stdin.Write(line)
				rig.Mentions(b, c.Next(), succeeded)
			}
		})
	}
}

func TestCallOwnsUpToThinkingThatItPrinted(t *testing.T) {
	_, out, errs, _ := rig.Setup{Script: rig.Says("hmm\n</think>\nBlue.")}.Command(t, "", "call", "x")
	rig.Equal(t, out, "hmm\n</think>\nBlue.\nBlue.\n")
	rig.Mentions(t, errs, "not to be the answer")
}
