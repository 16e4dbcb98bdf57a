package mapper

// examples: a table that is labelled already, whose nearest rows go with each record.

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/nearest"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

const (
	defaultLabelColumn = "label"
	maxExampleLength   = 2000 // Characters. Every request has several examples.

	// How many examples go with a record. Among many labels, five often lack the right one.
	fewExamples  = 5
	manyExamples = 8
	manyLabels   = 20
)

// An exampleTable is the caller's table, before it is known which of its columns the worker sees.
type exampleTable struct {
	set         *records.Set
	name        string
	labelColumn string
	labels      []string // In alphabetical order.
}

// openExamples reads a table of examples, and finds its labels.
func openExamples(spec Spec, files *records.Files) (*exampleTable, fault.List) {
	file := *spec.Examples
	e := &exampleTable{name: file.Name, labelColumn: cmp.Or(spec.LabelColumn, defaultLabelColumn)}
	options := records.Options{Columns: []string{e.labelColumn}, Limit: maxVerdicts}
	if slices.ContainsFunc(files.Sources, func(f records.Source) bool { return f.Name == file.Name }) {
		options.Header = spec.Records.Header
	}
	parsed, problems := records.Parse([]textfile.File{file}, options)
	t := parsed.Sources[0].Table
	switch {
	case !textfile.HasExt(file.Name, ".csv", ".tsv") || t == nil && problems == nil:
		return nil, fault.List{"examples must be a .csv or .tsv with a header and labelled rows"}
	case t != nil && len(t.ColumnsNamed(e.labelColumn)) != 1:
		const text = "examples: “%s” needs one column “%s”; give label_column, from %s"
		return nil, fault.List{fmt.Sprintf(text, e.name, e.labelColumn, fault.JoinFirst(t.Columns, 30))}
	case problems != nil:
		return nil, problems
	}
	set, problems := parsed.Collect(nil) // Only the labels are shown, so this leaves out the rows without one.
	e.set = set

	var labels label.Set
	for _, r := range set.Records {
		labels.Add(cellOf(set, r, e.labelColumn))
	}
	e.labels = slices.Sorted(slices.Values(labels.Names()))
	if problems == nil && len(e.labels) == 0 {
		problems.Add("examples: no row of “%s” has anything in “%s”; label some first", e.name, e.labelColumn)
	}
	if problems == nil && spec.Labels == nil {
		problems = Spec{Labels: e.labels}.checkNames()
	}
	return e, problems
}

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

// An example is one labelled row, as the worker sees it.
type example struct {
	Text  string `json:"text"`
	Label string `json:"label"`
}

// examples finds the examples for each record of a set.
type examples struct {
	set         *records.Set
	labelColumn string
	columns     []string // Those that the worker sees.
	all         []example
	perRecord   int
	index       func() *nearest.Index

	// A record with a label must not be shown that label, even by an equal row. These are the texts of such records.
	labelled map[string]bool
	notes    []string
}

// examplesFor returns the examples for the records of a question.
func (e *exampleTable) examplesFor(q *question) (*examples, fault.List) {
	x := &examples{set: q.set, labelColumn: e.labelColumn, perRecord: fewExamples, labelled: map[string]bool{}}
	if len(q.labels) > manyLabels {
		x.perRecord = manyExamples
	}
	problems := x.chooseColumns(e)
	for _, label := range e.labels {
		if !q.labelSet.Has(label) {
			problems.Add("examples: “%s” has the label “%s”, which is not in labels; add it, or leave out labels", e.name, label)
		}
	}
	if problems != nil {
		return nil, problems
	}

	var texts []string
	long := 0
	for _, r := range e.set.Records {
		label := q.labelSet.Find(cellOf(e.set, r, e.labelColumn))
		text, isCut := x.textOf(e.set, r)
		if label != "" && text != "" {
			x.all = append(x.all, example{text, label})
			texts = append(texts, text)
		}
		if isCut {
			long++
		}
	}
	if long > 0 {
		x.notes = []string{fmt.Sprintf("The worker saw only the first %d characters of %d examples.", maxExampleLength, long)}
	}
	for _, r := range q.set.Records {
		if cellOf(q.set, r, e.labelColumn) != "" {
			text, _ := x.textOf(q.set, r)
			x.labelled[text] = true
		}
	}
	x.index = sync.OnceValue(func() *nearest.Index { return nearest.New(texts) }) // Once its memory has been granted.
	return x, nil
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
		isRepeat := seen[records.Key(name)]
		seen[records.Key(name)] = true
		return isRepeat || records.Key(name) == ""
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

// near returns the examples for a record, the nearest first.
func (x *examples) near(id int32) (found []example) {
	text, _ := x.textOf(x.set, x.set.Records[id])
	isOwn := func(i int) bool { return x.all[i].Text == text && x.labelled[text] }
	for _, i := range x.index().Find(text, x.perRecord, isOwn) {
		found = append(found, x.all[i])
	}
	return found
}

// show returns the part of a prompt with the examples for some records.
func (x *examples) show(ids records.Piece) []string {
	var lines []string
	for _, id := range ids {
		for _, e := range x.near(id) {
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

// objection returns the label that most of a record's examples have, if that is not the worker's.
func (x *examples) objection(id int32, label string) string {
	votes := map[string]int{}
	for _, e := range x.near(id) {
		votes[e.Label]++
		if e.Label != label && 2*votes[e.Label] > min(x.perRecord, len(x.all)) {
			return e.Label
		}
	}
	return ""
}

// digest stands for all the examples.
func (x *examples) digest() string {
	sum := sha256.Sum256(wire.Encode(x.all))
	return hex.EncodeToString(sum[:12])
}

func (x *examples) memory() (size int) {
	for _, e := range x.all {
		size += len(e.Text) * (1 + nearest.BytesPerByte)
	}
	return size
}
