package ext_test

import (
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "thinking-agent-mcp/internal/ext/worktest"
	. "thinking-agent-mcp/internal/rig"
)

func TestTheSameCallAgainFinishesAMap(t *testing.T) {
	root, a := Folder(t, "log", Haystack(50, 7)), Args{"files": "log", "labels": Kinds}
	noCredit := func(x *Exchange) {
		if x.N == 4 {
			Refuses(402, "no credit")(x)
		} else {
			Worker(Labeller)(x)
		}
	}
	t.Run("from memory, and only once", func(t *testing.T) {
		c := Setup{Script: noCredit, Args: []string{"-root", root}, Env: Env{"THINKING_AGENT_CONCURRENCY": "1"}}.Start(t)
		Mentions(t, c.Fails(a, "api/report").Notes, "same call")
		got := c.OK(a)
		Equal(t, got.Counts["sharp"], 7)
		Equal(t, got.Counts["soft"], 43)
		True(t, got.Pieces <= 6)
		Equal(t, c.OK(a).Pieces, 10)
	})
	t.Run("after its file could not be saved", func(t *testing.T) {
		out := Folder(t)
		c := Setup{Args: []string{"-root", root, "-out", out}, Script: func(x *Exchange) {
			os.WriteFile(filepath.Join(out, "taken"), nil, 0o644)
			Worker(Labeller)(x)
		}}.Start(t)
		c.Fails(Args{"files": "log", "labels": Kinds, "save_to": "taken"}, "validation/fix_input", "exists")
		Equal(t, c.OK(Args{"files": "log", "labels": Kinds, "save_to": "free"}).Pieces, 0)
		left, _ := os.ReadDir(out)
		Equal(t, len(left), 2)
	})
	t.Run("but not with another provider", func(t *testing.T) {
		words := []string{"-root", root, "-out", Folder(t)}
		Setup{Script: noCredit, Args: words, Env: Env{"THINKING_AGENT_CONCURRENCY": "1"}}.Start(t).Fails(a, "api/report")
		Equal(t, Setup{Script: Worker(Labeller), Args: words}.Start(t).OK(a).Pieces, 10) // Each has its own port.
	})
	t.Run("after another window's bad key", func(t *testing.T) {
		provider := httptest.NewServer(&Provider{Script: InTurn(Worker(Labeller), Refuses(402, "no credit"), Refuses(401, "bad key"))})
		defer provider.Close()
		s := OnSockets(provider.URL)
		s.Env["THINKING_AGENT_CONCURRENCY"] = "1"
		s.Args = []string{"-root", root, "-out", Folder(t)}
		for range 3 {
			got := s.Start(t).Fails(a, "api/report")
			Equal(t, got.Counts["sharp"]+got.Counts["soft"], 5)
		}
	})
}

// The files in testdata/journal1 were left by release 1.2.0, and must never be changed.
func TestJournalsOfFormat1StillOpen(t *testing.T) {
	out := Folder(t)
	Equal(t, os.CopyFS(filepath.Join(out, ".thinking-agent"), os.DirFS("testdata/journal1/kept")), nil)
	root, _ := filepath.Abs("testdata/journal1")
	c := Setup{Script: Refuses(401, "no"), Args: []string{"-root", root, "-out", out}}.Start(t)
	got := c.OK(Args{"files": "t.csv", "labels": Kinds, "fields": "first", "returns": "table", "review": 0})
	Equal(t, got.Content, "id,what,first,label,confidence,source\n1,a needle,a,sharp,61,t.csv:2\n2,hay,hay,soft,,t.csv:3\n")
	Equal(t, c.OK(Args{"files": "a.md", "returns": "text"}).Content, "Eins.\n\nZwei.\n")
}

func TestWhatWouldFailAtTheEndIsRefusedAtTheStart(t *testing.T) {
	t.Run("a budget", func(t *testing.T) {
		c := Setup{Script: Worker(Labeller), Args: []string{"-root", Folder(t, "log", Haystack(2000, 7))}, Env: Env{"THINKING_AGENT_BUDGET": "9000"}}.Start(t)
		c.Fails(Args{"files": "log", "labels": Kinds}, "validation/fix_input", "THINKING_AGENT_BUDGET", "sample")
		c.Fails(Args{"files": "log"}, "validation/fix_input", "THINKING_AGENT_BUDGET")
		Equal(t, len(c.Requests()), 0)
		Equal(t, len(c.OK(Args{"files": "log", "labels": Kinds, "sample": 20}).Estimate), 2)
	})
	t.Run("a path that a running job will take", func(t *testing.T) {
		out := Folder(t)
		c := Setup{Script: BySeed(Says("ANSWER: 1"), Stalls), Args: []string{"-out", out}, Env: Env{"THINKING_AGENT_WAIT": "1"}}.Start(t)
		next := c.OK(Args{"samples": 9, "seed": 0, "save_to": "a"}).Next
		c.Fails(Args{"save_to": "a/b"}, "validation/fix_input", "running call")
		c.Fails(Args{"next": next, "cancel": true}, "network/retry", "cancelled")
		Equal(t, len(Visible(t, out)), 0)
		c.OK(Args{"save_to": "a"})
	})
}

func TestAMapTakesNoJSONSchema(t *testing.T) {
	c := Setup{Args: []string{"-root", Folder(t, "f", "a\n")}}.Start(t)
	c.Fails(Args{"files": "f", "returns": "answers", "json_schema": "{}"}, "validation/fix_input", "fields")
	c.Fails(Args{"files": []string{}, "returns": "answers"}, "validation/fix_input", "at least one")
	c.Fails(Args{"returns": "answers"}, "validation/fix_input", "files is required")
	c.OK(Args{"files": "f", "returns": "answers", "labels": []string{}, "columns": "[]", "review": 10})
	c.Sent(Args{"temperature": 0, "stop": nil})
}

func TestMapCommand(t *testing.T) {
	s := Setup{Script: Worker(func(*Exchange) string { return "1: fruit\n2: tool\n3: tool" })}
	status, out, _, _ := s.Command(t, "", "-root", Folder(t, "a", "pear\nsaw\nawl\n"), "map", "-files", "a", "-labels", "fruit,tool", "Which kind?")
	Equal(t, status, 0)
	Equal(t, out, "     2 tool\n     1 fruit\n## fruit\na:1:pear\n## tool\na:2:saw\na:3:awl\n")

	doubting := Setup{Script: Doubter(func(text string) (string, float64) { return Kind(text), 0.5 })}
	words := []string{"-root", Folder(t, "t.csv", "id,what\n1,hay\n2,hay\n"), "map", "-files", "t.csv", "-labels", "sharp,soft", "-returns", "table", "-sample", "9", "x"}
	_, out, errs, _ := doubting.Command(t, "", words...)
	Equal(t, out, "id,what,label,confidence,source\n1,hay,soft,50,t.csv:2\n2,hay,soft,50,t.csv:3\n")
	Mentions(t, errs, "2 soft (estimate for the whole: 2 to 2)", "unsure: t.csv:2: soft, 50%: 1,hay")
	_, _, errs, _ = Setup{Script: Refuses(401, "no")}.Command(t, "", words...)
	Mentions(t, errs, "With -out DIR")

	dir := Folder(t)
	status, out, errs, _ = s.Command(t, "", "-out", dir, "call", "-save_to", "b", "x")
	Equal(t, status, 0)
	Equal(t, out, "")
	Mentions(t, errs, "saved: "+filepath.Join(dir, "b"))
}

// The files in testdata/journal2 were left by release 1.2.0 when its provider ran out of
// credit, in the middle of a table and of a rewrite. They must never be changed.
func TestAMapThatRelease120LeftBehindIsFinished(t *testing.T) {
	out := Folder(t)
	Equal(t, os.CopyFS(filepath.Join(out, ".thinking-agent"), os.DirFS("testdata/journal2/kept")), nil)
	root, _ := filepath.Abs("testdata/journal2")
	c := Setup{Script: InTurn(Worker(Labeller), Worker(Shouter)), Args: []string{"-root", root, "-out", out}}.Start(t)

	got := c.OK(Args{"files": "t.csv", "labels": Kinds, "columns": "what,id", "returns": "table", "save_to": "new.csv"})
	Equal(t, got.Counts, map[string]int{"sharp": 4, "soft": 11})
	Equal(t, len(c.Requests()), 1)
	Lacks(t, c.Last().Prompt(), "entry 10 ")
	got = c.OK(Args{"files": "a.md", "returns": "text", "piece_size": 200})
	Equal(t, got.Content, strings.ReplaceAll(ReadFile(t, filepath.Join(root, "a.md")), "hay", "HAY"))
	Equal(t, len(c.Requests()), 2)
	left, _ := os.ReadDir(out)
	Equal(t, len(left), 1)
}

func TestTheCallerCorrectsATableTwiceForNothing(t *testing.T) {
	root := Folder(t, "t.csv", "Report\n\nid,what\n1,hay\n2,straw\n3,grass\n")
	probabilities := map[string]float64{"1,hay": 0.3, "2,straw": 0.5, "3,grass": 0.9}
	script := Doubter(func(text string) (string, float64) { return "soft", probabilities[text] })
	c := Setup{Script: script, Args: []string{"-root", root, "-out", filepath.Join(root, "new")}}.Start(t)

	got := c.OK(Args{"files": "t.csv", "labels": Kinds, "returns": "table", "save_to": "1.csv"})
	Mentions(t, got.Notes, `{"files":["1.csv"],"known":["t.csv:4: LABEL"]`)
	paid := len(c.Requests())
	got = c.OK(Args{"files": "1.csv", "labels": Kinds, "known": "t.csv:4: sharp", "save_to": "2.csv"})
	Equal(t, got.Unsure, []string{"t.csv:5: soft, 50%: 2,straw"})
	got = c.OK(Args{"files": "2.csv", "labels": Kinds, "known": "t.csv:5:SOFT", "returns": "table"})
	Equal(t, got.Content, "id,what,label,confidence,source\n1,hay,sharp,100,t.csv:4\n2,straw,soft,100,t.csv:5\n3,grass,soft,90,t.csv:6\n")
	Equal(t, got.Unsure, nil)
	Equal(t, len(c.Requests()), paid)
}

func TestATableWithGapsIsSavedButItsResultsAreKept(t *testing.T) {
	out := Folder(t)
	shy := Worker(func(x *Exchange) string { return strings.ReplaceAll(Labeller(x), "sharp", "?") })
	words := []string{"-root", Folder(t, "log", Haystack(10, 7)), "-out", out, "map", "-files", "log", "-labels", "sharp,soft"}
	status, _, stderr, _ := Setup{Script: shy}.Command(t, "", append(words, "-returns", "table", "-save_to", "t.csv", "x")...)
	Equal(t, status, 1)
	Mentions(t, stderr, "saved: ", "missed: log:7-7", "same call")
	kept, _ := os.ReadDir(filepath.Join(out, ".thinking-agent"))
	Equal(t, len(kept), 1)
}

func TestATableThatFailedIsNotReturned(t *testing.T) {
	c := Setup{Script: Refuses(402, "no credit"), Args: []string{"-root", Folder(t, "f", "a\n"), "-out", Folder(t)}}.Start(t)
	Equal(t, c.Fails(Args{"files": "f", "labels": Kinds, "returns": "table", "save_to": "t.csv"}, "api/report").Content, "")
}

func TestNothingIsSavedFromAnIncompleteMap(t *testing.T) {
	out := Folder(t)
	c := Setup{Script: InTurn(Says("one"), Cut("ha")), Args: []string{"-root", Folder(t, "f", "a\n"), "-out", out}}.Start(t)
	call := Args{"files": "f", "returns": "answers", "combine": "Merge.", "save_to": "sum"}
	Equal(t, c.Fails(call, "api/fix_input", "not whole").Content, "ha")
	Mentions(t, c.Fails(call, "api/fix_input", "not whole").Notes, "not paid for again")
	Equal(t, len(Visible(t, out)), 0)
}

// Whatever the range, the kind of record and the size of a piece, no part of a
// credential is sent, and each line keeps its number.
func TestNoPlantedCredentialReachesTheProvider(t *testing.T) {
	const mark = "Q7Z" // Every stretch of a planted secret has it.
	repeated := strings.Repeat(mark, 40)
	pem := "-----BEGIN RSA " + "PRIVATE KEY-----\n" + strings.Repeat(repeated[:63]+"\n", 5) + "-----END RSA PRIVATE KEY-----"
	apiKey := "own" + repeated[:30]
	secrets := []string{
		apiKey, pem, strings.ReplaceAll(pem, "\n", `\n`), "AKIA" + repeated[:16], "AIza" + repeated[:35], "ghp_" + repeated[:36],
		"github_pat_" + repeated[:82], "xoxb-" + "1" + repeated[:30], "sk_live_" + repeated[:24], "sk-" + repeated,
	}
	for seed := range uint64(60) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 30))
			pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
			text := ""
			for range 40 {
				text += fmt.Sprintf("line %d is ", 1+strings.Count(text, "\n")) + strings.Repeat("hay ", rng.IntN(60))
				text += pick("", "="+pick(secrets...), `"a\n`+pick(secrets...)+`"`) + pick("\n", "\n", "\n\n")
			}
			first := 1 + rng.IntN(30)
			path := pick("f", fmt.Sprintf("f:%d-%d", first, first+rng.IntN(30)))
			c := Setup{
				Script: obliging,
				Env:    Env{KeyVar: apiKey},
				Args:   []string{"-root", Folder(t, "f", strings.ReplaceAll(text, "\n", pick("\n", "\r\n")))},
			}.Start(t)
			c.OK(Args{"files": path})
			call := Args{"files": path, "record": pick("line", "paragraph", "file", "^."), "piece_size": 200 + rng.IntN(900)}
			for _, returns := range []string{"answers", "text", "lines"} {
				call["returns"] = returns
				c.Follow(c.Call(call))
			}
			c.Call(Args{"files": path, "record": call["record"], "labels": Kinds})

			for _, x := range c.Requests() {
				Lacks(t, x.Prompt(), mark, "PRIVATE")
			}
			before := len(c.Requests())
			c.Call(Args{"files": path, "returns": "lines"})
			for _, x := range c.Requests()[before:] {
				for _, line := range Shown(x) {
					True(t, !strings.HasPrefix(line.Text, "line") || strings.HasPrefix(line.Text, fmt.Sprint("line ", line.N, " ")), line.Text)
				}
			}
		})
	}
}
