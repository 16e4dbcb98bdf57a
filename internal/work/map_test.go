package work_test

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "thinking-agent-mcp/internal/rig"
)

func mapper(t testing.TB, s Script, files ...string) *Client {
	return Setup{Script: s, Args: []string{"-root", Folder(t, files...)}, Env: Env{"THINKING_AGENT_PAGE": "100000000"}}.Start(t)
}

func finder(x *Exchange) string {
	var found []string
	for _, line := range x.Lines() {
		if strings.Contains(line.Text, "needle") {
			found = append(found, fmt.Sprint(line.N))
		}
	}
	return cmp.Or(strings.Join(found, ", "), "NONE")
}

func labeller(x *Exchange) (reply string) {
	for _, line := range x.Lines() {
		reply += fmt.Sprintf("%d: %s\n", line.N, map[bool]string{true: "sharp", false: "soft"}[strings.Contains(line.Text, "needle")])
	}
	return reply
}

func haystack(lines, every int) string {
	var text strings.Builder
	for n := 1; n <= lines; n++ {
		fmt.Fprintf(&text, "entry %d is %s\n", n, map[bool]string{true: "a needle", false: "only hay, and more hay"}[n%every == 0])
	}
	return text.String()
}

var kinds = []string{"sharp", "soft"}

func TestWhatAMapReturns(t *testing.T) {
	files := []string{"a", "hay\n\na needle\r\n", "b", "hay\n"}
	for returns, tc := range map[string]struct {
		reply func(*Exchange) string
		want  string
	}{
		"answers": {finder, "## a:1-3\n3"},
		"lines":   {finder, "a:3:a needle\n"},
		"labels":  {labeller, "a:1:soft\na:3:sharp\nb:1:soft\n"},
		"counts":  {labeller, "## sharp\na:3:a needle\n## soft\na:1:hay\nb:1:hay\n"},
		"text":    {func(*Exchange) string { return "```\nnew\n```" }, "## a\nnew\r\n\n## b\nnew\n"},
	} {
		c, a := mapper(t, Worker(tc.reply), files...), Args{"files": "*", "returns": returns}
		if returns == "labels" || returns == "counts" {
			a["labels"] = kinds
		}
		got := c.OK(a)
		Equal(t, []any{got.Content, got.Files, got.Pieces, got.Missed}, []any{tc.want, 2, 2, []string(nil)})
		c.Sent(Args{"temperature": 0, "stop": nil})
		Equal(t, c.Last().Fields["response_format"] != nil, returns != "answers" && returns != "text")
	}
}

func TestRangesOfOneFileCountAsOneFile(t *testing.T) {
	got := mapper(t, Worker(finder), "f", haystack(9, 2)).OK(Args{"files": []string{"f:1-2", "f:7-8"}, "returns": "lines"})
	Equal(t, []any{got.Files, got.Content}, []any{1, "f:2:entry 2 is a needle\nf:8:entry 8 is a needle\n"})
}

func TestLabelsThatAreGivenToChatAgentLeadToTheMap(t *testing.T) {
	c := mapper(t, Says("0"), "f", "hay\n")
	c.Begin("chat_agent", Args{"files": "f", "input_text": "How many?", "labels": kinds})
	Mentions(t, c.Outcome().Notes, "Ignored", "chat_agent_map")
}

func TestHowLineNumbersAreRead(t *testing.T) {
	const file = "wake me\nset a timer for 5 minutes\n4 eggs\nrain\nsun\n"
	for reply, want := range map[string]string{
		`{"lines":[2,4]}`: "24", "```json\n[1, \"3-4\"]\n```": "134", `{"lines":[]}`: "", "**NONE**": "", "None of the 5 lines match.": "",
		"2, 4": "24", "Lines: 1-2 and 4": "124", "The matching lines are 2 and 4.": "24", "- Line 2\n- Line 4": "24", "1. Line 2\n2. Line 4": "24",
		"2| set a timer for 5 minutes": "2", `Line 2: "set a timer for 5 minutes"`: "2", "set a timer for 5 minutes": "2", "4 eggs": "3",
		"1: no\n2: yes": "2", "2, 99": "2",
		"I would rather not.": "missed", "3 lines match": "missed", "Line 3 does not match.": "missed",
	} {
		got := mapper(t, Says(reply), "f", file).OK(Args{"files": "f", "returns": "lines"})
		found := strings.Repeat("missed", len(got.Missed))
		for line := range strings.Lines(got.Content) {
			found += line[2:3]
		}
		Equal(t, []string{reply, found}, []string{reply, want})
		Equal(t, strings.Contains(fmt.Sprint(got.Notes), "not in its piece"), strings.Contains(reply, "99"))
	}
}

func TestLinesWithoutALabelAreAskedForOnceMore(t *testing.T) {
	c := mapper(t, InTurn(Says("**1**: Sharp.\n2: blunt\n4: soft\n4: sharp"), Says(`{"1":"soft","2":"soft","4":"soft"}`)), "f", "a\nb\nc\nd\n")
	got := c.OK(Args{"files": "f", "labels": kinds})
	Equal(t, []any{got.Counts, got.Missed, c.Last().Lines()}, []any{map[string]int{"sharp": 1, "soft": 2}, []string{"f:3-3"}, []Line{{N: 2, Text: "b"}, {N: 3, Text: "c"}, {N: 4, Text: "d"}}})
	Mentions(t, got.Notes, "missed")
}

func TestTheWorkerWritesEachRowsOpeningBeforeItsLabel(t *testing.T) {
	const short, long = `2| 1, a  needle`, `3| 2,hay, and then a good deal more hay`
	c := mapper(t, Says(fmt.Sprintf(`{%q:"sharp",%q:"soft"}`, short, long)), "t.csv", "id,what\n1,\"a \"\"needle\"\"\"\n2,hay, and then a good deal more hay besides\n")
	Equal(t, c.OK(Args{"files": "t.csv", "labels": kinds, "returns": "labels"}).Content, "t.csv:2:sharp\nt.csv:3:soft\n")
	Mentions(t, string(c.Last().Fields["response_format"]), fmt.Sprintf(`"required":[%q,%q]`, short, long))
}

func TestAMapIsCheckedBeforeAnythingIsSent(t *testing.T) {
	c := mapper(t, nil, "f", "a\n", "long", haystack(205_000, 9), "mac", "a\rb\r")
	for words, a := range map[string]Args{
		"labels must be":    {"files": "f", "returns": "counts"},
		"letter case":       {"files": "f", "labels": []string{"a", "A"}},
		"labels go only":    {"files": "f", "returns": "lines", "labels": kinds},
		"combine goes only": {"files": "f", "returns": "lines", "combine": "x"},
		"4096":              {"files": "long", "labels": kinds},
		"CR alone":          {"files": "mac", "returns": "lines"},
		"files is required": {"returns": "lines"},
		"at least one":      {"files": []string{}, "returns": "lines"},
		"piece_size":        {"files": "f", "returns": "lines", "piece_size": 199},
	} {
		c.Fails(a, "validation/fix_input", words)
	}
	Equal(t, len(c.Requests()), 0)
}

func TestAnEmptyResultSaysWhetherTheWorkerWasAsked(t *testing.T) {
	c := mapper(t, Says("NONE"), "empty", "", "header.csv", "id,what\n", "f", "hay\n")
	Mentions(t, c.OK(Args{"files": []string{"empty", "header.csv"}, "labels": kinds}).Notes, "no lines to judge")
	Equal(t, len(c.Requests()), 0)
	Mentions(t, c.OK(Args{"files": "f", "returns": "answers"}).Notes, "found nothing")
}

func TestAReplyThatIsEndedBeforeItsUsageIsNotBelieved(t *testing.T) {
	said := make(chan struct{}, 9)
	c := mapper(t, func(x *Exchange) {
		switch lines := x.Lines(); {
		case len(lines) < 250:
			Worker(finder)(x)
		case lines[0].N == 1: // This piece proves too large while the other still waits for its usage.
			<-said
			time.Sleep(50 * time.Millisecond)
			Counted("NONE", "stop", 2048, 1)(x)
		default:
			x.Raw(Event(Args{"content": "NONE"}, "stop"))
			said <- struct{}{}
			x.Hang()
		}
	}, "f", haystack(650, 50))
	got := c.OK(Args{"files": "f", "returns": "lines"})
	Equal(t, []any{strings.Count(got.Content, "needle"), got.Missed}, []any{13, []string(nil)})
}

func TestAnswersAreCombinedInLevels(t *testing.T) {
	adder := Worker(func(x *Exchange) string {
		total := strings.Count(x.Prompt(), "a needle")
		for _, m := range regexp.MustCompile(`total=(\d+)`).FindAllStringSubmatch(x.Prompt(), -1) {
			n, _ := strconv.Atoi(m[1])
			total += n
		}
		return fmt.Sprint("total=", total, strings.Repeat(" pad", 60))
	})
	a := Args{"files": "f", "returns": "answers", "combine": "Add up.", "piece_size": 3000}
	for _, context := range []int{100_000, 1200} { // The second is too small only for combining.
		c := mapper(t, func(x *Exchange) {
			if len(x.Prompt()) > context && strings.HasSuffix(x.Prompt(), "Add up.") {
				Refuses(400, "over the context length")(x)
			} else {
				adder(x)
			}
		}, "f", haystack(3000, 10))
		Mentions(t, c.OK(a).Content, "total=300 ")
	}
	got := mapper(t, InTurn(Says("one"), Refuses(400, "no")), "f", "a\n").Fails(a, "api/fix_input")
	Equal(t, got.Content, "## f:1-1\none")
}

// shout gives back the text of its piece in capitals.
func shout(x *Exchange) string {
	_, rest, _ := strings.Cut(x.Prompt(), "\n")
	fence, rest, _ := strings.Cut(rest, "\n")
	text, _, _ := strings.Cut(rest, "\n"+fence+"\n")
	return strings.ToUpper(text)
}

func TestOurFenceIsNotLeftInANewText(t *testing.T) {
	const old, text = "```sh\nls\n```\n\nold\n", "```sh\nls\n```\n\nnew\n"
	for _, reply := range []string{text, "````\n" + text + "````", "````\n" + text + "```\n"} {
		got := mapper(t, Says(reply), "f", old).OK(Args{"files": "f", "returns": "text"})
		Equal(t, []any{got.Content, got.Notes}, []any{text, []string(nil)})
	}
	got := mapper(t, Says("```sh\nls\n\nnew"), "f", old).OK(Args{"files": "f", "returns": "text"})
	Mentions(t, got.Notes, "code block open")
}

func TestATextIsJoinedAsItWasCut(t *testing.T) {
	bits := []string{"word ", "word ", "слово ", "字", "\n", "\n\n", "\n\n\n", "\r\n", "\n  indented", "\n```\ncode\n\ncode\n```\n", strings.Repeat("long", 90)}
	for seed := range uint64(40) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 8))
			text := ""
			for range 300 {
				text += bits[rng.IntN(len(bits))]
			}
			c := mapper(t, Worker(shout), "f.md", text)
			Equal(t, c.OK(Args{"files": "f.md", "returns": "text", "piece_size": 200 + rng.IntN(900)}).Content, strings.ToUpper(text))
			for _, x := range c.Requests() {
				Equal(t, strings.Count(shout(x), "```")%2, 0) // No piece ends inside a block.
			}
		})
	}
}

// Whatever the files, the size of a piece, the worker's context and its failures,
// each line is judged once or is missed, and what is quoted is the file's.
func TestEachLineIsJudgedOnceOrMissed(t *testing.T) {
	for seed := range uint64(80) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 9))
			var files []string
			lines := map[string]string{} // By "file:line".
			for f := range 1 + rng.IntN(3) {
				name, text, end := fmt.Sprint("f", f), "", []string{"\n", "\r\n"}[rng.IntN(2)]
				for n := range 1 + rng.IntN(200) {
					line := []string{"", " ", "a needle", "7| hay ```", "草 12", "needle " + strings.Repeat("long ", rng.IntN(200))}[rng.IntN(6)]
					if text += line + end; strings.TrimSpace(line) != "" {
						lines[fmt.Sprint(name, ":", n+1)] = line
					}
				}
				files = append(files, name, text[:len(text)-rng.IntN(2)*len(end)])
			}
			a, honest := Args{"files": "*", "returns": "lines", "piece_size": 200 + rng.IntN(5000)}, finder
			if seed%2 == 0 {
				a["returns"], a["labels"], honest = "labels", kinds, labeller
			}
			context, silent, flaky := 900+rng.IntN(4000), rng.IntN(2) == 0, rng.IntN(3)
			var mended atomic.Bool
			c := mapper(t, func(x *Exchange) {
				switch fate := crc32.ChecksumIEEE([]byte(x.Prompt())) % 24; {
				case mended.Load():
					Worker(honest)(x)
				case len(x.Prompt()) > context && silent:
					Counted("NONE", "stop", 2048, 1)(x)
				case len(x.Prompt()) > context:
					Refuses(400, "over the context length")(x)
				case flaky > 0 && fate == 0:
					Refuses(400, "flagged")(x)
				case flaky > 0 && fate < 3:
					x.Answer("Hmm.")
				case flaky > 1 && fate < 6:
					Cut(honest(x)[:len(honest(x))/2])(x)
				default:
					Worker(honest)(x)
				}
			}, files...)

			got := c.Call(a)
			content := got.Content
			if mended.Store(true); got.Missed != nil {
				a["files"] = got.Missed
				again := c.OK(a)
				content += again.Content
				Equal(t, again.Missed, nil)
			}
			Equal(t, got.Counts["sharp"]+got.Counts["soft"] == strings.Count(got.Content, "\n"), seed%2 == 0 || got.Content == "")
			var want []string
			for place, line := range lines {
				sharp := strings.Contains(line, "needle")
				if seed%2 == 0 {
					want = append(want, place+":"+map[bool]string{true: "sharp", false: "soft"}[sharp]+"\n")
				} else if sharp {
					want = append(want, place+":"+line+"\n")
				}
			}
			slices.Sort(want)
			Equal(t, slices.Sorted(strings.Lines(content)), want)
		})
	}
}

func TestLaterPiecesStartSmaller(t *testing.T) {
	var refused atomic.Int32
	c := mapper(t, func(x *Exchange) {
		if len(x.Prompt()) > 5000 {
			refused.Add(1)
			Refuses(400, "over the context length")(x)
		} else {
			Worker(finder)(x)
		}
	}, "f", haystack(40_000, 1000))
	got := c.OK(Args{"files": "f", "returns": "answers"})
	Equal(t, []any{strings.Count(got.Content, "##"), got.Pieces > 300, refused.Load() < 80}, []any{40, true, true})
}

func TestATableAsSpreadsheetsSaveIt(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 10))
			pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
			comma, end, title := pick(",", ";", "\t"), pick("\n", "\r\n"), pick("", "", "Needle report", `"Report, needle; all"`)
			text, want := pick("", BOM), map[string]int{"sharp": 0, "soft": 0}
			if title != "" {
				text += title + pick("", comma) + end + pick("", end, comma+end)
			}
			text += "id" + comma + "needle or not" + end
			for n := range 5 + rng.IntN(150) {
				cell := pick("hay", `5" of hay`, `"hay, ""dry""; more"`, "a needle", `"a`+end+end+`needle"`)
				want[map[bool]string{true: "sharp", false: "soft"}[strings.Contains(cell, "needle")]]++
				text += fmt.Sprint(n, comma, cell, end, pick("", "", "", end, comma+end))
			}
			c := mapper(t, Worker(labeller), "t.CSV", text)
			got := c.OK(Args{"files": "t.CSV", "labels": kinds})
			Equal(t, got.Counts, want)
			Mentions(t, got.Notes, "header", "needle or not")
			Equal(t, strings.Contains(fmt.Sprint(got.Notes), "title"), title != "")
			c.OK(Args{"files": "t.CSV:8-9", "labels": kinds})
			for _, x := range c.Requests() {
				Mentions(t, x.Prompt(), "needle or not\n")
			}
		})
	}
	for _, text := range []string{"id,size\n1,\"open\n2,needle\n", "```csv\nid,size\n1,hay\n2,needle\n```\n"} {
		got := mapper(t, Worker(labeller), "t.csv", text).OK(Args{"files": "t.csv", "labels": kinds})
		Equal(t, got.Counts, map[string]int{"sharp": 1, "soft": 1})
	}
}
