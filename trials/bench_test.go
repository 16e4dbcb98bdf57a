package trials

// The figures on maps and parsers in docs/measurements.md.

import (
	"bufio"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	. "thinking-agent-mcp/internal/ext/worktest"
	. "thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func startWithFiles(t testing.TB, s Script, files ...string) *Client {
	return Setup{Script: s, Args: []string{"-root", Folder(t, files...)}, Env: Env{"THINKING_AGENT_PAGE": "100000000", "THINKING_AGENT_BUDGET": "0"}}.Start(t)
}

func BenchmarkMapOf320PiecesAtHalfASecond(b *testing.B) {
	root := Folder(b, "f", strings.Repeat(strings.Repeat("word ", 19)+"word\n", 320*120))
	slow := Worker(func(*Exchange) string { time.Sleep(500 * time.Millisecond); return "NONE" })
	for name, words := range map[string][]string{"in memory": {"-root", root}, "on disk": {"-root", root, "-out", Folder(b)}} {
		b.Run("journal "+name, func(b *testing.B) {
			for c := (Setup{Script: slow, Args: words, Env: Env{"THINKING_AGENT_BUDGET": "0"}}).Start(b); b.Loop(); {
				Equal(b, c.OK(Args{"files": "f", "returns": "lines"}).Pieces, 320)
			}
		})
	}
}

// measure starts a process for each turn, makes the calls at once, and reports its peak memory, which needs Linux.
func measure(b *testing.B, s Script, root string, env []string, calls ...Args) (replies string) {
	provider := httptest.NewServer(&Provider{Forget: true, Script: s})
	defer provider.Close()
	for b.Loop() {
		cmd := program(b, provider.URL, "-root", root, "-out", b.TempDir())
		cmd.Env = append(append(cmd.Env, "THINKING_AGENT_WAIT=1h", "THINKING_AGENT_BUDGET=0"), env...)
		stdin, _ := cmd.StdinPipe()
		stdout, _ := cmd.StdoutPipe()
		Equal(b, cmd.Start(), nil)
		for id, a := range calls {
			a["input_text"] = "x"
			fmt.Fprintf(stdin, "%s\n", wire.Encode(Args{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": Args{"name": "chat_agent_map", "arguments": a}}))
		}
		in := bufio.NewReader(stdout)
		replies = ""
		for range calls {
			reply, _ := in.ReadString('\n')
			replies += strings.ReplaceAll(reply, `\"`, `"`)
		}
		b.ReportMetric(peakMiB(b, cmd), "peak-MiB")
		stdin.Close()
		cmd.Wait()
	}
	return replies
}

// table has so many rows of so many bytes. One in a thousand is rare.
func table(rows, size int) string {
	var text strings.Builder
	text.WriteString("id,kind,text\n")
	for n := range rows {
		fmt.Fprintf(&text, "%07d,%s,%s\n", n, map[bool]string{true: "rare", false: "many"}[n%1000 == 0], strings.Repeat("hay ", size)[:size-14])
	}
	return text.String()
}

func BenchmarkMapOfShortRecords(b *testing.B) {
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			got := measure(b, Worker(Labeller), Folder(b, "f", Haystack(n, 100)), nil, Args{"files": "f", "labels": Kinds})
			Mentions(b, got, fmt.Sprintf(`"sharp":%d,`, n/100))
		})
	}
}

func BenchmarkMapOfA64MiBTable(b *testing.B) {
	root := Folder(b, "t.csv", table(1_000_000, 67))
	got := measure(b, Worker(Labeller), root, nil, Args{"files": "t.csv", "labels": Kinds, "returns": "table", "save_to": "new.csv"})
	Mentions(b, got, `"lines":1000001`)
}

// A budget of one token has the call refused just when its records have been found.
func BenchmarkMapReading(b *testing.B) {
	root := Folder(b, "t.csv", table(1_000_000, 67))
	for name, a := range map[string]Args{
		"a million rows": {"files": "t.csv"}, "1000 of them": {"files": "t.csv", "where": "kind=rare"},
	} {
		b.Run(name, func(b *testing.B) {
			a["labels"] = Kinds
			Mentions(b, measure(b, nil, root, []string{"THINKING_AGENT_BUDGET=1"}, a), "THINKING_AGENT_BUDGET")
		})
	}
}

func BenchmarkMapOf6000Ranges(b *testing.B) {
	var ranges []string
	for n := range 6000 {
		ranges = append(ranges, fmt.Sprintf("log:%d-%[1]d", 1+33*n))
	}
	got := measure(b, Worker(Labeller), Folder(b, "log", Haystack(200_000, 1)), nil, Args{"files": ranges, "labels": Kinds})
	Mentions(b, got, `"sharp":6000`)
}

func BenchmarkMapOfFourRewritesOf45MB(b *testing.B) {
	var calls []Args
	for n := range 4 {
		calls = append(calls, Args{"files": "f", "returns": "text", "save_to": fmt.Sprint(n), "system_prompt": fmt.Sprint(n)})
	}
	paragraph := strings.Repeat("only hay, and more hay. ", 20) + "\n\n"
	got := measure(b, Worker(Shouter), Folder(b, "f", numbered(paragraph, 45_000_000/(len(paragraph)+8))), nil, calls...)
	saved := strings.Count(got, `"saved"`)
	b.ReportMetric(float64(saved), "saved")
	True(b, saved > 0)
	Equal(b, strings.Count(got, `"usage":null`), 4-saved) // The others were refused unpaid.
}

func BenchmarkMapCostToTheCaller(b *testing.B) {
	file := Haystack(5000, 50)
	c, a := startWithFiles(b, Worker(Labeller), "f", file), Args{"files": []string{"f"}, "input_text": "Is each line about something sharp, or something soft?", "labels": Kinds}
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
	"joins":         {"ab", Args{"max_rounds": 2}},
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
	c := startWithFiles(t, script, "f", "a\nb\n")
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
	c := startWithFiles(t, func(x *Exchange) {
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

// fanIn is a plan of n tasks, and one more that needs them all.
func fanIn(n int) Args {
	var needs []int
	for i := range n {
		needs = append(needs, i+1)
	}
	return Args{"tasks": append(slices.Repeat([]Args{{"input_text": "part"}}, n), Args{"input_text": "sum up", "needs": needs})}
}

func BenchmarkPlanOf16AndASummaryAt1s(b *testing.B) {
	for c := Start(b, func(x *Exchange) { time.Sleep(time.Second); x.Answer("ok") }); b.Loop(); {
		c.OK(fanIn(16))
	}
}

func BenchmarkGrowthOfAPlan(b *testing.B) {
	for _, n := range []int{13, 128} {
		b.Run(fmt.Sprint(n, "-tasks"), func(b *testing.B) {
			for c := Start(b, nil); b.Loop(); {
				c.OK(fanIn(n - 1))
			}
		})
	}
}

// Each of these is served or refused. What matters is the peak of memory.
func BenchmarkMapMemory(b *testing.B) {
	search := Args{"files": "f.log", "returns": "lines"}
	rewrite := Args{"files": "f.log", "returns": "text", "save_to": "new"}
	labels := Args{"files": "f.csv", "labels": Kinds, "returns": "table", "save_to": "new.csv"}
	for _, tc := range []struct {
		name, text string
		call       Args
		reply      func(*Exchange) string
		want       string
	}{
		{"search of 36 MiB", Haystack(1_000_000, 1000), search, Finder, `"success":true`},
		{"rewrite of 24 MB in lines of 2 bytes", strings.Repeat("a\n", 12_000_000), rewrite, Shouter, "limit"},
		{"rewrite of 24 MB in lines of 13 bytes", numbered("hay.\n", 1_850_000), rewrite, Shouter, `"saved"`},
		{"one row of 60 MB, in many cells", "a,b\n" + strings.Repeat("1,", 30_000_000), labels, Labeller, "cells"},
		{"one row of 60 MB, in one cell", "a,b\n1,hay\n2," + strings.Repeat("hay ", 15_000_000), labels, Labeller, `"missed"`},
	} {
		b.Run(tc.name, func(b *testing.B) {
			Mentions(b, measure(b, Worker(tc.reply), Folder(b, tc.call["files"].(string), tc.text), nil, tc.call), tc.want)
			b.ReportMetric(float64(len(tc.text))/MiB, "input-MiB")
		})
	}
}

// numbered repeats text n times, each after its number.
func numbered(text string, n int) string {
	var all strings.Builder
	for i := range n {
		fmt.Fprintf(&all, "%07d %s", i, text)
	}
	return all.String()
}
