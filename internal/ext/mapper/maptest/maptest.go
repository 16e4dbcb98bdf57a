// Package maptest has what the tests of the loop and of its kinds share. It is no part of the server.
package maptest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/files"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/kinds"
	"thinking-agent-mcp/internal/ext/secret"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/rig"
)

// A Store holds one journal, which a test can look at and tear.
type Store struct {
	Name string
	Text []byte
}

func (s *Store) Open(name string) []io.ReadCloser {
	if name != s.Name {
		return nil
	}
	return []io.ReadCloser{io.NopCloser(bytes.NewReader(s.Text))}
}

func (s *Store) Append(name string, text []byte) {
	s.Name = name
	s.Text = append(s.Text, text...)
}

func (s *Store) Delete(string) {}

// A Fixture is some files and a worker.
type Fixture struct {
	*worktest.Bench
	t       *testing.T
	Ctx     context.Context
	Root    files.Folder
	Journal *Store // If nil, each map has a new one.
}

func New(t *testing.T, s rig.Script, texts ...string) *Fixture {
	root, _ := files.Open(rig.Folder(t, texts...))
	return &Fixture{Bench: worktest.NewBench(t, s), t: t, Ctx: t.Context(), Root: root}
}

func (b *Fixture) Narrow() *Fixture {
	b.Bench = worktest.NewBench(b.t, b.Script, chat.Config{Concurrency: 1})
	return b
}

type Mapped struct {
	*mapper.Result
	Text  string
	Saved map[string]string
}

func (b *Fixture) Prepare(s mapper.Spec, paths ...string) (*mapper.Map, fault.List) {
	s.Task = worktest.Filled(s.Task)
	s.PieceSize = cmp.Or(s.PieceSize, 12_000)
	s.Review = max(cmp.Or(s.Review, 10), 0) // A test writes noReview for 0.
	if paths == nil {
		paths = []string{"**"}
	}
	reader := files.Reader{Roots: []files.Folder{b.Root}, Vault: secret.NewVault([]string{rig.Key}, &secret.Numbering{})}
	read, _, problems := reader.Read(b.t.Context(), files.Request{Paths: paths, Limit: 64 * rig.MiB, TopLines: 210})
	rig.Equal(b.t, problems, nil)
	return kinds.New(s, read)
}

func (b *Fixture) Run(s mapper.Spec, paths ...string) Mapped {
	b.t.Helper()
	m, problems := b.Prepare(s, paths...)
	if problems != nil {
		b.t.Fatal(problems)
	}
	written := func(write func(io.Writer)) string {
		var text strings.Builder
		write(&text)
		return text.String()
	}
	runner := b.NewRunner()
	r := m.Run(b.Ctx, runner, m.OpenJournal(cmp.Or(b.Journal, &Store{}), runner.Config(), paths))
	got := Mapped{&r, written(func(w io.Writer) { r.Content.Write(w, false) }), map[string]string{}}
	for _, d := range r.Content.Outputs {
		got.Saved[d.Path] = written(d.Write)
	}
	return got
}

func (b *Fixture) OK(s mapper.Spec, paths ...string) Mapped {
	b.t.Helper()
	got := b.Run(s, paths...)
	if got.Err != nil {
		b.t.Fatal(got.Err.Text)
	}
	return got
}

const NoReview = -1

var (
	Counting  = mapper.Spec{Labels: worktest.Kinds}
	Labelling = mapper.Spec{Labels: worktest.Kinds, Returns: "labels"}
	Searching = mapper.Spec{Returns: "lines"}
	Rewriting = mapper.Spec{Returns: "text"}
)

// Unless answers as honest does, but where it applies as trouble does.
func Unless(applies func(*rig.Exchange) bool, trouble, honest rig.Script) rig.Script {
	return func(x *rig.Exchange) {
		if applies(x) {
			trouble(x)
		} else {
			honest(x)
		}
	}
}

func Longer(size int) func(*rig.Exchange) bool {
	return func(x *rig.Exchange) bool { return len(x.Prompt()) > size }
}

func Shows(text string) func(*rig.Exchange) bool {
	return func(x *rig.Exchange) bool { return strings.Contains(x.Prompt(), text) }
}

var (
	TooLong = rig.Refuses(400, "over the context length")
	Filter  = rig.Refuses(400, "content_filter")
)

// Project starts a server whose -out lies inside its -root, and returns that folder.
func Project(t *testing.T, script rig.Script, files ...string) (*rig.Client, string) {
	root := rig.Folder(t, files...)
	out := filepath.Join(root, "out")
	return rig.Setup{Script: script, Args: []string{"-root", root, "-out", out}}.Start(t), out
}

// Printed returns the call in a note that has the argument name, with a label filled in.
func Printed(t *testing.T, o rig.Outcome, name, label string) (a rig.Args) {
	t.Helper()
	for _, note := range o.Notes {
		if object := regexp.MustCompile(`\{".*"` + name + `".*\}`).FindString(note); object != "" {
			rig.Equal(t, json.Unmarshal([]byte(strings.ReplaceAll(object, "LABEL", label)), &a), nil)
			return a
		}
	}
	t.Fatalf("no note has a call with %s: %q", name, o.Notes)
	return nil
}

func ReadTable(t *testing.T, path string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(rig.ReadFile(t, path), rig.BOM))).ReadAll()
	rig.Equal(t, err, nil)
	return rows
}

func Slowly(s rig.Script) rig.Script { return func(x *rig.Exchange) { time.Sleep(time.Second); s(x) } }

// HalfLabelled has 40 rows with a kind, and then two without.
func HalfLabelled() string {
	text := "mail,what,Kind\n"
	for n := range 20 {
		text += fmt.Sprintf("a@x,a needle of size %d,sharp\nb@x,\"hay from\nfield %[1]d\",soft\n", n)
	}
	return text + "c@x,one more needle,\nd@x,wet hay,\n"
}
