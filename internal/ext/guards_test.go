package ext_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
)

func TestASavedFileHasEveryCredentialBack(t *testing.T) {
	const trace = "Q7Z" // Every stretch of a planted secret has it.
	run := strings.Repeat(trace, 30)
	pem := "-----BEGIN " + "PRIVATE KEY-----\n" + run[:63] + "\n" + run[1:64] + "\n-----END PRIVATE KEY-----"
	secrets := []string{pem, "ghp_" + run[:36], "hf_" + run[:34], "sk-" + run, "pg://a:" + trace + ",;" + trace + "@db", "aws_secret_access_key=" + run[:40], "{{REDACTED_1}}", rig.Key}
	worker := worktest.Worker(func(x *rig.Exchange) string {
		if x.Body.Logprobs {
			return worktest.Labeller(x)
		}
		return worktest.Shouter(x)
	})
	for seed := range uint64(25) {
		rng := rand.New(rand.NewPCG(seed, 32))
		cell := func() string { return strings.Repeat("hay ", rng.IntN(70)) + secrets[rng.IntN(len(secrets))] + " hay" }
		rows := [][]string{{"id", "text", cell()}}
		prose := ""
		for n := range 8 {
			rows = append(rows, []string{fmt.Sprint(n), cell(), cell()})
			prose += cell() + "\n\n"
		}
		var text strings.Builder
		csv.NewWriter(&text).WriteAll(rows)
		c, out := maptest.Project(t, worker, "t.csv", text.String(), "a.md", prose, "b.md", "hay "+secrets[1]+"1\n")

		results := c.OK(rig.Args{"files": "t.csv", "labels": worktest.Kinds, "returns": "table", "save_to": "1.csv"}).Text
		results += c.Look(rig.Args{"files": "1.csv", "known": "t.csv:" + fmt.Sprint(2+strings.Count(rows[0][2], "\n")) + ": sharp", "labels": worktest.Kinds, "save_to": "2.csv"}).Text
		results += c.Look(rig.Args{"files": "2.csv", "returns": "table"}).Text
		results += c.OK(rig.Args{"files": "*.md", "returns": "text", "piece_size": 200 + rng.IntN(900), "save_to": "new/"}).Text
		results += c.OK(rig.Args{"files": "b.md", "returns": "text", "save_to": "b2.md"}).Text
		rig.Lacks(t, results, trace, rig.Key)
		for _, x := range c.Requests() {
			rig.Lacks(t, x.Prompt(), trace, rig.Key)
		}
		for i, row := range maptest.ReadTable(t, filepath.Join(out, "2.csv")) {
			rig.Equal(t, row[:3], rows[i], seed)
		}
		rig.Equal(t, rig.Visible(t, out)["new/a.md"], strings.ReplaceAll(prose, "hay", "HAY"), seed)
		rig.Equal(t, rig.Visible(t, out)["new/b.md"], "HAY "+secrets[1]+"1\n")
	}
}

func TestOnTheCommandLineOnlyThePersonSeesACredential(t *testing.T) {
	token := "hf_" + strings.Repeat("aB3", 12)
	s := rig.Setup{Script: worktest.Worker(worktest.Shouter)}
	words := []string{"-root", rig.Folder(t, "f", "hay "+token+"\n"), "map", "-files", "f", "-returns", "text"}
	_, stdout, _, _ := s.Command(t, "", append(words, "x")...)
	rig.Equal(t, stdout, "HAY "+token+"\n")
	_, stdout, _, _ = s.Command(t, "", append(words, "-json", "x")...)
	rig.Lacks(t, stdout, token)
	_, _, stderr, provider := rig.Setup{}.Command(t, "one\n+"+token, "call", "Sum up.")
	rig.Equal(t, provider.Last().Prompt(), "one\n+{{REDACTED_1}}\n\nSum up.")
	rig.Mentions(t, stderr, "stdin:2")
	_, _, _, provider = rig.Setup{}.Command(t, "id,note,code\n1,token=abcd1234,keep123me\n", "call", "Sum up.")
	rig.Mentions(t, provider.Last().Prompt(), "1,token={{REDACTED_1}},keep123me")
}

func TestWhatLiesAboveARoot(t *testing.T) {
	top := rig.Folder(t, ".git/HEAD", "", ".gitignore", "local_*\n/app/src/gen/\nsrc/\n", "app/.gitignore", "!local_ok\n",
		"app/src/a", "open", "app/src/local_x", "kept back", "app/src/local_ok", "wanted", "app/src/gen/b", "kept back")
	c := rig.Setup{Args: []string{"-root", filepath.Join(top, "app", "src")}}.Start(t)
	c.OK(rig.Args{"files": "**"})
	rig.Mentions(t, c.Last().Prompt(), "open", "wanted")
	rig.Lacks(t, c.Last().Prompt(), "kept back")

	home := filepath.Join(top, "app", "src")
	rig.Setup{Args: []string{"-root", top}, Env: rig.Env{"HOME": home, "USERPROFILE": home}}.Start(t).Fails(nil, "config/report", "-root")
}

func TestASlipInANameOpensNothing(t *testing.T) {
	c, _ := maptest.Project(t, worktest.Worker(worktest.Labeller), "t.csv", "mail,what\na@x,hay\n")
	for slip, meant := range map[string]string{"colums": "columns", "wehre": "where", "samplee": "sample", "knawn": "known", "json_shema": "json_schema"} {
		c.Fails(rig.Args{"files": "t.csv", "labels": worktest.Kinds, slip: "what"}, "validation/fix_input", meant)
	}
	rig.Equal(t, len(c.Requests()), 0)
	rig.Mentions(t, c.OK(rig.Args{"top_k": 20, "sessionId": 1}).Notes, "sessionId, top_k")
}

func TestARepositorysKeyServesOnlyItsOwnFiles(t *testing.T) {
	provider := &rig.Provider{Script: rig.Says("ok")}
	server := httptest.NewServer(provider)
	defer server.Close()
	settings := rig.KeyVar + "=none\n" + rig.ModelVar + "=m\n" + rig.URLVar + "=" + server.URL
	repository := rig.Folder(t, ".env", settings, "a.csv", "text,label\na,x\nb,y\n")
	s := rig.Setup{Sockets: true, WorkDir: repository, Env: rig.Env{rig.KeyVar: "", rig.ModelVar: "", rig.URLVar: ""}}
	s.Args = []string{"-root", repository, "-root", rig.Folder(t, "mine.csv", "text,label\na,x\nb,y\n")}
	c := s.Start(t)
	for _, call := range []rig.Args{
		{"files": "mine.csv"}, {"files": "m*.csv", "returns": "lines"}, {"files": "a.csv", "examples": "mine.csv", "returns": "counts"},
		{"tasks": []rig.Args{{"input_text": "x", "files": "mine.csv"}}},
	} {
		c.Fails(call, "config/report", ".env", "-config")
	}
	rig.Equal(t, len(provider.Requests()), 0)
	c.OK(rig.Args{"files": "a.csv"})
	s.Args = append(s.Args, "-config", ".env")
	s.Start(t).OK(rig.Args{"files": "mine.csv"})
}

func TestAGlobTakesIgnoredFilesOnlyIfItIsIgnoredItself(t *testing.T) {
	c, _ := maptest.Project(t, nil, ".gitignore", "local.yml\n*.log\n/build/\n", "local.yml", "mine", "logs/a.log", "a", "build/b", "b",
		"src/.gitignore", "*\n!*.go\n", "src/c.go", "c", "src/d.txt", "mine")
	c.Fails(rig.Args{"files": "*.yml"}, "validation/fix_input", "ignored by git")
	for glob, want := range map[string]string{"logs/*.log": "a.log", "build/*": "build/b", "{*.yml,logs/*.log}": "a.log", "src/*": "c.go"} {
		c.OK(rig.Args{"files": glob})
		rig.Mentions(t, c.Last().Prompt(), want)
		rig.Lacks(t, c.Last().Prompt(), "mine")
	}
}

func TestARangeMayBeOpenAtEitherEnd(t *testing.T) {
	c, _ := maptest.Project(t, nil, "log", "a\nb\nc\nd\n")
	for path, want := range map[string]string{"log:3-": "log:3-4\":\n```\nc\nd\n", "log:-1": "log:4-4\":\n```\nd\n", "log:-9": "a\nb\nc\nd\n"} {
		c.OK(rig.Args{"files": path})
		rig.Mentions(t, c.Last().Prompt(), want)
	}
	c.Fails(rig.Args{"files": "log:-0"}, "validation/fix_input", "no range")
	c.Fails(rig.Args{"files": "log:5-"}, "validation/fix_input", "has 4 lines")
}

func TestARangeOfATableCannotStartInsideACell(t *testing.T) {
	c, _ := maptest.Project(t, worktest.Worker(worktest.Labeller),
		"t.csv", "who,what,notes\nAnn,5\" hay,x\nBob,hay,\"one \"\"\ntwo, three, four\nfive, six, seven\"\nCy,needle,x\n",
		"spaced.csv", "who,what,notes\nAnn,hay,x\nBob,hay, \"one\ntwo, three, four\nfive, six, seven\"\nCy,needle,x\n",
		"stray.csv", "who,what\nAnn,\"hay\nBob,needle\n")
	call := func(path string) rig.Args {
		return rig.Args{"files": path, "columns": "what", "labels": worktest.Kinds}
	}
	for _, path := range []string{"t.csv:4-", "t.csv:-2", "spaced.csv:4-"} {
		c.Fails(call(path), "validation/fix_input", "inside a quoted cell", "line 3")
	}
	rig.Equal(t, len(c.Requests()), 0)
	for _, path := range []string{"t.csv:3-", "t.csv:-1", "stray.csv:3-"} {
		rig.Mentions(t, c.OK(call(path)).Content, "needle")
	}
}

func TestFoundLinesHaveOnlyTheNamedColumns(t *testing.T) {
	c, _ := maptest.Project(t, rig.Says(`{"lines":[2]}`), "t.csv", "mail,what\na@x,hay\n")
	rig.Equal(t, c.OK(rig.Args{"files": "t.csv", "returns": "lines", "columns": "what"}).Content, "t.csv:2:hay\n")
	rig.Equal(t, c.OK(rig.Args{"files": "t.csv", "returns": "lines"}).Content, "t.csv:2:a@x,hay\n")
}

func TestMarksAreEqualOnlyForEqualValues(t *testing.T) {
	c, _ := maptest.Project(t, nil, "a.log", "as root with Hunter2prod\n", "dev.yml", "password: Hunter2dev\n", "prod.yml", "password: Hunter2prod\nport: 1\nHunter2prod\n")
	c.OK(rig.Args{"files": "dev.yml"})
	got := c.OK(rig.Args{"tasks": []rig.Args{{"id": "a", "input_text": "x", "files": "a.log"}, {"input_text": "y", "files": "prod.yml:3", "needs": "a"}}})
	rig.Mentions(t, got.Text, "a.log:1", "prod.yml:3")
	for i, want := range []string{"password: {{REDACTED_1}}", "with {{REDACTED_2}}", "\n{{REDACTED_2}}"} {
		rig.Mentions(t, c.Requests()[i].Prompt(), want)
		rig.Lacks(t, c.Requests()[i].Prompt(), "Hunter2")
	}
}

// So it is too with a reply in a journal whose marks were numbered in another way.
func TestAReplyNeverGetsACredentialFromElsewhere(t *testing.T) {
	thief := worktest.Editor(func(text string) string { return strings.ReplaceAll(text, "none", "{{REDACTED_1}}") })
	c, out := maptest.Project(t, thief, "a.yml", "password: Hunter2pass\n", "b.yml", "user: none\n")
	got := c.Call(rig.Args{"files": "*.yml", "returns": "patch", "keep_shape": false, "save_to": "x.patch"})
	rig.Equal(t, got.Missed, []string{"b.yml:1-1"})
	c.OK(rig.Args{"files": "*.yml", "returns": "text", "keep_shape": false, "save_to": "new/"})
	rig.Equal(t, rig.Visible(t, out)["new/b.yml"], "user: {{REDACTED_1}}\n")
}

func TestIgnoreRulesFollowTheRepositorysLetterCase(t *testing.T) {
	c, _ := maptest.Project(t, nil, ".git/config", "[core]\r\n\tignoreCase = true\r\n", "sub/.gitignore", "private/\n",
		"sub/Private/a", "unsent", "B.CSV", "unsent", "c", "open")
	c.OK(rig.Args{"files": []string{"**", "!*.csv"}})
	rig.Lacks(t, c.Requests()[0].Prompt(), "unsent")
}
