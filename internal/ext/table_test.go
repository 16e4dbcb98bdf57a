package ext_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
)

var doubtful = worktest.Doubter(func(text string) (string, float64) { return worktest.Kind(text), 0.5 })

func TestEachPrintedCallWorksAndShowsNoHiddenColumn(t *testing.T) {
	c, _ := maptest.Project(t, doubtful, "t.csv", "mail,what\na@x,hay\nb@x,straw\nc@x,grass\n")
	got := c.OK(rig.Args{"files": "t.csv", "columns": "what", "labels": worktest.Kinds, "returns": "table", "save_to": "t.csv"})
	paid := len(c.Requests())
	for corrected := range 4 {
		rig.Equal(t, got.Counts["sharp"], corrected)
		rig.Equal(t, len(got.Unsure), 3-corrected)
		rig.Lacks(t, got.Text, "@x")
		got = c.Look(maptest.Printed(t, got, "known", "sharp"))
	}
	rig.Equal(t, filepath.Base(got.Saved.Path), "t-5.csv")
	rig.Equal(t, c.Look(rig.Args{"files": "t-2.csv", "by": "what"}).By["hay"], map[string]int{"sharp": 1})
	rig.Equal(t, len(c.Requests()), paid)

	c.Fails(rig.Args{"files": "t.csv", "labels": worktest.Kinds, "by": "what"}, "validation/fix_input", "saved table")
	c.Fails(rig.Args{"files": "t-2.csv", "fields": "a", "input_text": ""}, "validation/fix_input", "input_text")
}

// A correction is lost only if the caller corrects that row again.
func TestNoStepsChangeAUsersCellOrACorrection(t *testing.T) {
	worker := worktest.Worker(worktest.Clerk)
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 18))
		pick := func(choices ...string) string { return choices[rng.IntN(len(choices))] }
		own := [][]string{{"id", pick("what", "first"), pick("label", "note"), pick("confidence", "source", "x")}}
		for n := range 12 {
			own = append(own, []string{fmt.Sprint(n), pick("hay", "a needle", "=1,\"2\"\n3"), pick("gold", "soft"), pick("0.5", "db:54")})
		}
		var text strings.Builder
		csv.NewWriter(&text).WriteAll(own)
		c, out := maptest.Project(t, worker, "t.csv", text.String())
		call := rig.Args{"files": "t.csv", "labels": worktest.Kinds, "returns": "table"}
		corrections := map[int]string{}
		for step := range 8 {
			name := fmt.Sprint(step, ".csv")
			call["save_to"] = name
			c.OK(call)
			rows := maptest.ReadTable(t, filepath.Join(out, name))
			label := 4 + slices.IndexFunc(rows[0][4:], func(name string) bool { return strings.HasPrefix(name, "label") })
			for i, row := range rows {
				rig.Equal(t, row[:4], own[i], seed)
				if want := corrections[i]; want != "" {
					rig.Equal(t, row[label:label+2], []string{want, "100"}, seed)
				}
			}

			call = rig.Args{"files": name, "labels": worktest.Kinds, "returns": "table"}
			if rng.IntN(2) == 0 {
				i := 1 + rng.IntN(12)
				corrections[i] = pick(worktest.Kinds...)
				call["known"] = rows[i][len(rows[i])-1] + ": " + corrections[i]
				call["input_text"] = nil
				continue
			}
			call["where"] = pick("id<6", "id>=0", "id=3", rows[0][label]+"="+rows[1][label])
			if rng.IntN(3) == 0 {
				call["fields"] = "first"
			}
		}
	}
}

// Release 2.0.0 left the files in testdata/release2. They must never be changed.
func TestWhatRelease200SavedStillOpens(t *testing.T) {
	root, _ := filepath.Abs("testdata/release2")
	c := rig.Setup{Args: []string{"-root", root}}.Start(t)
	for _, name := range []string{"labelled.csv", "two-steps.csv", "two-questions.csv"} {
		rig.Equal(t, c.Look(rig.Args{"files": name, "labels": worktest.Kinds}).Counts, map[string]int{"sharp": 4, "soft": 8}, name)
		rig.Equal(t, c.Look(rig.Args{"files": name, "returns": "table"}).Content, rig.ReadFile(t, filepath.Join(root, name)))
	}

	c, _ = startWithJournals(t, root)
	got := c.OK(rig.Args{"files": "t.csv", "labels": worktest.Kinds})
	rig.Equal(t, got.Counts, map[string]int{"sharp": 4, "soft": 8})
	rig.Mentions(t, got.Notes, "not paid for again: 5 results")
}

// startWithJournals starts a server on what a release left in root, with a copy of the journals in its folder kept.
func startWithJournals(t *testing.T, root string) (*rig.Client, *rig.Provider) {
	// A journal's name covers the provider's URL, so the test's provider has to be a proxy.
	provider := &rig.Provider{Script: worktest.Worker(worktest.Labeller)}
	proxy := httptest.NewServer(provider)
	t.Cleanup(proxy.Close)
	s := rig.OnSockets("http://worker.invalid/v1")
	s.Env["HTTP_PROXY"] = proxy.URL
	out := rig.Folder(t)
	s.Args = []string{"-root", root, "-out", out}
	rig.Equal(t, os.CopyFS(filepath.Join(out, ".thinking-agent"), os.DirFS(filepath.Join(root, "kept"))), nil)
	return s.Start(t), provider
}

func TestResultsAreKeptInMemoryIfTheDiskWillNotTakeThem(t *testing.T) {
	script := rig.InTurn(worktest.Worker(worktest.Labeller), rig.Refuses(402, "no credit"), worktest.Worker(worktest.Labeller))
	s := rig.Setup{Script: script, Env: rig.Env{"THINKING_AGENT_CONCURRENCY": "1"}}
	s.Args = []string{"-root", rig.Folder(t, "log", worktest.Haystack(10, 7)), "-out", rig.Folder(t, ".thinking-agent", "a file")}
	c := s.Start(t)
	call := rig.Args{"files": "log", "labels": worktest.Kinds}
	rig.Mentions(t, c.Fails(call, "api/report").Notes, "cannot be written", "for an hour")
	rig.Equal(t, c.OK(call).Pieces, 1)

	// A command has no later, so it prints the table that it could not save.
	_, stdout, stderr, _ := s.Command(t, "", append(s.Args, "map", "-files", "log", "-labels", "sharp,soft", "-returns", "table", "-save_to", "t.csv", "x")...)
	rig.Equal(t, strings.Count(stdout, ",99,"), 5)
	rig.Mentions(t, stderr, "could not all be kept")
}

func TestAFolderThatWasHalfSavedIsFinished(t *testing.T) {
	var c *rig.Client
	var out string
	c, out = maptest.Project(t, func(x *rig.Exchange) {
		os.MkdirAll(filepath.Join(out, "de"), 0o755)
		os.WriteFile(filepath.Join(out, "de", "c.md"), []byte("mine"), 0o644) // It stops the saving, as a kill would.
		worktest.Worker(worktest.Shouter)(x)
	}, "a.md", "hay 1\n", "b.md", "hay 2\n", "c.md", "hay 3\n")
	call := rig.Args{"files": "*.md", "returns": "text", "save_to": "de/"}
	c.Fails(call, "validation/fix_input", "exists")
	os.WriteFile(filepath.Join(out, "de", "a.md"), []byte("HAY 1\n"), 0o644)
	os.WriteFile(filepath.Join(out, "de", "b.md"), nil, 0o644)
	c.Fails(call, "validation/fix_input", "c.md")
	rig.Equal(t, rig.Visible(t, out)["de/c.md"], "mine")

	os.Remove(filepath.Join(out, "de", "c.md"))
	c.OK(call)
	rig.Equal(t, rig.Visible(t, out), map[string]string{"de/a.md": "HAY 1\n", "de/b.md": "HAY 2\n", "de/c.md": "HAY 3\n"})
	rig.Equal(t, len(c.Requests()), 3)
	c.Fails(call, "validation/fix_input", "exists")
}

func TestCorrectionsBesideAQuestionAreRefusedWithTheCallThatWorks(t *testing.T) {
	c, _ := maptest.Project(t, nil, "t.csv", "text,label,confidence,source\nhay,sharp,40,a:1\nstraw,soft,90,a:2\n")
	got := c.Fails(rig.Args{"files": "t.csv", "labels": "new,old", "known": "a:1: soft"}, "validation/fix_input", "input_text")
	got.Notes = got.Errors
	rig.Equal(t, c.Look(maptest.Printed(t, got, "known", "")).Counts["soft"], 2)
	rig.Equal(t, len(c.Requests()), 0)
}

func TestThePrintedCallOfAnAuditPicksTheSameRows(t *testing.T) {
	text := "plan,text,label,confidence,source\n"
	for n := range 100 {
		text += fmt.Sprintf("%s,row %d,soft,90,a:%d\n", []string{"pro", "free"}[n%2], n, n+1)
	}
	c, _ := maptest.Project(t, nil, "t.csv", text)
	first := c.Look(rig.Args{"files": "t.csv", "where": "plan=pro", "audit": 20})
	got := c.Look(maptest.Printed(t, first, "known", "soft"))
	rig.Equal(t, [2]int{got.Audit.Of, got.Audit.Agreed}, [2]int{50, 20})
}

func TestALookNeedsNoKeyButItsFolder(t *testing.T) {
	s := rig.Setup{Env: rig.Env{rig.KeyVar: "", rig.ModelVar: ""}, Args: []string{"-root", rig.Folder(t, "t.csv", "a,b\n1,x\n")}}
	call := rig.Args{"files": "t.csv", "label_column": "b", "returns": "counts", "input_text": ""}
	rig.Equal(t, s.Start(t).OK(call).Counts, map[string]int{"x": 1})
	s.Args = append(s.Args, "-root", "gone")
	s.Start(t).Fails(call, "config/report", "gone")
}

func TestASpreadsheetsRefusalSaysHowToSaveIt(t *testing.T) {
	c, _ := maptest.Project(t, nil, "t.xlsx", "PK\x03\x04\x00", "t.csv", "\xff\xfea\x00,\x00b\x00")
	for _, name := range []string{"t.xlsx", "t.csv"} {
		c.Fails(rig.Args{"files": name, "labels": worktest.Kinds}, "validation/fix_input", "CSV UTF-8")
	}
}

// Release 3.0.0 left the files in testdata/release3. They must never be changed.
func TestWhatRelease300SavedStillOpens(t *testing.T) {
	root, _ := filepath.Abs("testdata/release3")
	c, provider := startWithJournals(t, root)
	rig.Equal(t, c.Look(rig.Args{"files": "whole.csv", "returns": "table"}).Content, rig.ReadFile(t, filepath.Join(root, "whole.csv")))
	got := c.OK(rig.Args{"files": "t.csv", "examples": "t.csv", "label_column": "kind", "where": "kind=", "returns": "table"})
	rig.Equal(t, got.Counts, map[string]int{"sharp": 2, "soft": 4})
	rig.Equal(t, len(provider.Requests()), 2)
}
