package table

// A look: a call that corrects, counts or lists the rows of a saved table, and sends nothing.

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

const (
	maxRows   = 8_000_000
	maxValues = 200  // Of the column to count by.
	maxLabels = 1000 // Several steps may each add their own.
)

// A Query is what a look asks for.
type Query struct {
	Records     records.Options // Its Sample is for the rows that are listed.
	Returns     string          // counts, lines, labels or table.
	Labels      []string        // Those that Known may give, beside the table's.
	LabelColumn string
	Known       []string
	By          string
	Audit       int // How many rows to check, or 0.
	Review      int // The most entries in Unsure.
	SaveTo      string
}

// A Look is the answer to a Query.
type Look struct {
	Summary
	Reference Reference
	Notes     []string
	ToLabel   []string // The places that an audit has drawn, if the caller has yet to label them.

	query       Query
	set         *records.Set
	in          *Input
	labels      labelSet
	corrections map[records.Record]string
	drawn       []records.Record // For an audit.
	writer      *Writer
}

// NewLook answers a query about saved tables, or returns every reason that it cannot.
func NewLook(q Query, files []textfile.File) (*Look, fault.List) {
	l := &Look{query: q}
	steps := []func() fault.List{
		func() fault.List { return l.open(files) },
		l.findCorrections,
		l.audit,
		l.correctEqualRows,
		l.count,
		l.countBy,
		l.prepareTable,
	}
	for _, step := range steps {
		if problems := step(); problems != nil {
			return nil, problems
		}
	}
	if l.ToLabel == nil { // Its entries would give away labels.
		l.listDoubts()
	}
	l.Reference.Columns = l.set.Columns()
	return l, nil
}

// open takes the rows that the query picks.
func (l *Look) open(files []textfile.File) (problems fault.List) {
	q := l.query
	options := q.Records
	options.Sample = 0
	options.KeepBlank = true
	options.Limit = maxRows
	l.set, problems = records.Open(files, options)
	if problems != nil {
		return problems
	}
	l.in = Inspect(l.set, true, options.Columns != nil)
	onlyLists := q.Returns == "lines" && q.Known == nil && q.By == "" && q.Audit == 0
	if why := l.in.whyNotSaved(!onlyLists); why != "" {
		problems.Add("input_text is required, since %s", why)
		return problems
	}
	return l.set.Collect()
}

// findCorrections finds the labels that the query is about, and the rows that it names in Known.
func (l *Look) findCorrections() (problems fault.List) {
	q := l.query
	l.labels = newLabelSet(q.Labels)
	for i, own := range l.in.own {
		for _, column := range own.labels {
			l.in.addValues(l.labels, i, column)
		}
	}
	byPlace, problems := parseKnown(q.Known, l.labels)
	if problems != nil {
		return problems
	}
	given := newLabelSet(slices.AppendSeq(slices.Clone(q.Labels), maps.Values(byPlace)))
	problems = l.in.ChooseLabels(q.LabelColumn, slices.Collect(maps.Values(given)), q.Known != nil)
	if problems != nil {
		return problems
	}

	if slices.ContainsFunc(l.in.own, func(own ownColumns) bool { return len(own.labels) > 1 }) {
		problems = l.keepToChosenLabels()
	}
	if problems == nil {
		l.corrections, problems = l.in.findPlaces(byPlace)
	}
	return problems
}

// keepToChosenLabels leaves out the labels of a table's other questions.
func (l *Look) keepToChosenLabels() fault.List {
	l.labels = newLabelSet(l.query.Labels)
	for i, own := range l.in.own {
		if own.chosen != none {
			l.in.addValues(l.labels, i, own.chosen)
			l.Reference.LabelColumn = l.set.Sources[i].Table.Columns[own.chosen]
		}
	}
	if l.query.LabelColumn == "" {
		l.note("The table has several label columns, and this is about %s. Give label_column for another.",
			l.Reference.LabelColumn)
	}
	_, problems := parseKnown(l.query.Known, l.labels)
	return problems
}

// likeness is the same for rows that a map took for equal. Those look the same, and got the same
// verdict. The second matters where a look shows fewer columns than the worker saw.
func (l *Look) likeness(row Row) uint64 {
	type all struct {
		text, label string
		confidence  int
	}
	return maphash.Comparable(l.in.seed, all{l.set.Shown(row.Record), row.Label, row.Confidence})
}

// correctEqualRows extends each correction to the rows that are equal to its own.
func (l *Look) correctEqualRows() fault.List {
	if l.corrections == nil {
		return nil
	}
	named := len(l.corrections)
	byLikeness := map[uint64]string{}
	confidences := map[int]bool{} // Looking at these first spares most rows the rest.
	for row := range l.corrected {
		earlier := l.in.Earlier(row.Record)
		likeness := l.likeness(earlier)
		byLikeness[likeness] = cmp.Or(byLikeness[likeness], row.Label)
		confidences[earlier.Confidence] = true
	}
	for r := range l.set.All {
		earlier := l.in.Earlier(r)
		if !confidences[earlier.Confidence] || l.corrections[r] != "" {
			continue
		}
		if label := byLikeness[l.likeness(earlier)]; label != "" {
			l.corrections[r] = label
		}
	}
	if equal := len(l.corrections) - named; equal > 0 {
		l.note("Corrected too, as they are equal to a row in known: %d rows.", equal)
	}
	return nil
}

// row returns a record with its label, once that has been corrected.
func (l *Look) row(r records.Record) Row {
	if label := l.corrections[r]; label != "" {
		return Row{Record: r, Label: label, Confidence: Decided}
	}
	row := l.in.Earlier(r)
	row.Label = l.labels.find(row.Label)
	return row
}

// labelled yields the picked rows that have a label.
func (l *Look) labelled(yield func(Row) bool) {
	for _, r := range l.set.Records {
		if row := l.row(r); row.Label != "" && !yield(row) {
			return
		}
	}
}

// corrected yields the rows that the query changes.
func (l *Look) corrected(yield func(Row) bool) {
	inOrder := func(a, b records.Record) int { return int(cmp.Or(a.Source-b.Source, a.Start-b.Start)) }
	for _, r := range slices.SortedFunc(maps.Keys(l.corrections), inOrder) {
		if !yield(l.row(r)) {
			return
		}
	}
}

func (l *Look) count() (problems fault.List) {
	if len(l.labels) > maxLabels {
		problems.Add("files: the table has %d different labels, over the limit of %d", len(l.labels), maxLabels)
		return problems
	}
	l.Counts = map[string]int{}
	always := l.labels // These are counted even if no row has them.
	if l.query.Records.Where != nil {
		always = newLabelSet(l.query.Labels)
	}
	for _, label := range always {
		l.Counts[label] = 0
	}
	unlabelled := len(l.set.Records)
	for row := range l.labelled {
		l.Counts[row.Label]++
		unlabelled--
		if l.Reference.Place == "" {
			l.Reference.Place = l.in.Place(row.Record)
		}
	}
	if unlabelled > 0 && l.in.whyNotSaved(true) == "" {
		l.note("Not counted, as they have no label: %d rows.", unlabelled)
	}
	return nil
}

// countBy counts the labels for each value of a column.
func (l *Look) countBy() (problems fault.List) {
	if l.query.By == "" {
		return nil
	}
	columns := make([]int, len(l.set.Sources))
	for i, source := range l.set.Sources {
		if source.Table == nil {
			continue
		}
		named := source.Table.ColumnsNamed(l.query.By)
		if len(named) != 1 {
			const text = "by must be the name of one column of “%s”, which has %s"
			problems.Add(text, source.Name, fault.JoinFirst(source.Table.Columns, 30))
			return problems
		}
		columns[i] = named[0]
	}
	l.By = map[string]map[string]int{}
	values := labelSet{}
	for row := range l.labelled {
		value := values.add(l.set.Value(row.Record, columns[row.Source]))
		if l.By[value] == nil {
			l.By[value] = map[string]int{}
		}
		l.By[value][row.Label]++
		if len(l.By) > maxValues {
			problems.Add("by: “%s” has over %d different values; choose another column, or give where", l.query.By, maxValues)
			return problems
		}
	}
	return nil
}

func (l *Look) prepareTable() (problems fault.List) {
	if l.query.Returns == "table" {
		onlyShown := l.query.SaveTo == "" && l.query.Records.Columns != nil
		l.writer, problems = l.in.NewWriter(Layout{HasLabels: true, SaveTo: l.query.SaveTo, OnlyShown: onlyShown})
		if onlyShown {
			l.note("content has only the columns that were named. Give save_to for the whole table.")
		}
	}
	return problems
}

// listDoubts lists the doubtful rows, the least sure first, and equal rows once.
func (l *Look) listDoubts() {
	var byConfidence [Sure][]Row
	seen := map[uint64]bool{}
	for row := range l.labelled {
		if !row.Doubtful() {
			continue
		}
		likeness := l.likeness(row)
		if seen[likeness] {
			continue
		}
		seen[likeness] = true
		if some := &byConfidence[row.Confidence]; len(*some) <= l.query.Review {
			*some = append(*some, row)
		}
	}
	doubts := slices.Concat(byConfidence[:]...)
	if len(doubts) > 0 {
		l.Reference.Place = l.in.Place(doubts[0].Record)
	}
	l.note("%s", l.ListUnsure(len(seen), l.query.Review, func(i int) string { return l.in.Doubt(doubts[i], "") }))
}

// Name returns the name of the first table's file, without its folder.
func (l *Look) Name() string { return path.Base(l.set.Sources[0].Path) }

// Memory returns about how many bytes the look holds, beside those of its files.
func (l *Look) Memory() int { return 24*len(l.set.Records) + 64*len(l.corrections) }

func (l *Look) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); text != "" {
		l.Notes = append(l.Notes, text)
	}
}

// Write writes the look's content. With restore, a table gets its credentials back.
func (l *Look) Write(w io.Writer, restore bool) {
	switch {
	case l.ToLabel != nil:
		l.list(w, l.drawn)
	case l.query.Returns == "counts":
		l.in.WriteSome(w, l.labelled, slices.Sorted(maps.Keys(l.Counts)), l.in.Place)
	case l.query.Returns == "table":
		l.writer.Write(w, l.corrected, restore)
	default:
		l.list(w, records.Draw(slices.Values(l.set.Records), l.query.Records.Sample, 0))
	}
}

// list writes a line for each of some rows, with its label or its text.
func (l *Look) list(w io.Writer, rows []records.Record) {
	for _, r := range rows {
		text := l.row(r).Label
		if l.query.Returns == "lines" || l.ToLabel != nil {
			text = strings.Join(strings.Fields(l.set.Shown(r)), " ")
		}
		fmt.Fprintf(w, "%s:%s\n", l.in.Place(r), text)
	}
}
