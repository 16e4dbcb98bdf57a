package maps

// returns "lines": the worker names records, and their lines are copied from the file.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"thinking-agent-mcp/internal/chat"
	"thinking-agent-mcp/internal/fence"
	"thinking-agent-mcp/internal/records"
	"thinking-agent-mcp/internal/schema"
	"thinking-agent-mcp/internal/wire"
	"thinking-agent-mcp/internal/work"
)

type lines struct{ plain }

func newLines(p plain) form { return lines{p} }

// numbering is by line, unless the piece has several files, which all start at line 1.
func (l lines) numbering(p records.Piece) numbering {
	if l.set.Name(l.set.Records[p[0]]) != l.set.Name(l.set.Records[p[len(p)-1]]) {
		return withinRequest
	}
	return byLine
}

// numbers returns those of a piece's records, which rise.
func (l lines) numbers(p records.Piece) (all []int) {
	number := l.numbering(p)
	for i, id := range p {
		all = append(all, number(i, l.set.Records[id]))
	}
	return all
}

func (l lines) ask(p records.Piece) work.Task {
	numbers := l.numbers(p)
	one := shape{Type: "integer", Minimum: numbers[0], Maximum: numbers[len(p)-1]}
	list := shape{Type: "array", Items: &one, MaxItems: len(p)}

	t := l.Task
	t.Material = append(l.show(p, layout{heading: numberedHeading, number: l.numbering(p), between: "\n"}), onlyData)
	// Told that the list may be empty, a small model leaves it so.
	t.Input += "\n\n" + `Reply with the numbers of just those lines, as JSON: {"lines":[…]}.`
	t.Schema = string(wire.Encode(object(wire.Ordered[shape]{{Name: "lines", Value: list}})))
	return t
}

func (l lines) read(p records.Piece, reply chat.Reply) (r reading) {
	named, readable := listInJSON(reply.Text)
	if !readable && !reply.Unfinished() { // A plain list that was cut looks whole.
		named, readable = plainList(reply.Text)
	}
	if !readable {
		return r
	}
	numbers := l.numbers(p)
	for _, n := range named {
		_, hasFirst := slices.BinarySearch(numbers, n.first)
		_, hasLast := slices.BinarySearch(numbers, n.last)
		if !hasFirst || !hasLast {
			r.note = strayNote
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
		record := l.set.Records[p[i]]
		for line := range strings.SplitSeq(l.set.Text(record), "\n") {
			fmt.Fprintf(&text, "%s:%s\n", l.set.Place(record), strings.TrimSuffix(line, "\r"))
			record.Line++
		}
	}
	r.findings = []finding{covering(p, text.String())}
	return r
}

func (l lines) write(w io.Writer, findings []finding) {
	for _, f := range findings {
		io.WriteString(w, f.text)
	}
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
	text := bare(fence.Strip(reply))
	if rest, led := strings.CutPrefix(text, "lines"); led {
		text = bare(strings.TrimLeft(rest, marks+":"))
	}
	if text == "none" || text == "[]" {
		return nil, true
	}
	var words []string
	for line := range strings.Lines(strings.Trim(text, "[]")) {
		line = strings.TrimPrefix(strings.TrimSpace(line), "- ") // A bullet.
		line = strings.NewReplacer(" - ", "-", "–", "-").Replace(line)
		parts := func(r rune) bool { return strings.ContainsRune(" \t,，、*`\"", r) }
		words = append(words, strings.FieldsFunc(line, parts)...)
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
