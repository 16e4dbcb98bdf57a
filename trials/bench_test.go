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
	"sync/atomic"
	"testing"
	"time"

	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

func startWithFiles(t testing.TB, s rig.Script, files ...string) *rig.Client {
	return rig.Setup{Script: s, Args: []string{"-root", rig.Folder(t, files...)}, Env: rig.Env{"THINKING_AGENT_PAGE": "100000000", "THINKING_AGENT_BUDGET": "0"}}.Start(t)
}

func BenchmarkMapOf320PiecesAtHalfASecond(b *testing.B) {
	root := rig.Folder(b, "f", strings.Repeat(strings.Repeat("word ", 19)+"word\n", 320*120))
	slow := worktest.Worker(func(*rig.Exchange) string { time.Sleep(500 * time.Millisecond); return "NONE" })
	for name, words := range map[string][]string{"in memory": {"-root", root}, "on disk": {"-root", root, "-out", rig.Folder(b)}} {
		b.Run("journal "+name, func(b *testing.B) {
			for c := (rig.Setup{Script: slow, Args: words, Env: rig.Env{"THINKING_AGENT_BUDGET": "0"}}).Start(b); b.Loop(); {
				rig.Equal(b, c.OK(rig.Args{"files": "f", "returns": "lines"}).Pieces, 320)
			}
		})
	}
}

// measure starts a process for each turn, makes the calls at once, and reports its peak memory, which needs Linux.
func measure(b *testing.B, s rig.Script, root string, env []string, calls ...rig.Args) (replies string) {
	provider := httptest.NewServer(&rig.Provider{Forget: true, Script: s})
	defer provider.Close()
	for b.Loop() {
		cmd := program(b, provider.URL, "-root", root, "-out", b.TempDir())
		cmd.Env = append(append(cmd.Env, "THINKING_AGENT_WAIT=1h", "THINKING_AGENT_BUDGET=0"), env...)
		stdin, _ := cmd.StdinPipe()
		stdout, _ := cmd.StdoutPipe()
		rig.Equal(b, cmd.Start(), nil)
		for id, a := range calls {
			if a["input_text"] == nil {
				a["input_text"] = "x"
			}
			fmt.Fprintf(stdin, "%s\n", wire.Encode(rig.Args{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": rig.Args{"name": "chat_agent_map", "arguments": a}}))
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
			got := measure(b, worktest.Worker(worktest.Labeller), rig.Folder(b, "f", worktest.Haystack(n, 100)), nil, rig.Args{"files": "f", "labels": worktest.Kinds})
			rig.Mentions(b, got, fmt.Sprintf(`"sharp":%d,`, n/100))
		})
	}
}

func BenchmarkMapOfA64MiBTable(b *testing.B) {
	root := rig.Folder(b, "t.csv", table(1_000_000, 67))
	got := measure(b, worktest.Worker(worktest.Labeller), root, nil, rig.Args{"files": "t.csv", "labels": worktest.Kinds, "returns": "table", "save_to": "new.csv"})
	rig.Mentions(b, got, `"lines":1000001`)
}

func BenchmarkLookAtAMillionRows(b *testing.B) {
	var text strings.Builder
	text.WriteString("id,plan,text,label,confidence,source\n")
	for n := range 1_000_000 {
		fmt.Fprintf(&text, "%d,plan %d,remark %[1]d is hay,%[3]s,%d,t.csv:%d\n", n, n%7, worktest.Kinds[n%2], 60+n%40, n+2)
	}
	root := rig.Folder(b, "t.csv", text.String())
	for name, a := range map[string]rig.Args{
		"count by a column": {"by": "plan"}, "correct and save": {"known": "t.csv:9: sharp", "save_to": "new.csv"},
	} {
		b.Run(name, func(b *testing.B) {
			maps.Copy(a, rig.Args{"files": "t.csv", "input_text": ""})
			rig.Mentions(b, measure(b, nil, root, nil, a), `"sharp":50000`)
		})
	}
}

// A budget of one token has the call refused just when its records have been found.
func BenchmarkMapReading(b *testing.B) {
	root := rig.Folder(b, "t.csv", table(1_000_000, 67))
	for name, a := range map[string]rig.Args{
		"a million rows": {"files": "t.csv"}, "1000 of them": {"files": "t.csv", "where": "kind=rare"},
	} {
		b.Run(name, func(b *testing.B) {
			a["labels"] = worktest.Kinds
			rig.Mentions(b, measure(b, nil, root, []string{"THINKING_AGENT_BUDGET=1"}, a), "THINKING_AGENT_BUDGET")
		})
	}
}

func BenchmarkMapOf6000Ranges(b *testing.B) {
	var ranges []string
	for n := range 6000 {
		ranges = append(ranges, fmt.Sprintf("log:%d-%[1]d", 1+33*n))
	}
	got := measure(b, worktest.Worker(worktest.Labeller), rig.Folder(b, "log", worktest.Haystack(200_000, 1)), nil, rig.Args{"files": ranges, "labels": worktest.Kinds})
	rig.Mentions(b, got, `"sharp":6000`)
}

func BenchmarkMapOfFourRewritesOf45MB(b *testing.B) {
	var calls []rig.Args
	for n := range 4 {
		calls = append(calls, rig.Args{"files": "f", "returns": "text", "save_to": fmt.Sprint(n), "system_prompt": fmt.Sprint(n)})
	}
	paragraph := strings.Repeat("only hay, and more hay. ", 20) + "\n\n"
	got := measure(b, worktest.Worker(worktest.Shouter), rig.Folder(b, "f", numbered(paragraph, 45_000_000/(len(paragraph)+8))), nil, calls...)
	saved := strings.Count(got, `"saved"`)
	b.ReportMetric(float64(saved), "saved")
	rig.True(b, saved > 0)
	rig.Equal(b, strings.Count(got, `"usage":null`), 4-saved) // The others were refused unpaid.
}

func BenchmarkMapCostToTheCaller(b *testing.B) {
	file := worktest.Haystack(5000, 50)
	c, a := startWithFiles(b, worktest.Worker(worktest.Labeller), "f", file), rig.Args{"files": []string{"f"}, "input_text": "Is each line about something sharp, or something soft?", "labels": worktest.Kinds}
	for b.Loop() {
		cost := len(wire.Encode(a)) + len(c.OK(a).Text)
		b.ReportMetric(float64(cost), "B-typed-and-read")
		b.ReportMetric(100*float64(cost)/float64(len(file)), "%-of-file")
	}
}

// awkward are answers made to be slow, each a unit to repeat, and the call that reads it.
var awkward = map[string]struct {
	unit string
	call rig.Args
}{
	"labels":        {"ANSWER:", rig.Args{"samples": 2}},
	"emphasis":      {"*", rig.Args{"samples": 2}},
	"boxes":         {`\boxed{`, rig.Args{"samples": 2}},
	"brackets":      {"[", rig.Args{"json_schema": "{}"}},
	"values":        {"{} ", rig.Args{"json_schema": `{"type":"array"}`}},
	"circular refs": {"{}\n", rig.Args{"json_schema": `{"allOf":[{"$ref":"#"},{"$ref":"#"}]}`}},
	"tags":          {"<think></thin", rig.Args{}},
	"joins":         {"ab", rig.Args{"max_rounds": 2}},
	"ranges":        {"1-999999999,", rig.Args{"files": "f", "returns": "lines"}},
	"line labels":   {"1: line ", rig.Args{"files": "f", "labels": worktest.Kinds}},
}

func answerAwkwardly(t testing.TB, name string, size int) func() rig.Outcome {
	tc := awkward[name]
	text := strings.Repeat(tc.unit, size/len(tc.unit))
	script := rig.Says(text)
	if tc.call["max_rounds"] != nil {
		script = rig.Cut(text)
	}
	c := startWithFiles(t, script, "f", "a\nb\n")
	c.Forget = true
	return func() rig.Outcome { return c.Call(tc.call) }
}

// At this size, work that grew with the square of the text would outlast go test's patience.
func TestAwkwardAnswersAreNoTrouble(t *testing.T) {
	for name := range awkward {
		t.Run(name, func(t *testing.T) { rig.Lacks(t, answerAwkwardly(t, name, 256<<10)().Error, "bug") })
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
	c := startWithFiles(t, func(x *rig.Exchange) {
		rng, text := rand.New(rand.NewPCG(uint64(x.N), 11)), ""
		for range rng.IntN(30) {
			text += bits[rng.IntN(len(bits))]
		}
		rig.Counted(text, []string{"stop", "length"}[rng.IntN(2)], 0, 1)(x)
	}, "f", "a\nb\n")
	for range 60 {
		for _, a := range []rig.Args{{"files": "f", "returns": "lines"}, {"files": "f", "labels": worktest.Kinds}, {"files": "f", "returns": "text"},
			{"samples": 3}, {"max_rounds": 5}, {"json_schema": `{"items":{"type":"integer","minimum":1}}`}} {
			rig.Lacks(t, c.Call(a).Error, "bug")
		}
	}
}

// fanIn is a plan of n tasks, and one more that needs them all.
func fanIn(n int) rig.Args {
	var needs []int
	for i := range n {
		needs = append(needs, i+1)
	}
	return rig.Args{"tasks": append(slices.Repeat([]rig.Args{{"input_text": "part"}}, n), rig.Args{"input_text": "sum up", "needs": needs})}
}

func BenchmarkPlanOf16AndASummaryAt1s(b *testing.B) {
	for c := rig.Start(b, func(x *rig.Exchange) { time.Sleep(time.Second); x.Answer("ok") }); b.Loop(); {
		c.OK(fanIn(16))
	}
}

func BenchmarkGrowthOfAPlan(b *testing.B) {
	for _, n := range []int{13, 128} {
		b.Run(fmt.Sprint(n, "-tasks"), func(b *testing.B) {
			for c := rig.Start(b, nil); b.Loop(); {
				c.OK(fanIn(n - 1))
			}
		})
	}
}

// Each of these is served or refused. What matters is the peak of memory.
func BenchmarkMapMemory(b *testing.B) {
	search := rig.Args{"files": "f.log", "returns": "lines"}
	rewrite := rig.Args{"files": "f.log", "returns": "text", "save_to": "new"}
	labels := rig.Args{"files": "f.csv", "labels": worktest.Kinds, "returns": "table", "save_to": "new.csv"}
	for _, tc := range []struct {
		name, text string
		call       rig.Args
		reply      func(*rig.Exchange) string
		want       string
	}{
		{"search of 36 MiB", worktest.Haystack(1_000_000, 1000), search, worktest.Finder, `"success":true`},
		{"rewrite of 24 MB in lines of 2 bytes", strings.Repeat("a\n", 12_000_000), rewrite, worktest.Shouter, "limit"},
		{"rewrite of 24 MB in lines of 13 bytes", numbered("hay.\n", 1_850_000), rewrite, worktest.Shouter, `"saved"`},
		{"one row of 60 MB, in many cells", "a,b\n" + strings.Repeat("1,", 30_000_000), labels, worktest.Labeller, "cells"},
		{"one row of 60 MB, in one cell", "a,b\n1,hay\n2," + strings.Repeat("hay ", 15_000_000), labels, worktest.Labeller, `"missed"`},
	} {
		b.Run(tc.name, func(b *testing.B) {
			rig.Mentions(b, measure(b, worktest.Worker(tc.reply), rig.Folder(b, tc.call["files"].(string), tc.text), nil, tc.call), tc.want)
			b.ReportMetric(float64(len(tc.text))/rig.MiB, "input-MiB")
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

// A twentieth of the source has the pattern. In the file of equal lines, all of that is one declaration.
func BenchmarkPatch(b *testing.B) {
	body := strings.Repeat("\tvalue = compute(value, more, arguments)\n", 10)
	for _, megabytes := range []int{5, 50} {
		var source []string
		for file := range megabytes * 50 {
			var text strings.Builder
			for n := 0; text.Len() < 20_000; n++ {
				what := map[bool]string{true: "needle", false: "hay"}[(n+file*47)%20 == 0]
				fmt.Fprintf(&text, "func f%d() {\n%s\t%s()\n}\n\n", n, body, what)
			}
			source = append(source, fmt.Sprintf("%d/%d.go", file/50, file), text.String())
		}
		const line = "\tvalue = needle(value, more, arguments)\n"
		lines := megabytes * 1_000_000 / len(line)
		equal := strings.Repeat(strings.Replace(line, "needle", "hay123", 1), lines*19/20) + "\nfunc f() {\n" + strings.Repeat(line, lines/20)
		for name, files := range map[string][]string{"source": source, "equal lines": {"a.go", equal}} {
			b.Run(fmt.Sprint(name, "/", megabytes, " MB"), func(b *testing.B) {
				var sent atomic.Int64
				editor := worktest.Editor(func(text string) string { return strings.ReplaceAll(text, "needle", "pin") })
				count := func(x *rig.Exchange) { sent.Add(int64(len(x.Prompt()))); editor(x) }
				call := rig.Args{"files": "**/*.go", "match": `needle\(`, "returns": "patch", "save_to": "a.patch"}
				rig.Mentions(b, measure(b, count, rig.Folder(b, files...), nil, call), `"saved"`)
				b.ReportMetric(float64(sent.Load())/float64(b.N*megabytes*10_000), "%-sent")
			})
		}
	}
}

// Ten times the size should take about ten times as long.
func BenchmarkGrowthOfAnEdit(b *testing.B) {
	rewrite := rig.Args{"files": "*", "returns": "text", "save_to": "new/", "piece_size": 4_000_000}
	patch := rig.Args{"files": "*", "returns": "patch", "match": "needle", "save_to": "new", "piece_size": 4_000_000}
	editor := worktest.Editor(func(text string) string { return strings.ReplaceAll(text, "needle", "pin") })
	for _, n := range []int{2000, 20_000} {
		var credentials strings.Builder
		for i := range n {
			fmt.Fprintf(&credentials, `"password":"pw%07d",`, i)
		}
		for _, tc := range []struct {
			name, file, text string
			call             rig.Args
		}{
			{"TOML array", "a.toml", "a = [\n" + strings.Repeat("  \"a needle in a stack of hay\",\n", n) + "]\n", rewrite},
			{"credentials on a line", "a.js", "needle({" + credentials.String() + "})\n", patch},
			{"lines in a piece", "a.js", "f() {\n" + strings.ReplaceAll(numbered("needle\n", 5*n), "\n", "\n\t") + "}\n", patch},
		} {
			b.Run(fmt.Sprint(tc.name, "/", n), func(b *testing.B) {
				rig.Mentions(b, measure(b, editor, rig.Folder(b, tc.file, tc.text), nil, tc.call), `"saved"`)
			})
		}
	}
}

// A budget of one token has the call refused just when its file has been read.
func BenchmarkHiding(b *testing.B) {
	const prose = "The token was refused, then the key and the password were sent again, and the session was open.\n"
	for name, secrets := range map[string]int{"none": 0, "one": 1, "5000": 5000, "50000": 50_000} {
		var text strings.Builder
		for n := range secrets {
			fmt.Fprintf(&text, "password: Hunter%07dpw\nlogin with Hunter%07[1]dpw\n", n)
		}
		if secrets < 2 {
			text.WriteString(strings.Repeat(prose, 63*rig.MiB/len(prose)))
		}
		b.Run(name, func(b *testing.B) {
			call := rig.Args{"files": "f.log", "returns": "lines"}
			got := measure(b, nil, rig.Folder(b, "f.log", text.String()), []string{"THINKING_AGENT_BUDGET=1"}, call)
			rig.Mentions(b, got, "THINKING_AGENT_BUDGET")
		})
	}
}
