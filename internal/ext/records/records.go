// Package records splits text into records, and groups records into pieces. A record
// is what gets one result: a line, a row, a paragraph, an item, a file, or whatever
// starts at a pattern. A piece is the records of one request.
//
// Parse understands the files, and Collect takes their records. The package touches neither the disk nor a model.
package records

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// Options say what a record is, and which ones are wanted.
type Options struct {
	Record  string // "line" or "", "paragraph", "file", or a pattern that starts with ^.
	Header  *int   // The line of a table's header, 0 for none, or nil to have it found.
	Columns []string
	Where   []string
	Match   string // A regular expression that a record must have, or "".
	Sample  int    // 0 takes all.
	Limit   int    // On the records and fragments that are taken.

	KeepBlank bool // Take the rows of which only blanks are shown too.
	Items     bool // The records of a JSON array are its items.
	Fragments bool // A long record may be spread over pieces.
	KeepLines bool // But none of its lines may.
	NoTables  bool // A .csv is text like any other.
	RawRows   bool // Every line of a table belongs to a row, which is shown as it stands.

	// Split, if not nil, finds the records of a source that is no table, from its lines.
	Split func(*Files, iter.Seq[Record]) iter.Seq[Record]
}

// Unit returns Record as "line", "paragraph" or "file", if it is one of those.
func (o Options) Unit() string { return cmp.Or(strings.ToLower(strings.TrimSpace(o.Record)), "line") }

// A Record is a stretch of one source. There can be millions, so it is small.
type Record struct {
	Source     int32
	Line       int32 // The line on which it starts, and by which it is known.
	Start, End int32 // In the source's text, without the last line ending.
	Boundary   Boundary
}

// Compare orders records as their files have them.
func Compare(a, b Record) int { return int(cmp.Or(a.Source-b.Source, a.Start-b.Start)) }

// A Source is a file, and how it was understood.
type Source struct {
	textfile.File
	Table *csv.Table // If its records are rows.
}

// Files are some files as they were understood, before any of their records is taken. They do not change.
type Files struct {
	Sources []Source

	options    Options
	conditions []condition
	pattern    *regexp.Regexp // For the first line of a record.
	match      *regexp.Regexp
	places     map[string][]string // Those that Parse noted, as in findings.
}

// A Set is the records that were taken from some files, in order. A record's index is its id.
type Set struct {
	*Files
	Records []Record
	Total   int // How many there are to draw a sample from.
	Notes   []string

	views []csv.View // By source.
}

// Memory returns about how many bytes the set holds, beside those of its files.
func (s *Set) Memory() int { return 24 * len(s.Records) }

// IsWhole reports whether all the records were wanted, and not only some rows or a sample.
func (s *Set) IsWhole() bool { return s.conditions == nil && s.match == nil && s.options.Sample == 0 }

// findings are what is wrong with some files, and what is worth a note.
type findings struct {
	problems fault.List
	noted    map[string][]string // Some places, by the format of their note.
}

func newFindings() *findings { return &findings{noted: map[string][]string{}} }

// note adds a place to the note with this format.
func (f *findings) note(format, place string) { f.noted[format] = append(f.noted[format], place) }

// A parser works out how some files are made.
type parser struct {
	*Files
	*findings
}

// Parse finds how files are made, or returns the reasons that it cannot. Beside those, it
// returns as much as it understood. The records are then taken by Collect.
func Parse(files []textfile.File, options Options) (*Files, fault.List) {
	p := parser{&Files{options: options}, newFindings()}
	p.conditions, p.problems = parseConditions(options.Where)
	p.parseRecordOption()
	p.parseMatch()
	for i, f := range files {
		p.Sources = append(p.Sources, Source{File: f})
		if i > 0 && files[i-1].Name == f.Name {
			p.Sources[i].Table = p.Sources[i-1].Table
		} else if p.options.Record == "line" && !options.NoTables && csv.IsName(f.Name) {
			table, problems := csv.Find(csv.File{
				Name: f.Name, Text: f.Text, First: f.First, Top: f.Top,
				Header: options.Header, Columns: options.Columns, AllLines: options.RawRows,
			}, p.note)
			p.Sources[i].Table = table
			p.problems = append(p.problems, problems...)
		}
		if t := p.Sources[i].Table; t != nil && f.QuoteLine > 0 && t.StartsInsideCell(f.Text) {
			const text = "files: “%s” starts inside a quoted cell of the row at line %d; start the range at that line"
			p.problems.Add(text, f.Place(), f.QuoteLine)
		}
	}
	if p.problems == nil {
		p.checkColumns()
		p.checkConditions()
	}
	p.places = p.noted
	return p.Files, p.problems
}

// All returns every record, whether or not it is wanted. What is wrong with any is left for Collect to say.
func (s *Files) All(yield func(Record) bool) {
	for i := range s.Sources {
		for r := range s.split(i, newFindings()) {
			if !yield(r) {
				return
			}
		}
	}
}

// parseRecordOption settles what a record is.
func (s parser) parseRecordOption() {
	given := s.options.Record
	s.options.Record = s.options.Unit()
	switch s.options.Record {
	case "line", "paragraph", "file":
		return
	}
	var err error
	s.pattern, err = regexp.Compile(given)
	if !strings.HasPrefix(given, "^") {
		s.problems.Add(`record must be line, paragraph, file, or a regular expression that starts with ^, as in ^\d{4}-`)
	} else if err != nil {
		s.problems.Add("record is no regular expression of RE2, which has no look-ahead (%v): correct it", err)
	}
}

// parseMatch compiles match so that ^ and $ are the ends of a line.
func (s parser) parseMatch() {
	if s.options.Match == "" {
		return
	}
	var err error
	s.match, err = regexp.Compile("(?m)" + s.options.Match)
	if err != nil {
		s.problems.Add("match is no regular expression of RE2, which has no look-ahead (%v): correct it", err)
	}
}

// split returns the records of source i.
func (s *Files) split(i int, found *findings) iter.Seq[Record] {
	source := s.Sources[i]
	lines := source.lines(i)
	switch {
	case source.Table != nil:
		return s.Rows(i)
	case s.options.Split != nil:
		return s.options.Split(s, lines)
	case s.pattern != nil:
		return Group(lines, func(r Record, _ bool) bool { return s.pattern.MatchString(s.Text(r)) })
	case s.options.Record == "file":
		return Group(lines, func(Record, bool) bool { return false })
	case s.options.Record == "paragraph":
		return Group(lines, func(_ Record, afterBlank bool) bool { return afterBlank })
	case s.options.Items && textfile.HasExt(source.Name, ".json"):
		return parser{s, found}.items(i)
	}
	return lines
}

// Pattern returns what matches the first line of a record, or nil.
func (s *Files) Pattern() *regexp.Regexp { return s.pattern }

// Match returns what a record must have to be wanted, or nil.
func (s *Files) Match() *regexp.Regexp { return s.match }

// Lines returns those lines of a record that are not blank.
func (s *Files) Lines(r Record) iter.Seq[Record] { return linesOf(s.Text(r), r) }

// Rows returns all the rows of source i, whether or not they are wanted.
func (s *Files) Rows(i int) iter.Seq[Record] {
	source := s.Sources[i]
	return func(yield func(Record) bool) {
		for row := range source.Table.Rows(source.Text, max(source.First, 1)) {
			if !yield(Record{Source: int32(i), Line: row.Line, Start: row.Start, End: row.End}) {
				return
			}
		}
	}
}

// Text returns a record as its file has it.
func (s *Files) Text(r Record) string { return s.Sources[r.Source].Text[r.Start:r.End] }

// Shown returns what the worker may see of a record.
func (s *Set) Shown(r Record) string {
	if view := s.views[r.Source]; view.Table != nil && !s.options.RawRows {
		return view.Show(s.Text(r))
	}
	return s.Text(r)
}

// ShownCells returns the cells that the worker may see of a row, or else the record's text as one cell.
func (s *Set) ShownCells(r Record) []string {
	if view := s.views[r.Source]; view.Table != nil {
		return view.ShownCells(s.Text(r))
	}
	return []string{s.Text(r)}
}

// Value returns the text that was meant by one cell of a row.
func (s *Files) Value(row Record, column int) string {
	cell := s.Sources[row.Source].Table.Cell(s.Text(row), column)
	return strings.TrimSpace(csv.UnescapeFormula(cell))
}

// Name returns the name of a record's file.
func (s *Files) Name(r Record) string { return s.Sources[r.Source].Name }

// Place names a record, as path:line.
func (s *Files) Place(r Record) string { return s.Name(r) + ":" + strconv.Itoa(int(r.Line)) }

func (s *Files) lastLine(r Record) int32 { return r.Line + int32(strings.Count(s.Text(r), "\n")) }

// Range names the lines from one record to another, in the form that the argument files takes.
func (s *Files) Range(first, last Record) string {
	if s.Name(first) != s.Name(last) {
		return s.Range(first, first) + " to " + s.Range(last, last)
	}
	return fmt.Sprintf("%s-%d", s.Place(first), s.lastLine(last))
}

// Adjacent reports whether no other record lies between two.
func (s *Files) Adjacent(first, second Record) bool {
	if first.Source != second.Source {
		return false
	}
	return s.Sources[first.Source].isBlank(s.Sources[first.Source].Text[first.End:second.Start])
}
