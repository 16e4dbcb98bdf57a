// Package kinds has the table of the kinds of map. It chooses one by the argument returns,
// and refuses the arguments that belong to another.
package kinds

import (
	"cmp"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/classify"
	"thinking-agent-mcp/internal/ext/mapper/edit"
	"thinking-agent-mcp/internal/ext/mapper/search"
	"thinking-agent-mcp/internal/ext/textfile"
	"thinking-agent-mcp/internal/fault"
)

// A kind is one value of returns.
type kind struct {
	returns   string
	newMap    func(mapper.Spec, []textfile.File) (*mapper.Map, fault.List)
	arguments string // Those that it takes, of the ones that not every kind takes.

	needsWholeFiles bool
}

const (
	filters   = "header columns where match sample "
	labelling = filters + "labels examples label_column per_request "
)

var kinds = []kind{
	{"answers", search.NewAnswers, filters + "combine", false},
	{"lines", search.NewLines, filters, false},
	{"counts", classify.New, labelling, false},
	{"labels", classify.New, labelling, false},
	{"fields", classify.New, labelling + "fields", false},
	{"table", classify.New, labelling + "fields", false},
	{"text", edit.NewRewrite, "", false},
	{"patch", edit.NewPatch, "match sample imports", true},
}

// Taking lists the values of returns that take an argument or, for "", all of them.
func Taking(argument string) (names []string) {
	for _, k := range kinds {
		if argument == "" || slices.Contains(strings.Fields(k.arguments), argument) {
			names = append(names, k.returns)
		}
	}
	return names
}

// NeedsWholeFiles reports whether a kind needs the text around a range of lines too.
func NeedsWholeFiles(returns string) bool {
	return slices.ContainsFunc(kinds, func(k kind) bool { return k.returns == returns && k.needsWholeFiles })
}

// New returns the map that spec asks for, or every reason that there can be none.
func New(spec mapper.Spec, files []textfile.File) (_ *mapper.Map, problems fault.List) {
	spec.Returns = cmp.Or(spec.Returns, defaultReturns(spec))
	check := func(argument string, given bool) {
		if fitting := Taking(argument); given && !slices.Contains(fitting, spec.Returns) {
			problems.Add("%s goes only with returns %s: leave one of them out", argument, strings.Join(fitting, " or "))
		}
	}
	check("labels", spec.Labels != nil)
	check("fields", spec.Fields != nil)
	check("examples", spec.Examples != nil)
	check("label_column", spec.LabelColumn != "")
	check("per_request", spec.PerRequest > 0 && spec.PerRequest != classify.DefaultPerRequest)
	check("combine", spec.Combine != "")
	check("imports", spec.Imports != nil)
	check("header", spec.Records.Header != nil)
	check("columns", spec.Records.Columns != nil)
	check("where", spec.Records.Where != nil)
	check("match", spec.Records.Match != "")
	check("sample", spec.Records.Sample > 0)
	if problems != nil {
		return nil, problems
	}
	return kinds[slices.Index(Taking(""), spec.Returns)].newMap(spec, files)
}

func defaultReturns(spec mapper.Spec) string {
	switch {
	case spec.Fields != nil:
		return "fields"
	case spec.Labels != nil || spec.Examples != nil:
		return "counts"
	}
	return "answers"
}
