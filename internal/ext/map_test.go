package ext_test

import (
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
)

func TestTheSameCallAgainFinishesAMap(t *testing.T) {
	root, a := rig.Folder(t, "log", worktest.Haystack(50, 7)), rig.Args{"files": "log", "labels": worktest.Kinds}
	noCredit := func(x *rig.Exchange) {
		if x.N == 4 {
			rig.Refuses(402, "no credit")(x)
		} else {
			worktest.Worker(worktest.Labeller)(x)
		}
	}
	t.Run("from memory, and only once", func(t *testing.T) {
		c := rig.Setup{Script: noCredit, Args: []string{"-root", root}, Env: rig.Env{"THINKING_AGENT_CONCURRENCY": "1"}}.Start(t)
		rig.Mentions(t, c.Fails(a, "api/report").Notes, "same call")
		got := c.OK(a)
		rig.Equal(t, got.Counts["sharp"], 7)
		rig.Equal(t, got.Counts["soft"], 43)
		rig.True(t, got.Pieces <= 6)
		rig.Equal(t, c.OK(a).Pieces, 10)
	})
	t.Run("after its file could not be saved", func(t *testing.T) {
		out := rig.Folder(t)
		c := rig.Setup{Args: []string{"-root", root, "-out", out}, Script: func(x *rig.Exchange) {
			os.WriteFile(filepath.Join(out, "taken"), nil, 0o644)
			worktest.Worker(worktest.Labeller)(x)
		}}.Start(t)
		c.Fails(rig.Args{"files": "log", "labels": worktest.Kinds, "save_to": "taken"}, "validation/fix_input", "exists")
		rig.Equal(t, c.OK(rig.Args{"files": "log", "labels": worktest.Kinds, "save_to": "free"}).Pieces, 0)
		left, _ := os.ReadDir(out)
		rig.Equal(t, len(left), 2)
	})
	t.Run("but not with another provider", func(t *testing.T) {
		words := []string{"-root", root, "-out", rig.Folder(t)}
		rig.Setup{Script: noCredit, Args: words, Env: rig.Env{"THINKING_AGENT_CONCURRENCY": "1"}}.Start(t).Fails(a, "api/report")
		rig.Equal(t, rig.Setup{Script: worktest.Worker(worktest.Labeller), Args: words}.Start(t).OK(a).Pieces, 10) // Each has its own port.
	})
	t.Run("after another window's bad key", func(t *testing.T) {
		provider := httptest.NewServer(&rig.Provider{Script: rig.InTurn(worktest.Worker(worktest.Labeller), rig.Refuses(402, "no credit"), rig.Refuses(401, "bad key"))})
		defer provider.Close()
		s := rig.OnSockets(provider.URL)
		s.Env["THINKING_AGENT_CONCURRENCY"] = "1"
		s.Args = []string{"-root", root, "-out", rig.Folder(t)}
		for range 3 {
			got := s.Start(t).Fails(a, "api/report")
			rig.Equal(t, got.Counts["sharp"]+got.Counts["soft"], 5)
		}
	})
}

// The files in testdata/journal1 were left by release 1.2.0, and must never be changed.
func TestJournalsOfFormat1StillOpen(t *testing.T) {
	out := rig.Folder(t)
	rig.Equal(t, os.CopyFS(filepath.Join(out, ".thinking-agent"), os.DirFS("testdata/journal1/kept")), nil)
	root, _ := filepath.Abs("testdata/journal1")
	c := rig.Setup{Script: rig.Refuses(401, "no"), Args: []string{"-root", root, "-out", out}}.Start(t)
	got := c.OK(rig.Args{"files": "t.csv", "labels": worktest.Kinds, "fields": "first", "returns": "table", "review": 0})
	rig.Equal(t, got.Content, "id,what,first,label,confidence,source\n1,a needle,a,sharp,61,t.csv:2\n2,hay,hay,soft,,t.csv:3\n")
	rig.Equal(t, c.OK(rig.Args{"files": "a.md", "returns": "text"}).Content, "Eins.\n\nZwei.\n")
}

func TestWhatWouldFailAtTheEndIsRefusedAtTheStart(t *testing.T) {
	t.Run("a budget", func(t *testing.T) {
		c := rig.Setup{Script: worktest.Worker(worktest.Labeller), Args: []string{"-root", rig.Folder(t, "log", worktest.Haystack(2000, 7))}, Env: rig.Env{"THINKING_AGENT_BUDGET": "9000"}}.Start(t)
		c.Fails(rig.Args{"files": "log", "labels": worktest.Kinds}, "validation/fix_input", "THINKING_AGENT_BUDGET", "sample")
		c.Fails(rig.Args{"files": "log"}, "validation/fix_input", "THINKING_AGENT_BUDGET")
		rig.Equal(t, len(c.Requests()), 0)
		rig.Equal(t, len(c.OK(rig.Args{"files": "log", "labels": worktest.Kinds, "sample": 20}).Estimate), 2)
	})
	t.Run("a path that a running job will take", func(t *testing.T) {
		out := rig.Folder(t)
		c := rig.Setup{Script: rig.BySeed(rig.Says("ANSWER: 1"), rig.Stalls), Args: []string{"-out", out}, Env: rig.Env{"THINKING_AGENT_WAIT": "1"}}.Start(t)
		next := c.OK(rig.Args{"samples": 9, "seed": 0, "save_to": "a"}).Next
		c.Fails(rig.Args{"save_to": "a/b"}, "validation/fix_input", "running call")
		c.Fails(rig.Args{"next": next, "cancel": true}, "network/retry", "cancelled")
		rig.Equal(t, len(rig.Visible(t, out)), 0)
		c.OK(rig.Args{"save_to": "a"})
	})
}

func TestAMapTakesNoJSONSchema(t *testing.T) {
	c := rig.Setup{Args: []string{"-root", rig.Folder(t, "f", "a\n")}}.Start(t)
	c.Fails(rig.Args{"files": "f", "returns": "answers", "json_schema": "{}"}, "validation/fix_input", "fields")
	c.Fails(rig.Args{"files": []string{}, "returns": "answers"}, "validation/fix_input", "at least one")
	c.Fails(rig.Args{"returns": "answers"}, "validation/fix_input", "files is required")
	c.OK(rig.Args{"files": "f", "returns": "answers", "labels": []string{}, "columns": "[]", "review": 10})
	c.Sent(rig.Args{"temperature": 0, "stop": nil})
}

func TestMapCommand(t *testing.T) {
	s := rig.Setup{Script: worktest.Worker(func(*rig.Exchange) string { return "1: fruit\n2: tool\n3: tool" })}
	status, out, _, _ := s.Command(t, "", "-root", rig.Folder(t, "a", "pear\nsaw\nawl\n"), "map", "-files", "a", "-labels", "fruit,tool", "Which kind?")
	rig.Equal(t, status, 0)
	rig.Equal(t, out, "     2 tool\n     1 fruit\n## fruit\na:1:pear\n## tool\na:2:saw\na:3:awl\n")

	doubting := rig.Setup{Script: worktest.Doubter(func(text string) (string, float64) { return worktest.Kind(text), 0.5 })}
	words := []string{"-root", rig.Folder(t, "t.csv", "id,what\n1,hay\n2,hay\n"), "map", "-files", "t.csv", "-labels", "sharp,soft", "-returns", "table", "-sample", "9", "x"}
	_, out, errs, _ := doubting.Command(t, "", words...)
	rig.Equal(t, out, "id,what,label,confidence,source\n1,hay,soft,50,t.csv:2\n2,hay,soft,50,t.csv:3\n")
	rig.Mentions(t, errs, "2 soft (estimate for the whole: 2 to 2)", "unsure: t.csv:2: soft, 50%: 1,hay")
	_, _, errs, _ = rig.Setup{Script: rig.Refuses(401, "no")}.Command(t, "", words...)
	rig.Mentions(t, errs, "-out DIR")

	dir := rig.Folder(t)
	status, out, errs, _ = s.Command(t, "", "-out", dir, "call", "-save_to", "b", "x")
	rig.Equal(t, status, 0)
	rig.Equal(t, out, "")
	rig.Mentions(t, errs, "saved: "+filepath.Join(dir, "b"))
}

// The files in testdata/journal2 were left by release 1.2.0 when its provider ran out of
// credit, in the middle of a table and of a rewrite. They must never be changed.
func TestAMapThatRelease120LeftBehindIsFinished(t *testing.T) {
	out := rig.Folder(t)
	rig.Equal(t, os.CopyFS(filepath.Join(out, ".thinking-agent"), os.DirFS("testdata/journal2/kept")), nil)
	root, _ := filepath.Abs("testdata/journal2")
	c := rig.Setup{Script: rig.InTurn(worktest.Worker(worktest.Labeller), worktest.Worker(worktest.Shouter)), Args: []string{"-root", root, "-out", out}}.Start(t)

	got := c.OK(rig.Args{"files": "t.csv", "labels": worktest.Kinds, "columns": "what,id", "returns": "table", "save_to": "new.csv"})
	rig.Equal(t, got.Counts, map[string]int{"sharp": 4, "soft": 11})
	rig.Equal(t, len(c.Requests()), 1)
	rig.Lacks(t, c.Last().Prompt(), "entry 10 ")
	got = c.OK(rig.Args{"files": "a.md", "returns": "text", "piece_size": 200})
	rig.Equal(t, got.Content, strings.ReplaceAll(rig.ReadFile(t, filepath.Join(root, "a.md")), "hay", "HAY"))
	rig.Equal(t, len(c.Requests()), 2)
	left, _ := os.ReadDir(out)
	rig.Equal(t, len(left), 1)
}

func TestTheCallerCorrectsATableTwiceForNothing(t *testing.T) {
	root := rig.Folder(t, "t.csv", "Report\n\nid,what\n1,hay\n2,straw\n3,grass\n")
	probabilities := map[string]float64{"1,hay": 0.3, "2,straw": 0.5, "3,grass": 0.9}
	script := worktest.Doubter(func(text string) (string, float64) { return "soft", probabilities[text] })
	c := rig.Setup{Script: script, Args: []string{"-root", root, "-out", filepath.Join(root, "new")}}.Start(t)

	got := c.OK(rig.Args{"files": "t.csv", "labels": worktest.Kinds, "returns": "table", "save_to": "1.csv"})
	rig.Mentions(t, got.Notes, `"known":["t.csv:4: LABEL"]`)
	paid := len(c.Requests())
	got = c.Look(rig.Args{"files": "1.csv", "labels": worktest.Kinds, "known": "t.csv:4: sharp", "save_to": "2.csv"})
	rig.Equal(t, got.Unsure, []string{"t.csv:5: soft, 50%: 2,straw"})
	got = c.Look(rig.Args{"files": "2.csv", "labels": worktest.Kinds, "known": "t.csv:5:SOFT", "returns": "table"})
	rig.Equal(t, got.Content, "id,what,label,confidence,source\n1,hay,sharp,100,t.csv:4\n2,straw,soft,100,t.csv:5\n3,grass,soft,90,t.csv:6\n")
	rig.Equal(t, got.Unsure, nil)
	rig.Equal(t, len(c.Requests()), paid)
}

func TestATableWithGapsIsSavedButItsResultsAreKept(t *testing.T) {
	out := rig.Folder(t)
	shy := worktest.Worker(func(x *rig.Exchange) string { return strings.ReplaceAll(worktest.Labeller(x), "sharp", "?") })
	words := []string{"-root", rig.Folder(t, "log", worktest.Haystack(10, 7)), "-out", out, "map", "-files", "log", "-labels", "sharp,soft"}
	status, _, stderr, _ := rig.Setup{Script: shy}.Command(t, "", append(words, "-returns", "table", "-save_to", "t.csv", "x")...)
	rig.Equal(t, status, 1)
	rig.Mentions(t, stderr, "saved: ", "missed: log:7-7", "same call")
	kept, _ := os.ReadDir(filepath.Join(out, ".thinking-agent"))
	rig.Equal(t, len(kept), 1)
}

func TestATableThatFailedIsNotReturned(t *testing.T) {
	c := rig.Setup{Script: rig.Refuses(402, "no credit"), Args: []string{"-root", rig.Folder(t, "f", "a\n"), "-out", rig.Folder(t)}}.Start(t)
	rig.Equal(t, c.Fails(rig.Args{"files": "f", "labels": worktest.Kinds, "returns": "table", "save_to": "t.csv"}, "api/report").Content, "")
}

func TestNothingIsSavedFromAnIncompleteMap(t *testing.T) {
	out := rig.Folder(t)
	c := rig.Setup{Script: rig.InTurn(rig.Says("one"), rig.Cut("ha")), Args: []string{"-root", rig.Folder(t, "f", "a\n"), "-out", out}}.Start(t)
	call := rig.Args{"files": "f", "returns": "answers", "combine": "Merge.", "save_to": "sum"}
	rig.Equal(t, c.Fails(call, "api/fix_input", "not whole").Content, "ha")
	rig.Mentions(t, c.Fails(call, "api/fix_input", "not whole").Notes, "not paid for again")
	rig.Equal(t, len(rig.Visible(t, out)), 0)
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
			c := rig.Setup{
				Script: obliging,
				Env:    rig.Env{rig.KeyVar: apiKey},
				Args:   []string{"-root", rig.Folder(t, "f", strings.ReplaceAll(text, "\n", pick("\n", "\r\n")))},
			}.Start(t)
			c.OK(rig.Args{"files": path})
			call := rig.Args{"files": path, "record": pick("line", "paragraph", "file", "^."), "piece_size": 200 + rng.IntN(900)}
			for _, returns := range []string{"answers", "text", "lines"} {
				call["returns"] = returns
				c.Follow(c.Call(call))
			}
			c.Call(rig.Args{"files": path, "record": call["record"], "labels": worktest.Kinds})

			for _, x := range c.Requests() {
				rig.Lacks(t, x.Prompt(), mark)
			}
			before := len(c.Requests())
			c.Call(rig.Args{"files": path, "returns": "lines"})
			for _, x := range c.Requests()[before:] {
				for _, line := range worktest.Shown(x) {
					rig.True(t, !strings.HasPrefix(line.Text, "line") || strings.HasPrefix(line.Text, fmt.Sprint("line ", line.N, " ")), line.Text)
				}
			}
		})
	}
}

func TestARewriteThatCannotBeSavedComesAsAHandle(t *testing.T) {
	c, _ := maptest.Project(t, rig.Says("Eins."), "a.md", "One {name}.\n")
	got := c.Fails(rig.Args{"files": "a.md", "returns": "text", "save_to": "de.md"}, "api/retry", "keep_shape", "patch")
	rig.Equal(t, got.Content, "")
	rig.Equal(t, c.OK(rig.Args{"next": got.Working}).Content, "Eins.\n")
}

func TestASavedFileIsAsPrivateAsItsSource(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no such modes.")
	}
	c, out := maptest.Project(t, worktest.Worker(worktest.Shouter), "run", "hay\n", "conf", "hay\n", "group", "hay\n", "closed/a", "hay\n")
	for name, mode := range map[string]os.FileMode{"run": 0o755, "conf": 0o600, "group": 0o640, "closed": 0o700} {
		rig.Equal(t, os.Chmod(filepath.Join(out, "..", name), mode), nil)
	}
	c.OK(rig.Args{"files": "**", "returns": "text", "save_to": "de/"})
	c.OK(rig.Args{"files": []string{"run", "conf"}, "save_to": "answer"})
	step := c.OK(rig.Args{"files": "conf", "brief": true})
	step = c.OK(rig.Args{"needs": step.Working, "brief": true})
	c.OK(rig.Args{"needs": step.Working, "save_to": "later"})
	modeOf := func(name string) os.FileMode {
		info, _ := os.Stat(filepath.Join(out, name))
		return info.Mode()
	}
	for _, name := range []string{"de/conf", "de/group", "de/closed/a", "answer", "later"} {
		rig.Equal(t, modeOf(name), 0o600, name)
	}
	rig.Equal(t, modeOf("de/run"), modeOf("de").Perm()) // All that the umask allows.
}

func TestOfSeveralBlocksOnlyTheFilesOwnIsSaved(t *testing.T) {
	c, out := maptest.Project(t, rig.Says("Here:\n```python\nx = 1\n```\nRun:\n```sh\npytest\n```\n"))
	rig.Mentions(t, c.OK(rig.Args{"save_to": "a.py"}).Notes, "pytest")
	rig.Mentions(t, c.Fails(rig.Args{"save_to": "a.go"}, "api/fix_input", "which of").Content, "x = 1")
	rig.Equal(t, rig.Visible(t, out), map[string]string{"a.py": "x = 1\n"})
}

func TestMatchPicksTheRecordsOfAnyMap(t *testing.T) {
	c, _ := maptest.Project(t, worktest.Worker(worktest.Labeller), "t.csv", "id,what\r\nneedle,hay\r\n2,a needle\r\n")
	got := c.OK(rig.Args{"files": "t.csv", "columns": "what", "labels": worktest.Kinds, "match": "needle$", "returns": "table"})
	rig.Equal(t, got.Content, "id,what,label,confidence,source\r\nneedle,hay,,,t.csv:2\r\n2,a needle,sharp,99,t.csv:3\r\n")
	rig.Mentions(t, got.Notes, "The other 1 were not sent")
}
