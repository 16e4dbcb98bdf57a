package ext_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"thinking-agent-mcp/internal/ext/mapper/maptest"
	"thinking-agent-mcp/internal/ext/worktest"
	"thinking-agent-mcp/internal/rig"
	"thinking-agent-mcp/internal/wire"
)

// Each row has the spellings of one label. They are made to be mistaken for each other.
var awkwardLabels = [][]string{
	{"A", "a", " A\u200b"}, {"A*", "a*"}, {"1", "1.0", "01"}, {"1.1"}, {"1.10"}, {"=x: y", "=X:\u00a0Y"},
}

// meaningOf returns which of awkwardLabels a cell is, or -1.
func meaningOf(cell string) int {
	cell = strings.Trim(cell, " '")
	isSpelling := func(text string) bool { return strings.TrimSpace(text) == cell }
	return slices.IndexFunc(awkwardLabels, func(spellings []string) bool { return slices.ContainsFunc(spellings, isSpelling) })
}

// A sheetUser works on a half-labelled sheet, and remembers what they last wrote for each row.
type sheetUser struct {
	t        *testing.T
	rng      *rand.Rand
	c        *rig.Client
	out      string
	openMark string
	version  int
	rows     [][]string  // Of the latest version: what, kind, label, confidence and source.
	wrote    map[int]int // By the row's index, the meaning of the label.
}

func (u *sheetUser) name() string { return fmt.Sprint("v", u.version, ".csv") }

func (u *sheetUser) spell(meaning int) string {
	return awkwardLabels[meaning][u.rng.IntN(len(awkwardLabels[meaning]))]
}

func (u *sheetUser) saveByHand() {
	var text strings.Builder
	csv.NewWriter(&text).WriteAll(u.rows)
	rig.Equal(u.t, os.WriteFile(filepath.Join(u.out, u.name()), []byte(text.String()), 0o644), nil)
}

// save makes a call that saves the next version, and checks that.
func (u *sheetUser) save(call rig.Args) {
	call["files"] = u.name()
	u.version++
	call["save_to"] = u.name()
	u.c.Look(call)
	before := u.rows
	u.rows = maptest.ReadTable(u.t, filepath.Join(u.out, u.name()))
	rig.Equal(u.t, u.rows[0], []string{"what", "kind", "label", "confidence", "source"})
	sources := map[string]bool{}
	for i, row := range u.rows[1:] {
		rig.Equal(u.t, row[:2], before[i+1][:2])
		sources[row[4]] = true
		meaning, isWritten := u.wrote[i+1]
		rig.Equal(u.t, row[3] == "100", isWritten, row)
		rig.True(u.t, meaningOf(row[2]) >= 0 && (!isWritten || meaningOf(row[2]) == meaning), row, meaning)
	}
	rig.Equal(u.t, len(sources), len(before)-1)
}

func (u *sheetUser) finish() {
	u.save(rig.Args{
		"input_text": "x", "examples": u.name(), "label_column": "kind", "where": "kind=" + u.openMark, "columns": "what", "returns": "table",
	})
}

// edit changes the user's own column and adds a row, and then has the sheet finished again.
func (u *sheetUser) edit() {
	i := 1 + len(awkwardLabels) + u.rng.IntN(10) // The rows above keep every label in use, and those below stay open.
	u.wrote[i] = u.rng.IntN(len(awkwardLabels))
	u.rows[i][1] = u.spell(u.wrote[i])
	u.rows = append(u.rows, []string{fmt.Sprint("new row ", len(u.rows)), u.openMark, "", "", ""})
	u.saveByHand()
	u.finish()
}

// entry returns an entry of known for the row with this source.
func (u *sheetUser) entry(source string) string {
	i := slices.IndexFunc(u.rows, func(row []string) bool { return row[4] == source })
	u.wrote[i] = u.rng.IntN(len(awkwardLabels))
	return source + ": " + u.spell(u.wrote[i])
}

func (u *sheetUser) correct() {
	u.save(rig.Args{"columns": "what", "known": u.entry(u.rows[len(u.rows)-1-u.rng.IntN(10)][4])})
}

func (u *sheetUser) audit() {
	guesses := len(u.rows) - 1 - len(u.wrote)
	call := rig.Args{"files": u.name(), "columns": "what", "audit": 20}
	var known []string
	for line := range strings.Lines(u.c.Look(call).Content) {
		known = append(known, u.entry(line[:strings.LastIndex(line, ":")]))
	}
	rig.Equal(u.t, len(u.rows)-1-len(u.wrote), guesses-20) // None of them had been decided.
	call["known"] = known
	rig.Equal(u.t, u.c.Look(call).Audit.Of, guesses)
	u.save(call)
}

func TestALabelAgreesWithWhatTheUserLastWrote(t *testing.T) {
	guesser := worktest.Worker(func(x *rig.Exchange) string {
		return string(wire.Encode(rig.Args{"1": awkwardLabels[len(x.Prompt())%len(awkwardLabels)][0]}))
	})
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			u := &sheetUser{t: t, rng: rand.New(rand.NewPCG(seed, 37)), wrote: map[int]int{}, rows: [][]string{{"what", "kind"}}}
			u.c, u.out = maptest.Project(t, guesser)
			rig.Equal(t, os.MkdirAll(u.out, 0o755), nil)
			u.openMark = []string{"", "NA", "TODO"}[seed%3]
			for i := 1; i <= 130; i++ {
				u.rows = append(u.rows, []string{fmt.Sprint("row ", i), u.openMark})
				if i <= 12 {
					u.wrote[i] = i % len(awkwardLabels)
					u.rows[i][1] = u.spell(u.wrote[i])
				}
			}
			u.saveByHand()
			u.finish()
			for range 5 {
				[]func(){u.finish, u.edit, u.correct, u.audit}[u.rng.IntN(4)]()
			}
			u.finish()
		})
	}
}
