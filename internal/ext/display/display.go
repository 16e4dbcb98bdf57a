// Package display shows results and progress to a person, on the command line.
// It reads a result's JSON, as a client would.
package display

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"thinking-agent-mcp/internal/args"
	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/ext/report"
	"thinking-agent-mcp/internal/wire"
)

// details are the members that the extension's results may have.
type details struct {
	report.Summary
	Vote         json.RawMessage
	Missed       []string
	FinishReason string `json:"finish_reason"`
}

// remarks returns the lines that go beside any answer.
func (d details) remarks() (lines []string) {
	if d.Saved != nil {
		lines = append(lines, fmt.Sprintf("saved: %s, %d bytes", d.Saved.Path, d.Saved.Bytes))
	}
	if d.Vote != nil {
		lines = append(lines, "vote: "+string(d.Vote))
	}
	if d.Working != "" {
		lines = append(lines, "working: "+d.Working)
	}
	if d.Missed != nil {
		lines = append(lines, "missed: "+strings.Join(d.Missed, " "))
	}
	for _, doubt := range d.Unsure {
		lines = append(lines, "unsure: "+doubt)
	}
	return lines
}

// Call describes a result of chat_agent.
func Call(result []byte, _ args.Flags) console.Description {
	d, _ := wire.Decode[details](result)
	return console.Description{Remarks: d.remarks()}
}

// Map describes a result of chat_agent_map.
func Map(result []byte, arguments args.Flags) (r console.Description) {
	d, _ := wire.Decode[details](result)
	r.Incomplete = d.Missed != nil || d.FinishReason != "" // A map has a finish reason only if an answer was cut.

	// If the content is data for another program, nothing may stand before it, or "> new.csv" would give no table.
	returns := cmp.Or(strings.Join(arguments["returns"], ""), "counts")
	isData := arguments["fields"] != nil || !strings.EqualFold(returns, "counts")
	show := func(line string) {
		if isData && d.Saved == nil {
			r.Remarks = append(r.Remarks, line)
		} else {
			r.Heading += line + "\n"
		}
	}
	largestFirst := func(a, b string) int { return cmp.Or(d.Counts[b]-d.Counts[a], strings.Compare(a, b)) }
	for _, label := range slices.SortedFunc(maps.Keys(d.Counts), largestFirst) {
		line := fmt.Sprintf("%6d %s", d.Counts[label], label)
		if estimate, sampled := d.Estimate[label]; sampled {
			line += fmt.Sprintf(" (estimate for the whole: %d to %d)", estimate[0], estimate[1])
		}
		show(line)
	}
	for _, file := range d.Changed {
		show(file)
	}
	if a := d.Audit; a != nil {
		const text = "Of %d rows checked, %d were right. So %d to %d%% of the %d rows that the worker labelled were right."
		show(fmt.Sprintf(text, a.Checked, a.Agreed, a.Accuracy[0], a.Accuracy[1], a.Of))
		for _, confusion := range a.Confusions {
			show("  " + confusion)
		}
	}
	for _, value := range slices.Sorted(maps.Keys(d.By)) {
		var counts []string
		for _, label := range slices.SortedFunc(maps.Keys(d.By[value]), largestFirst) {
			counts = append(counts, fmt.Sprint(d.By[value][label], " ", label))
		}
		show(cmp.Or(value, "(empty)") + ": " + strings.Join(counts, ", "))
	}
	r.Remarks = append(r.Remarks, d.remarks()...)
	return r
}
