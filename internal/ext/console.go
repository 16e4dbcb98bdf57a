package ext

// A map on the command line, for a person.

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"thinking-agent-mcp/internal/console"
	"thinking-agent-mcp/internal/tool"
)

// describe puts the details into r as lines of text. If the content is data for another program,
// nothing may stand before it, or "> new.csv" would give no table.
func (d mapDetails) describe(r *tool.Result, isData bool) {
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
	if a := d.Audit; a != nil {
		const text = "Of %d rows checked, %d were right. So %d to %d%% of the table was right."
		show(fmt.Sprintf(text, a.Checked, a.Agreed, a.Accuracy[0], a.Accuracy[1]))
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
	r.Remarks = append(r.Remarks, d.Saved.remarks()...)
	if d.Missed != nil {
		r.Remarks = append(r.Remarks, "missed: "+strings.Join(d.Missed, " "))
	}
	for _, doubt := range d.Unsure {
		r.Remarks = append(r.Remarks, "unsure: "+doubt)
	}
}

// A progressLine keeps one line of a terminal up to date.
type progressLine struct {
	out   io.Writer
	quit  chan struct{} // Nil until it has started.
	width int
}

// start shows progress until stop, if out is a terminal.
func (p *progressLine) start(progress fmt.Stringer) {
	if !console.IsTerminal(p.out) {
		return
	}
	p.quit = make(chan struct{})
	go func() {
		for {
			select {
			case <-p.quit:
				return
			case <-time.After(250 * time.Millisecond):
				line := progress.String()
				p.width = max(p.width, len(line))
				fmt.Fprintf(p.out, "\r%-*s", p.width, line)
			}
		}
	}()
}

// stop clears the line.
func (p *progressLine) stop() {
	if p.quit != nil {
		p.quit <- struct{}{}
		fmt.Fprintf(p.out, "\r%*s\r", p.width, "")
	}
}
