package search

// returns "lines": the worker names records, and their lines are copied from the file.

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/ext/fence"
	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/prompt"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/ext/schema"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
	"thinking-agent-mcp/internal/wire"
)

// search is the kind that has the worker name the records that match.
type search struct {
	mapper.PieceVerdicts
}

// NewLines returns a map of "lines".
func NewLines(spec mapper.Spec, files []textfile.File) (*mapper.Map, fault.List) {
	spec.Records.Limit = maxRecords
	pieces, problems := mapper.NewPieceVerdicts(spec, files)
	if problems != nil {
		return nil, problems
	}
	return pieces.Map(&search{pieces}, pieces.Set.InOneFileOrWhole), nil
}

// numbering is by line, unless the piece has several files, which all start at line 1.
func (s *search) numbering(p records.Piece) prompt.Numbering {
	if s.Set.Name(s.Set.Records[p[0]]) != s.Set.Name(s.Set.Records[p[len(p)-1]]) {
		return prompt.WithinRequest
	}
	return prompt.ByLine
}

// numbers returns the numbers of a piece's records, in rising order.
func (s *search) numbers(p records.Piece) (all []int) {
	number := s.numbering(p)
	for i, id := range p {
		all = append(all, number(i, s.Set.Records[id]))
	}
	return all
}

// Prompt asks for the numbers of the records that match.
func (s *search) Prompt(p mapper.Piece) work.Task {
	numbers := s.numbers(p.IDs)
	one := prompt.Schema{Type: "integer", Minimum: numbers[0], Maximum: numbers[len(numbers)-1]}
	list := prompt.Schema{Type: "array", Items: &one, MaxItems: len(numbers)}
	var members prompt.Ordered[prompt.Schema]
	members.Add("lines", list)
	reply := prompt.ObjectSchema(members)

	t := s.Spec.Task
	t.Material = prompt.Show(s.Set, p.IDs, numberedHeading, s.numbering(p.IDs), "\n")
	t.Material = append(t.Material, prompt.OnlyData)
	// Told that the list may be empty, a small model leaves it so.
	t.Input += "\n\n" + `Reply with the numbers of just those lines, as JSON: {"lines":[…]}.`
	t.Optional = []chat.Field{work.ResponseFormat(wire.Encode(reply), false)}
	return t
}

// Parse copies the records that a reply names.
func (s *search) Parse(p mapper.Piece, reply chat.Reply) (parsed mapper.Reading) {
	named, readable := listInJSON(reply.Text)
	if !readable && !reply.Unfinished() { // A plain list that was cut looks whole.
		named, readable = plainList(reply.Text)
	}
	if !readable {
		return parsed
	}
	numbers := s.numbers(p.IDs)
	for _, n := range named {
		_, hasFirst := slices.BinarySearch(numbers, n.first)
		_, hasLast := slices.BinarySearch(numbers, n.last)
		if !hasFirst || !hasLast {
			parsed.Note = "The worker named lines that were not in its piece. Those were dropped."
		}
	}

	slices.SortFunc(named, func(a, b span) int { return cmp.Compare(a.first, b.first) })
	var text strings.Builder
	reach := 0 // The end of the spans that have begun.
	for i, number := range numbers {
		for len(named) > 0 && named[0].first <= number {
			reach = max(reach, named[0].last)
			named = named[1:]
		}
		if reach < number {
			continue
		}
		s.copyLines(&text, s.Set.Records[p.IDs[i]])
	}
	parsed.Verdicts = []mapper.Verdict{p.Verdict(text.String())}
	return parsed
}

// copyLines writes the lines of a record, each after its place.
// Of a row it writes only the columns that were named, if any were, and all under the row's place.
func (s *search) copyLines(w io.Writer, record records.Record) {
	text := s.Set.Text(record)
	isWhole := s.Set.Columns() == nil
	if !isWhole {
		text = s.Set.Shown(record)
	}
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintf(w, "%s:%s\n", s.Set.Place(record), strings.TrimSuffix(line, "\r"))
		if isWhole {
			record.Line++
		}
	}
}

// Finish joins the lines of all the pieces.
func (s *search) Finish(_ context.Context, e mapper.Ending) mapper.Result {
	r := result(&s.PieceVerdicts, e)
	r.Content = report.OneFile(s.Spec.SaveTo, func(w io.Writer, _ bool) {
		for _, v := range s.Verdicts {
			io.WriteString(w, v.Text)
		}
	})
	return r
}

// A span is the numbers from first to last.
type span struct{ first, last int }

// listInJSON reads the last {"lines":[…]} of a reply.
func listInJSON(reply string) (named []span, readable bool) {
	for _, at := range slices.Backward(schema.Values(reply)) {
		// A struct takes the name in any letter case.
		value, _ := wire.Decode[struct{ Lines *[]json.RawMessage }]([]byte(reply[at[0]:at[1]]))
		if value.Lines == nil {
			continue
		}
		var words []string
		for _, item := range *value.Lines {
			words = append(words, wire.Text(item))
		}
		return parseSpans(words)
	}
	return nil, false
}

// plainList reads a reply that is nothing but NONE, or numbers and ranges.
func plainList(reply string) (named []span, readable bool) {
	text := prompt.Normalize(fence.Strip(reply))
	if rest, led := strings.CutPrefix(text, "lines"); led {
		text = prompt.Normalize(strings.TrimLeft(rest, label.Wrapping+":"))
	}
	if text == "none" || text == "[]" {
		return nil, true
	}
	var words []string
	for line := range strings.Lines(strings.Trim(text, "[]")) {
		line = strings.TrimPrefix(strings.TrimSpace(line), "- ") // A bullet.
		line = strings.NewReplacer(" - ", "-", "–", "-").Replace(line)
		isSeparator := func(r rune) bool { return strings.ContainsRune(" \t,，、*`\"", r) }
		words = append(words, strings.FieldsFunc(line, isSeparator)...)
	}
	named, readable = parseSpans(words)
	return named, readable && named != nil
}

// parseSpans reads words such as 3 and 5-7. One that is anything else spoils them all.
func parseSpans(words []string) (all []span, ok bool) {
	for _, word := range words {
		from, to, isRange := strings.Cut(word, "-")
		if !isRange {
			to = from
		}
		first, errFirst := strconv.Atoi(from)
		last, errLast := strconv.Atoi(to)
		if errFirst != nil || errLast != nil || last < first {
			return nil, false
		}
		all = append(all, span{first, last})
	}
	return all, true
}
