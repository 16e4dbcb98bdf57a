package trials

// The figures on maps and parsers in docs/performance.md.

import (
	"bufio"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/settings"
	"thinking-agent-mcp/internal/wire"
)

func mapper(t testing.TB, s Script, files ...string) *Client {
	return Setup{Script: s, Args: []string{"-root", Folder(t, files...)}, Env: Env{"THINKING_AGENT_PAGE": "100000000"}}.Start(t)
}

func BenchmarkMapOf320PiecesAtHalfASecond(b *testing.B) {
	c := mapper(b, Worker(func(*Exchange) string { time.Sleep(500 * time.Millisecond); return "NONE" }), "f", strings.Repeat(strings.Repeat("word ", 19)+"word\n", 320*120))
	for b.Loop() {
		Equal(b, c.OK(Args{"files": "f", "returns": "lines"}).Pieces, 320)
	}
}

// BenchmarkMapGrowth starts a process for each map, and reads its peak memory, which needs Linux.
func BenchmarkMapGrowth(b *testing.B) {
	provider := httptest.NewServer(&Provider{Forget: true, Script: Worker(Finder)})
	defer provider.Close()
	for _, size := range []int{4, 40} {
		b.Run(fmt.Sprint(size, "MiB"), func(b *testing.B) {
			root := Folder(b, "f", Haystack(size*MiB/34, 5000)[:size*MiB])
			for b.Loop() {
				cmd := exec.Command(Binary, "-root", root)
				cmd.Env = []string{settings.Key + "=none", settings.Model + "=m", settings.BaseURL + "=" + provider.URL}
				stdin, _ := cmd.StdinPipe()
				stdout, _ := cmd.StdoutPipe()
				Equal(b, cmd.Start(), nil)
				fmt.Fprintln(stdin, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"chat_agent_map","arguments":{"files":"f","input_text":"x","returns":"lines"}}}`)
				reply, _ := bufio.NewReader(stdout).ReadString('\n')
				Mentions(b, reply, "f:5000:entry 5000 is a needle")
				var peak float64
				_, status, _ := strings.Cut(ReadFile(b, fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)), "VmHWM:")
				fmt.Sscan(status, &peak)
				b.ReportMetric(peak/1024, "peak-MiB")
				stdin.Close()
				cmd.Wait()
			}
		})
	}
}

func BenchmarkMapCostToTheCaller(b *testing.B) {
	file := Haystack(5000, 50)
	c, a := mapper(b, Worker(Labeller), "f", file), Args{"files": []string{"f"}, "input_text": "Is each line about something sharp, or something soft?", "labels": Kinds}
	for b.Loop() {
		cost := len(wire.Encode(a)) + len(c.OK(a).Text)
		b.ReportMetric(float64(cost), "B-typed-and-read")
		b.ReportMetric(100*float64(cost)/float64(len(file)), "%-of-file")
	}
}

// awkward are answers made to be slow, each a unit to repeat, and the call that reads it.
var awkward = map[string]struct {
	unit string
	call Args
}{
	"labels":        {"ANSWER:", Args{"samples": 2}},
	"emphasis":      {"*", Args{"samples": 2}},
	"boxes":         {`\boxed{`, Args{"samples": 2}},
	"brackets":      {"[", Args{"json_schema": "{}"}},
	"values":        {"{} ", Args{"json_schema": `{"type":"array"}`}},
	"circular refs": {"{}\n", Args{"json_schema": `{"allOf":[{"$ref":"#"},{"$ref":"#"}]}`}},
	"tags":          {"<think></thin", Args{}},
	"seams":         {"ab", Args{"max_rounds": 2}},
	"ranges":        {"1-999999999,", Args{"files": "f", "returns": "lines"}},
	"line labels":   {"1: line ", Args{"files": "f", "labels": Kinds}},
}

func answerAwkwardly(t testing.TB, name string, size int) func() Outcome {
	tc := awkward[name]
	text := strings.Repeat(tc.unit, size/len(tc.unit))
	script := Says(text)
	if tc.call["max_rounds"] != nil {
		script = Cut(text)
	}
	c := mapper(t, script, "f", "a\nb\n")
	c.Forget = true
	return func() Outcome { return c.Call(tc.call) }
}

// At this size, work that grew with the square of the text would outlast go test's patience.
func TestAwkwardAnswersAreNoTrouble(t *testing.T) {
	for name := range awkward {
		t.Run(name, func(t *testing.T) { Lacks(t, answerAwkwardly(t, name, 256<<10)().Error, "bug") })
	}
}

func BenchmarkAwkwardAnswers(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(awkward)) {
		for _, size := range []int{200_000, 2_000_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				for call := answerAwkwardly(b, name, size); b.Loop(); {
					call()
				}
			})
		}
	}
}

func TestRandomRepliesBreakNoParser(t *testing.T) {
	bits := strings.Split("{|}|[|]|\"|\\|:|,|\n|\n| |1|2|-|.|line|lines|NONE|```|\"lines\"|\"1\"|sharp|é|字|</think>|<think>|ANSWER:|$$|\\[|*|1e999999|null", "|")
	c := mapper(t, func(x *Exchange) {
		rng, text := rand.New(rand.NewPCG(uint64(x.N), 11)), ""
		for range rng.IntN(30) {
			text += bits[rng.IntN(len(bits))]
		}
		Counted(text, []string{"stop", "length"}[rng.IntN(2)], 0, 1)(x)
	}, "f", "a\nb\n")
	for range 60 {
		for _, a := range []Args{{"files": "f", "returns": "lines"}, {"files": "f", "labels": Kinds}, {"files": "f", "returns": "text"},
			{"samples": 3}, {"max_rounds": 5}, {"json_schema": `{"items":{"type":"integer","minimum":1}}`}} {
			Lacks(t, c.Call(a).Error, "bug")
		}
	}
}
