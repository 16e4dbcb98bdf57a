package classify

// examples: finding the labelled rows that go with each record, and what they say of its label.

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/classify/nearest"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

const (
	maxExampleLength = 2000 // Characters. Every request has several examples.

	// How many examples go with a record. Among many labels, five often lack the right one.
	fewExamples  = 5
	manyExamples = 8
	manyLabels   = 10
)

// cellOf returns the text in a named column of a record, or "" if it has no such column.
func cellOf(set *records.Set, r records.Record, name string) string {
	t := set.Sources[r.Source].Table
	if t == nil {
		return ""
	}
	columns := t.ColumnsNamed(name)
	if columns == nil {
		return ""
	}
	return set.Value(r, columns[0])
}

// An example is a labelled text, as the worker sees it.
type example struct {
	Text  string `json:"text"`
	Label string `json:"label"`

	rival string // Another label that rows with this text have, or "".
}

// examples finds the examples for each record of a set.
type examples struct {
	set       *records.Set
	columns   []string  // Those that the worker sees.
	all       []example // Each text once.
	byText    map[string]int
	digest    string // It stands for all the examples.
	perRecord int
	index     func() *nearest.Index

	// A record with a label must not be shown that label, even by an equal row. These are the texts of such records.
	labelled map[string]bool
	notes    []string
}

// examplesFor returns the examples for the records of a sheet.
func (e *exampleTable) examplesFor(sheet *table.Sheet) (*examples, fault.List) {
	x := &examples{set: sheet.Set, perRecord: fewExamples, labelled: map[string]bool{}}
	if len(e.labels) >= manyLabels {
		x.perRecord = manyExamples
	}
	if problems := x.chooseColumns(e); problems != nil {
		return nil, problems
	}

	var rows []example
	long := 0
	for _, row := range e.rows {
		text, isCut := x.textOf(e.set, row.Record)
		if text != "" {
			rows = append(rows, example{Text: text, Label: row.Label})
		}
		if isCut {
			long++
		}
	}
	if long > 0 {
		x.note("The worker saw only the first %d characters of %d examples.", maxExampleLength, long)
	}
	sum := sha256.Sum256(wire.Encode(rows))
	x.digest = hex.EncodeToString(sum[:12])
	x.joinEqual(rows)
	if !sheet.IsFinishing() {
		x.findLabelled(e.labelColumn)
	}
	if len(x.labelled) > 0 && x.set.IsWhole() {
		x.note("The labels are the worker's own, also for rows that have one in “%s”. "+
			`To keep those and label only the rest, give "where":["%[1]s="].`, e.labelColumn)
	}
	if count, first := sheet.Overruled(); count > 0 {
		const text = "Rows whose label gives way to the user's in “%s”: %d. The first is %s, now “%s”."
		x.note(text, e.labelColumn, count, sheet.Place(first.Record), fault.Excerpt(first.Label, 40))
	}
	x.index = sync.OnceValue(func() *nearest.Index { // Once its memory has been granted.
		var texts []string
		for _, one := range x.all {
			texts = append(texts, one.Text)
		}
		return nearest.New(texts)
	})
	return x, nil
}

func (x *examples) note(format string, args ...any) {
	x.notes = append(x.notes, fmt.Sprintf(format, args...))
}

// joinEqual makes one example of the rows that have the same text, with their commonest label.
func (x *examples) joinEqual(rows []example) {
	x.byText = map[string]int{}
	votes := map[example]int{}
	for _, row := range rows {
		votes[row]++
		i, seen := x.byText[row.Text]
		if !seen {
			x.byText[row.Text] = len(x.all)
			x.all = append(x.all, row)
			continue
		}
		switch leader := x.all[i].Label; {
		case votes[row] > votes[example{Text: row.Text, Label: leader}] && row.Label != leader:
			x.all[i] = example{Text: row.Text, Label: row.Label, rival: leader}
		case row.Label != leader:
			x.all[i].rival = row.Label
		}
	}
}

// findLabelled finds the records on which the worker is being tried, since they have a label already.
func (x *examples) findLabelled(column string) {
	for _, r := range x.set.Records {
		if !label.IsBlank(cellOf(x.set, r, column)) {
			text, _ := x.textOf(x.set, r)
			x.labelled[text] = true
		}
	}
}

// chooseColumns takes the columns that the worker sees of the records. For plain text, it takes the examples' text.
func (x *examples) chooseColumns(e *exampleTable) (problems fault.List) {
	t := e.set.Sources[0].Table
	for i, source := range x.set.Sources {
		if source.Table != nil {
			x.columns = append(x.columns, x.set.View(i).ShownColumns()...)
		}
	}
	seen := map[string]bool{}
	x.columns = slices.DeleteFunc(x.columns, func(name string) bool {
		isRepeat := seen[csv.Key(name)]
		seen[csv.Key(name)] = true
		return isRepeat || csv.Key(name) == ""
	})
	if len(x.columns) == 0 {
		x.columns = []string{"text"}
		if len(t.Columns) == 2 {
			x.columns = []string{t.Columns[1-t.ColumnsNamed(e.labelColumn)[0]]}
		}
	}
	for _, name := range x.columns {
		if t.ColumnsNamed(name) == nil {
			const text = "examples: “%s” has %s, and lacks “%s”, which the worker is to see; " +
				"rename a column, or give the ones that both have in columns"
			problems.Add(text, e.name, fault.JoinFirst(t.Columns, 30), name)
		}
	}
	return problems
}

// textOf returns the chosen columns of a record on one line, and whether that had to be cut.
func (x *examples) textOf(set *records.Set, r records.Record) (text string, isCut bool) {
	text = set.Text(r)
	if set.Sources[r.Source].Table != nil {
		var cells []string
		for _, name := range x.columns {
			cells = append(cells, cellOf(set, r, name))
		}
		text = strings.Join(slices.DeleteFunc(cells, func(cell string) bool { return cell == "" }), ", ")
	}
	return fault.Excerpt(text, maxExampleLength), utf8.RuneCountInString(text) > maxExampleLength
}

// near returns up to n examples for a text, the nearest first. None gives away the label of a text in the request.
func (x *examples) near(text string, n int, request ...string) (found []example) {
	isAnswer := func(i int) bool { return x.labelled[x.all[i].Text] && slices.Contains(request, x.all[i].Text) }
	for _, i := range x.index().Find(text, n, isAnswer) {
		found = append(found, x.all[i])
	}
	return found
}

// show returns the part of a prompt with the examples for a piece, or nil if there are none.
func (x *examples) show(p mapper.Piece) []string {
	if x == nil || x.perRecord>>p.Trims == 0 { // In a map without examples, x is nil.
		return nil
	}
	var texts, lines []string
	for _, id := range p.IDs {
		text, _ := x.textOf(x.set, x.set.Records[id])
		texts = append(texts, text)
	}
	for _, text := range texts {
		for _, e := range x.near(text, x.perRecord>>p.Trims, texts...) {
			if line := string(wire.Encode(e.Text)) + " => " + e.Label; !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	if lines == nil {
		return nil
	}
	return fence.Block("Similar records, each with its right label", strings.Join(lines, "\n"))
}

// objection returns why the examples cast doubt on the label that the worker gave a record, or "".
func (x *examples) objection(r records.Record, given string) string {
	text, _ := x.textOf(x.set, r)
	if i, isExample := x.byText[text]; isExample && !x.labelled[text] {
		switch equal := x.all[i]; {
		case equal.rival != "":
			return "equal examples say " + equal.Label + " and " + equal.rival
		case equal.Label != given:
			return "an equal example says " + equal.Label
		}
	}
	near := x.near(text, x.perRecord, text)
	votes := map[string]int{}
	for _, e := range near {
		votes[e.Label]++
		if e.Label != given && 2*votes[e.Label] > len(near) {
			return "its examples say " + e.Label
		}
	}
	return ""
}

func (x *examples) memory() (size int) {
	for _, e := range x.all {
		size += len(e.Text) * (1 + nearest.BytesPerByte)
	}
	return size
}
