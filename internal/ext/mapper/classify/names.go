package classify

import (
	"slices"
	"strings"

	"thinking-agent-mcp/internal/ext/label"
	"thinking-agent-mcp/internal/ext/mapper"
	"thinking-agent-mcp/internal/ext/mapper/prompt"
	"thinking-agent-mcp/internal/fault"
)

// The labels and fields that a caller may ask for.

const (
	maxLabels = 200
	maxFields = 20
	maxName   = 200 // Bytes.
)

// DefaultPerRequest is how many records share a request for labels or fields.
// With more, a small model loses track of which record it is at.
const DefaultPerRequest = 5

// checkNames checks the labels and fields.
func checkNames(s mapper.Spec) (problems fault.List) {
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
	if hasLabels && slices.ContainsFunc(fields, func(name string) bool { return prompt.Normalize(name) == "label" }) {
		problems.Add("fields has “label”, which is where labels go: give that field another name")
	}
	return problems
}

// areFitNames reports whether there are least to most names, all of them short and among the distinct ones.
func areFitNames(names []string, distinct, least, most int) bool {
	return distinct == len(names) && least <= distinct && distinct <= most && !slices.ContainsFunc(names, isUnfitName)
}

// isUnfitName reports whether a text is too long for a label or the name of a field, or has several lines.
func isUnfitName(name string) bool { return len(name) > maxName || strings.Contains(name, "\n") }

// countDistinct returns how many of some fields a reply could tell apart.
func countDistinct(fields []string) int {
	seen := map[string]bool{}
	for _, name := range fields {
		seen[prompt.Normalize(name)] = true
	}
	delete(seen, "")
	return len(seen)
}
