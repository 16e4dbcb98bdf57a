// Package records turns text into records, and records into pieces. A record is
// what gets one verdict: a line, a row, a paragraph, an item, a file, or whatever
// starts at a pattern. A piece is the records of one request.
//
// It touches neither the disk nor a model.
package records

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"strings"

	"thinking-agent-mcp/internal/fault"
)

// A File is the text of a file, or of a range of its lines, as package files reads it.
type File struct {
	Name        string
	Path        string
	Text        string
	First, Last int    // The range; or both 0, for the whole file.
	Top         string // Of a range: the file's first lines.
	BOM         bool
	Stray       int
}

// Options say what a record is, and which ones are wanted.
type Options struct {
	Record  string // "line" or "", "paragraph", "file", or a pattern that starts with ^.
	Header  *int   // The line of a table's header, 0 for none, or nil to have it found.
	Columns []string
	Where   []string
	Sample  int // 0 takes all.
	Limit   int // On the records that are taken.

	Hidden    []string // Columns that are not to be shown, if a table has them.
	Items     bool     // The records of a JSON array are its items.
	Fragments bool     // A long record may be spread over pieces.
	Prose     bool     // All the text is wanted, in paragraphs and whole code blocks.
}

// A Record is a stretch of one source. There can be millions, so it is small.
type Record struct {
	Source     int32
	Line       int32 // That on which it starts, and by which it is known.
	Start, End int32 // In the source's text, without the last line ending.
	Seam       Seam
}

// A Source is a File, and how it was understood.
type Source struct {
	File
	Table *Table // If its records are rows.
}

// A Set is the records of some files, in order. A record's index is its id.
type Set struct {
	Sources []Source
	Records []Record
	Total   int // How many there are to draw a sample from.
	Notes   []string

	options Options
	pattern *regexp.Regexp
	remarks map[string][]string // What will become Notes: some places, by what is to be said of them.
}

// New finds the records of files, or says why they cannot be had.
func New(files []File, options Options) (*Set, fault.List) {
	s := &Set{options: options, remarks: map[string][]string{}}
	faults := s.checkRecord()
	conditions, badConditions := parseConditions(options.Where)
	faults = append(faults, badConditions...)
	if faults != nil {
		return nil, faults
	}
	for _, f := range files {
		if !strings.Contains(f.Text, "\n") && strings.Contains(strings.TrimSpace(f.Text), "\r") {
			faults.Add("files: “%s” ends its lines with CR alone; save it with LF or CRLF", f.Name)
			return nil, faults
		}
		source := Source{File: f}
		if n := len(s.Sources); n > 0 && s.Sources[n-1].Name == f.Name {
			source.Table = s.Sources[n-1].Table
		} else if s.byLine() && f.hasExtension(".csv", ".tsv") {
			source.Table = s.newTable(f, &faults)
		}
		s.Sources = append(s.Sources, source)
	}
	faults = append(faults, s.checkColumns(conditions)...)
	if faults != nil {
		return nil, faults
	}
	faults = s.collect(conditions)
	s.writeNotes()
	return s, faults
}

func (s *Set) byLine() bool { return s.options.Record == "line" }

// checkRecord settles what a record is.
func (s *Set) checkRecord() (faults fault.List) {
	given := s.options.Record
	s.options.Record = cmp.Or(strings.ToLower(strings.TrimSpace(given)), "line")
	switch s.options.Record {
	case "line", "paragraph", "file":
		return nil
	}
	var err error
	s.pattern, err = regexp.Compile(given)
	if !strings.HasPrefix(given, "^") {
		faults.Add(`record must be line, paragraph, file, or a regular expression that starts with ^, as in ^\d{4}-`)
	} else if err != nil {
		faults.Add("record is no regular expression of RE2, which has no look-ahead (%v): correct it", err)
	}
	return faults
}

// collect goes through all the records, and takes those that are wanted.
func (s *Set) collect(conditions []condition) (faults fault.List) {
	draw := newDraw(s.options.Sample)
	matched := false
	for i, source := range s.Sources {
		for r := range s.split(i, &faults) {
			matched = matched || s.pattern == nil || s.pattern.MatchString(firstLine(s.Text(r)))
			if source.Table != nil && !s.options.Prose && source.Table.mayBeStray(s.Text(r)) {
				s.remark(quoteRemark, s.Place(r))
			}
			if conditions != nil && !s.meets(source.Table, r, conditions) {
				continue
			}
			s.Total++
			s.Records = draw.offer(s.Records, r, s.Total)
			if len(s.Records) > s.options.Limit {
				const cure = "give sample for an estimate, or name fewer files or a range of lines"
				faults.Add("the files have over %d records, the limit for one map: %s", s.options.Limit, cure)
				return faults
			}
		}
	}
	if s.pattern != nil && !matched {
		faults.Add("record matches no line: give a pattern for the start of each record's first line, or leave it out")
	}
	if conditions != nil && s.Total == 0 {
		faults.Add("where picks no row: %s", s.someValues(conditions))
	}
	draw.sort(s.Records)
	if s.options.Fragments {
		s.Records = s.fragments()
	}
	return faults
}

// split returns the records of one source.
func (s *Set) split(i int, faults *fault.List) iter.Seq[Record] {
	source := s.Sources[i]
	lines := source.lines(i)
	switch {
	case source.Table != nil:
		return s.Rows(i)
	case s.pattern != nil:
		return group(lines, func(r Record, _ bool) bool { return s.pattern.MatchString(s.Text(r)) })
	case s.options.Record == "file":
		return group(lines, func(Record, bool) bool { return false })
	case s.options.Prose:
		return s.blocks(lines)
	case s.options.Record == "paragraph":
		return group(lines, func(_ Record, afterBlank bool) bool { return afterBlank })
	case s.options.Items && source.IsJSON():
		return s.items(i, faults)
	}
	return lines
}

// Text returns a record as its file has it.
func (s *Set) Text(r Record) string { return s.Sources[r.Source].Text[r.Start:r.End] }

// Shown returns what the worker may see of a record.
func (s *Set) Shown(r Record) string {
	if table := s.Sources[r.Source].Table; table != nil {
		return table.show(s.Text(r))
	}
	return s.Text(r)
}

// Name is that of a record's file.
func (s *Set) Name(r Record) string { return s.Sources[r.Source].Name }

// Place names a record, as path:line.
func (s *Set) Place(r Record) string { return fmt.Sprintf("%s:%d", s.Name(r), r.Line) }

// Range names the lines from one record to another, as the argument files takes them.
func (s *Set) Range(first, last Record) string {
	if s.Name(first) != s.Name(last) {
		return s.Range(first, first) + " to " + s.Range(last, last)
	}
	return fmt.Sprintf("%s-%d", s.Place(first), int(last.Line)+strings.Count(s.Text(last), "\n"))
}

// Adjacent reports whether no other record lies between two.
func (s *Set) Adjacent(first, second Record) bool {
	if first.Source != second.Source {
		return false
	}
	return s.Sources[first.Source].isBlank(s.Sources[first.Source].Text[first.End:second.Start])
}

// remark notes something that may hold of any number of places.
func (s *Set) remark(format, place string) { s.remarks[format] = append(s.remarks[format], place) }

func (s *Set) writeNotes() {
	for _, format := range []string{headerRemark, titleRemark, quoteRemark, notJSONRemark, notNumberRemark} {
		if places := s.remarks[format]; places != nil {
			s.Notes = append(s.Notes, fmt.Sprintf(format, fault.Some(places, 3)))
		}
	}
}

func (f File) hasExtension(extensions ...string) bool {
	for _, extension := range extensions {
		if strings.HasSuffix(strings.ToLower(f.Name), extension) {
			return true
		}
	}
	return false
}

// IsJSON reports whether the file's name says that it is.
func (f File) IsJSON() bool { return f.hasExtension(".json") }

// LineEnding returns that of the first line of text, or "" if it has only one.
func LineEnding(text string) string {
	end := strings.IndexByte(text, '\n')
	switch {
	case end < 0:
		return ""
	case strings.HasSuffix(text[:end], "\r"):
		return "\r\n"
	}
	return "\n"
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSuffix(line, "\r")
}
