package classify

import (
	"fmt"
	"slices"

	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/table"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// examples: reading the table of rows that are labelled already.

const defaultLabelColumn = "label"

// wordsForNothing often mark the rows that have no label yet. But each can be a label too, as NA is for North America.
var wordsForNothing = label.NewSet("NA", "N/A", "#N/A", "NaN", "null", "TODO", "TBD", "?")

// An exampleTable is the caller's table, before it is known which of its columns the worker sees.
type exampleTable struct {
	set         *records.Set
	name        string
	labelColumn string
	rows        []table.Row // Those that are examples, each with its label as labels spells it.
	labels      []string    // The caller's or, in alphabetical order, those of the rows.
}

// openExamples reads the table of examples for some files, which are labelled for a purpose.
func openExamples(spec mapper.Spec, files *records.Files, p table.Purpose) (*exampleTable, fault.List) {
	e := &exampleTable{name: spec.Examples.Name, labelColumn: p.UsersColumn, labels: spec.Labels}
	isInput := slices.ContainsFunc(files.Sources, func(f records.Source) bool { return f.Name == e.name })
	options := records.Options{Columns: []string{e.labelColumn}, Limit: mapper.MaxVerdicts}
	if isInput {
		options.Header = spec.Records.Header
	}
	sheet, problems := e.collect(*spec.Examples, options)
	if problems != nil {
		return nil, problems
	}
	e.set = sheet.Set

	labels := label.NewSet(spec.Labels...)
	excluded := files.Compared(e.labelColumn, "!=")
	isOpen := func(name string) bool {
		if excluded != nil && excluded.Has(name) && wordsForNothing.Has(name) && !labels.Has(name) {
			return true
		}
		// In another table, the same word may be a real label. Then the caller names it.
		return p.OpenWords != nil && p.OpenWords.Has(name) && (isInput || !labels.Has(name))
	}
	for _, r := range e.set.Records {
		row := sheet.Read(r)
		switch {
		case label.IsBlank(row.Label) || row.Doubtful() || isOpen(row.Label):
			continue
		case spec.Labels != nil && !labels.Has(row.Label):
			return nil, e.refuse(row, "a label that is not in labels", "add it, or leave out labels")
		case spec.Labels == nil && wordsForNothing.Has(row.Label):
			fix := fmt.Sprintf("if so, add “%s=%s” to where, and if not, give labels", e.labelColumn, row.Label)
			return nil, e.refuse(row, "a word that may mark open rows", fix)
		case !labels.Has(row.Label) && isUnfitName(row.Label):
			return nil, e.refuse(row, "a text that is too long for a label", "shorten it, or give another label_column")
		}
		row.Label = labels.Add(row.Label)
		e.rows = append(e.rows, row)
	}
	if spec.Labels == nil {
		e.labels = slices.Sorted(slices.Values(labels.Names()))
	}
	return e, e.checkLabels()
}

// collect takes the rows of the file that have something in the column of labels.
func (e *exampleTable) collect(file textfile.File, options records.Options) (*table.Sheet, fault.List) {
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
	return table.Inspect(parsed).Collect(table.Purpose{UsesOwnColumns: true, LabelColumn: e.labelColumn, AnyColumn: true})
}

func (e *exampleTable) checkLabels() (problems fault.List) {
	switch n := len(e.labels); {
	case e.rows == nil:
		const text = "examples: no row of “%s” has a label in “%s” that is neither open nor doubtful; label some first"
		problems.Add(text, e.name, e.labelColumn)
	case n == 1:
		return e.refuse(e.rows[0], "only one label", "label some rows of each kind, or give labels")
	case n > maxLabels:
		what := fmt.Sprintf("%d different labels, over the limit of %d", n, maxLabels)
		return e.refuse(e.rows[len(e.rows)-1], what, "join some, or give another label_column")
	}
	return problems
}

// refuse says what is wrong with the column of labels, by one of its cells.
func (e *exampleTable) refuse(row table.Row, what, fix string) (problems fault.List) {
	const text = "examples: the column “%s” of “%s” has %s (“%s” in line %d); %s"
	problems.Add(text, e.labelColumn, e.name, what, fault.Excerpt(row.Label, 40), row.Line, fix)
	return problems
}
