package records

// Taking the records that are wanted.

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"thinking-agent-mcp/internal/ext/csv"
	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// A collector fills a set with its records.
type collector struct {
	*Set
	*findings
}

// Collect takes the records that the options want. Beside the columns that the options
// leave out, it hides those in hidden, which has some indexes for each source, or is nil.
func (s *Files) Collect(hidden [][]int) (*Set, fault.List) {
	c := collector{&Set{Files: s}, newFindings()}
	c.views, c.problems = s.newViews(hidden)
	if c.problems == nil {
		c.collect()
	}
	formats := []string{csv.HeaderNote, csv.TitleNote, csv.UnitsNote, csv.TotalNote, csv.QuoteNote, notJSONNote}
	for _, format := range formats {
		if places := slices.Concat(s.places[format], c.noted[format]); len(places) > 0 {
			c.Notes = append(c.Notes, fmt.Sprintf(format, fault.JoinFirst(places, 3)))
		}
	}
	return c.Set, c.problems
}

// collect goes through all the records, and takes those that are wanted.
func (c collector) collect() {
	sample := newReservoir(c.options.Sample, 0)
	if c.IsWhole() {
		c.Records = make([]Record, 0, c.estimateRecords()) // Growing it would take twice the memory.
	}
	matched := c.pattern == nil
	var blank, unmatched int
	for i, source := range c.Sources {
		for r := range c.split(i, c.findings) {
			matched = matched || c.hasStart(r)
			if source.Table != nil && !c.options.RawRows {
				c.checkRow(r)
			}
			switch {
			case !c.meets(r):
			case !c.matches(r):
				unmatched++
			case !c.options.KeepBlank && c.showsOnlyBlanks(r):
				blank++
			case c.options.Fragments && c.options.Sample == 0:
				c.Total++
				c.appendFragments(r)
			default:
				c.Total++
				c.Records = sample.offer(c.Records, r, c.Total)
			}
			if len(c.Records) > c.options.Limit {
				const fix = "name fewer files or a range of lines, or give sample for an estimate"
				c.problems.Add("the files have over %d records or lines, the limit for this map: %s", c.options.Limit, fix)
			}
			if c.problems != nil {
				return
			}
		}
	}
	if !matched {
		c.problems.Add("record matches no line: give a pattern for the start of each record's first line, or leave it out")
	}
	if c.conditions != nil && c.Total+blank+unmatched == 0 {
		c.problems.Add("where picks no row: %s", c.describeValues())
	}
	if unmatched > 0 && c.Total+blank == 0 {
		c.problems.Add("match is in none of the %d records: correct the pattern, which heeds letter case", unmatched)
	} else if unmatched > 0 {
		const text = "match is in %d records. The other %d were not sent."
		c.Notes = append(c.Notes, fmt.Sprintf(text, c.Total+blank, unmatched))
	}
	if blank > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("Not judged or counted, as the chosen columns are blank: %d rows.", blank))
	}
	if c.options.Sample > 0 {
		c.finishSample()
	}
}

// hasStart reports whether any line of a record matches the pattern in Record.
func (c collector) hasStart(r Record) bool {
	for line := range c.Lines(r) {
		if c.pattern.MatchString(c.Text(line)) {
			return true
		}
	}
	return false
}

// estimateRecords returns about how many records and fragments there can be, within the limit.
func (c collector) estimateRecords() (n int) {
	for _, source := range c.Sources {
		n += strings.Count(source.Text, "\n") + 1
		if c.options.Fragments {
			n += len(source.Text) / (MinPiece / 2)
		}
	}
	return min(n, c.options.Limit+1)
}

// finishSample puts the records that were drawn in order, and splits them into fragments if that is asked for.
func (c collector) finishSample() {
	drawn := c.Records
	slices.SortFunc(drawn, Compare)
	if c.options.Fragments {
		c.Records = nil
		for _, r := range drawn {
			c.appendFragments(r)
		}
	}
}

func (c collector) checkRow(r Record) {
	t := c.Sources[r.Source].Table
	row := c.Text(r)
	if len(row) > csv.MaxColumns && len(t.Cells(row)) > csv.MaxColumns {
		c.problems.Add(csv.TooWide, r.Line, c.Name(r), csv.MaxColumns)
	}
	if t.HasDoubtfulQuote(row) {
		c.note(csv.QuoteNote, c.Place(r))
	}
}

// matches reports whether what the worker would see of a record has the pattern in match, if there is one.
func (c collector) matches(r Record) bool {
	return c.match == nil || c.match.MatchString(strings.ReplaceAll(c.Shown(r), "\r\n", "\n"))
}

func (c collector) showsOnlyBlanks(r Record) bool {
	view := c.views[r.Source]
	return view.HidesAny() && csv.FilledWidth(view.ShownCells(c.Text(r))) == 0
}

// appendFragments appends r to the set, in parts if it is long, until the set is over its limit. The
// parts do not depend on the size of a piece, so a result for some of them holds at any size.
func (c collector) appendFragments(r Record) {
	text := c.Text(r)
	if len(text) <= MinPiece || c.views[r.Source].HidesAny() { // Only a whole row shows its columns.
		c.Records = append(c.Records, r)
		return
	}
	open := ""
	previous := r.Line
	memberIndentation := -1
	if c.options.KeepLines {
		memberIndentation = c.MemberIndentation(r)
	}
	for line := range c.Lines(r) {
		switch {
		case open != "":
			line.Boundary = InsideFence
		case line.Line > previous+1 && len(textfile.Indentation(c.Text(line))) == memberIndentation:
			line.Boundary = BetweenMembers
		case line.Line > previous+1:
			line.Boundary = BetweenParagraphs
		case line.Start > r.Start:
			line.Boundary = BetweenLines
		}
		open = fence.After(open, c.Text(line))
		previous = line.Line
		for line.Start < line.End && len(c.Records) <= c.options.Limit {
			part := line
			if !c.options.KeepLines {
				part.End = line.Start + int32(wordEnd(c.Text(line)))
			}
			if strings.TrimSpace(c.Text(part)) != "" {
				c.Records = append(c.Records, part)
				line.Boundary = InsideLine
			}
			line.Start = part.End
		}
	}
}

// MemberIndentation returns the least indentation of those lines of a record that are deeper than its first, or -1.
func (s *Files) MemberIndentation(r Record) int {
	first := len(textfile.Indentation(s.Text(r)))
	least := -1
	for line := range s.Lines(r) {
		words := s.Text(line)
		// The stars of a comment stand one deeper than its start.
		n := len(textfile.Indentation(words))
		if n > first && (least < 0 || n < least) && words[n] != '*' {
			least = n
		}
	}
	return least
}

// wordEnd returns a place within MinPiece bytes, after a space if one is near.
func wordEnd(text string) int {
	if len(text) <= MinPiece {
		return len(text)
	}
	if i := strings.LastIndexByte(text[:MinPiece], ' '); i > MinPiece/2 {
		return i + 1
	}
	if i := strings.LastIndex(text[:MinPiece+1], "{{"); i > MinPiece/2 { // A placeholder or a mark must stay whole.
		return i
	}
	end := MinPiece
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}
