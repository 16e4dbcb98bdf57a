package mapper

// What the caller asks for, and which arguments go together.

import (
	"cmp"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/records"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/ext/work"
	"thinking-agent-mcp/internal/fault"
)

const (
	maxLabels = 200
	maxFields = 20
	maxName   = 200 // Bytes.
)

// defaultPerRequest is how many records share a request for labels or fields.
// With more, a small model loses track of which record it is at.
const defaultPerRequest = 5

// A Spec is what the caller asks for.
type Spec struct {
	Task        work.Task // Its Input is the instruction.
	Records     records.Options
	Returns     string
	Labels      []string
	Fields      []string
	Examples    *textfile.File // A table that is labelled already, or nil.
	LabelColumn string         // That of Examples or, without them, of a saved table.
	Combine     string
	PieceSize   int
	PerRequest  int    // Or 0 for the default.
	Review      int    // The most entries in Unsure.
	NewShape    bool   // A rewrite may change the text's shape, and a patch may delete much.
	SaveTo      string // A file, or with a slash at the end a folder, or "".
}

func (s Spec) defaultReturns() string {
	switch {
	case s.Fields != nil:
		return "fields"
	case s.Labels != nil || s.Examples != nil:
		return "counts"
	}
	return "answers"
}

// check refuses the arguments that this kind of map would ignore, or cannot use.
func (s Spec) check() (problems fault.List) {
	check := func(argument string, given bool) {
		if !given || slices.Contains(s.format().arguments, argument) {
			return
		}
		var fitting []string
		for _, f := range formats {
			if slices.Contains(f.arguments, argument) {
				fitting = append(fitting, f.name)
			}
		}
		problems.Add("%s goes only with returns %s: leave one of them out", argument, strings.Join(fitting, " or "))
	}
	check("labels", s.Labels != nil)
	check("fields", s.Fields != nil)
	check("examples", s.Examples != nil)
	check("label_column", s.LabelColumn != "")
	check("per_request", s.PerRequest > 0 && s.PerRequest != defaultPerRequest)
	check("combine", s.Combine != "")
	check("header", s.Records.Header != nil)
	check("columns", s.Records.Columns != nil)
	check("where", s.Records.Where != nil)
	check("match", s.Records.Match != "")
	check("sample", s.Records.Sample > 0)

	if s.format().perRecord {
		return append(problems, s.checkNames()...)
	}
	if s.PieceSize < records.MinPiece {
		problems.Add("piece_size must be %d or more, except with labels or fields", records.MinPiece)
	}
	return problems
}

// recordOptions says what the records of the map are.
func (s Spec) recordOptions() records.Options {
	o := s.Records
	o.Items = s.format().perRecord
	o.Fragments = s.format().verbatim
	o.Prose = s.isRewrite()
	o.Code = s.isPatch()
	switch {
	case s.isRewrite() || s.isPatch():
		o.Limit = maxRewriteLines
	case s.format().perRecord:
		o.Limit = maxVerdicts
	default:
		o.Limit = maxRecords
	}
	return o
}

// packing says which records may share a piece of at most size bytes.
func (s Spec) packing(size int) records.Packing {
	if s.format().perRecord {
		perRequest := defaultPerRequest
		if s.Examples != nil { // Each record brings examples of its own.
			perRequest = 1
		}
		return records.Packing{Bytes: size, Records: cmp.Or(s.PerRequest, perRequest), JoinFiles: true}
	}
	// An answer about several files could not be told apart.
	return records.Packing{Bytes: size, Consecutive: true, JoinFiles: !s.format().verbatim}
}

// A format is one value of returns.
type format struct {
	name      string
	arguments []string // Those that it takes, of the ones that not every format takes.
	perRecord bool     // Each record gets a verdict of its own. Otherwise a piece gets one.
	verbatim  bool     // The worker's own words go into the result.
}

var formats = []format{
	{name: "answers", arguments: withFilters("combine"), verbatim: true},
	{name: "lines", arguments: withFilters()},
	perRecordFormat("counts"),
	perRecordFormat("labels"),
	perRecordFormat("fields", "fields"),
	perRecordFormat("table", "fields"),
	{name: "text", verbatim: true},
	{name: "patch", arguments: []string{"match", "sample"}, verbatim: true},
}

func perRecordFormat(name string, arguments ...string) format {
	arguments = append(arguments, "labels", "examples", "label_column", "per_request")
	return format{name: name, arguments: withFilters(arguments...), perRecord: true}
}

// withFilters adds the arguments that leave a part of the input out.
func withFilters(others ...string) []string {
	return append(others, "header", "columns", "where", "match", "sample")
}

// Returns lists the values of returns.
func Returns() (names []string) {
	for _, f := range formats {
		names = append(names, f.name)
	}
	return names
}

func (s Spec) format() format {
	return formats[slices.IndexFunc(formats, func(f format) bool { return f.name == s.Returns })]
}

func (s Spec) isTable() bool   { return s.Returns == "table" }
func (s Spec) isRewrite() bool { return s.Returns == "text" }
func (s Spec) isPatch() bool   { return s.Returns == "patch" }

// savesFolder reports whether each file is saved by itself.
func (s Spec) savesFolder() bool { return s.isRewrite() && strings.HasSuffix(s.SaveTo, "/") }

// checkNames checks the labels and fields.
func (s Spec) checkNames() (problems fault.List) {
	labels := s.Labels
	fields := s.Fields
	needsFields := s.Returns == "fields"
	needsLabels := fields == nil && !needsFields && s.Examples == nil
	if (labels != nil || needsLabels) && !areFitNames(labels, len(label.NewSet(labels...).Names()), 2, maxLabels) {
		problems.Add("labels must be 2 to %d short names that differ in more than letter case and spaces: "+
			"list every kind of record, with “other” for the rest", maxLabels)
	}
	if (fields != nil || needsFields) && !areFitNames(fields, countDistinct(fields), 1, maxFields) {
		problems.Add("fields must be 1 to %d short names that differ in more than letter case", maxFields)
	}
	hasLabels := labels != nil || s.Examples != nil
	if hasLabels && slices.ContainsFunc(fields, func(name string) bool { return normalize(name) == "label" }) {
		problems.Add("fields has “label”, which is where labels go: give that field another name")
	}
	return problems
}

// areFitNames reports whether there are least to most names, all of them short and among the distinct ones.
func areFitNames(names []string, distinct, least, most int) bool {
	return distinct == len(names) && least <= distinct && distinct <= most && !slices.ContainsFunc(names, isTooLong)
}

// isTooLong reports whether a text is too long to be a label or the name of a field.
func isTooLong(name string) bool { return len(name) > maxName || strings.Contains(name, "\n") }

// countDistinct returns how many of some fields a reply could tell apart.
func countDistinct(fields []string) int {
	seen := map[string]bool{}
	for _, name := range fields {
		seen[normalize(name)] = true
	}
	delete(seen, "")
	return len(seen)
}
